"""The dialogues recorded from D3Q's own environment."""

import json
from random import Random

import pytest

from hf_ssn.booking.data.files import load_booking
from hf_ssn.booking.dialogue import STATE_WIDTH, Dialogue, Domain
from hf_ssn.booking.knowledge_base import KnowledgeBase
from hf_ssn.booking.moves import features
from hf_ssn.booking.playing import metrics, play, rule_policy


class ForcedTies(KnowledgeBase):
    def commonest(self, slot, rows):
        values = super().commonest(slot, rows)
        assert (values if len(values) > 1 else []) == sorted(self.step["kb_tie"])
        return [self.step["agent"]["inform"][slot]] if len(values) > 1 else values


def as_recorded(move):
    return {"act": move.act, "inform": move.inform, "request": [move.request] if move.request else []}


def check_user(dialogue, step):
    assert as_recorded(dialogue.moves[-1]) == step["user"]
    assert features(dialogue.states[-1:], STATE_WIDTH)[0].nonzero()[0].tolist() == step["state"]
    assert dialogue.text(-1) == (step["text"] or dialogue.text(-1)) != ""


def test_every_recorded_step_replays_exactly(real_data):
    data = load_booking(real_data / "movie_booking")
    domain, picks, steps = Domain(data), [], 0
    domain.knowledge_base = base = ForcedTies(data.rows)

    def choose(options):
        assert options == picks[0]["options"]
        return picks.pop(0)["chosen"]

    for path in sorted(real_data.glob("movie_booking/traces/*.jsonl")):
        for trace in map(json.loads, path.read_text().splitlines()):
            picks += trace["opening"]["random"]
            dialogue = Dialogue(domain, data.goals[trace["goal_index"]], choose)
            check_user(dialogue, trace["opening"])
            for base.step in trace["steps"]:
                picks += base.step["random"]
                assert base.matches(dialogue.known).bit_count() == base.step["kb_rows"]
                dialogue.step(base.step["action"])
                assert as_recorded(dialogue.moves[-2]) == base.step["agent"]
                assert (dialogue.rewards[-1], dialogue.done, picks) == (base.step["reward"], base.step["done"], [])
                check_user(dialogue, base.step)
                steps += 1
            assert metrics([dialogue]) == {
                "success": trace["success"],
                "reward": trace["return"],
                "turns": trace["turns"],
            }
    assert steps == 2404


def test_the_rule_policy_succeeds_as_often_as_in_the_reference(real_data):
    found = metrics(play(Domain(load_booking(real_data / "movie_booking")), 4000, rule_policy, Random(0)))
    assert found["success"] == pytest.approx(0.414, abs=0.02)
    assert found["reward"] == pytest.approx(120 * found["success"] - 39 - found["turns"] / 2, abs=0.01)


def test_the_original_pickle_holds_the_same_goals(real_data, write):
    folder = real_data / "movie_booking"
    for path in (folder / "movie_kb.1k.json", *folder.glob("original_pickles/user_goals*")):
        copy = write(path.name, path.read_bytes())
    assert b"\r\n" in copy.read_bytes()
    assert load_booking(copy.parent).goals == load_booking(folder).goals

import re
from collections import Counter, defaultdict
from typing import Any

import pytest
import yaml

from hf_ssn.data_scripts.corpora.demo import SCRIPTS, demo_dialogues
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS as ACTS

Dialogues = list[dict[str, Any]]


@pytest.fixture(scope="module")
def dialogues() -> Dialogues:
    return demo_dialogues()


def test_dialogues_are_distinct_and_well_formed(dialogues: Dialogues) -> None:
    assert [dialogue["id"] for dialogue in dialogues] == [f"demo-{index}" for index in range(3000)]
    assert len({tuple(dialogue["utterances"]) for dialogue in dialogues}) == 3000
    for dialogue in dialogues:
        turns = len(dialogue["utterances"])
        assert 6 <= turns <= 12
        assert len(dialogue["acts"]) == turns
        assert dialogue["speakers"] == (["A", "B"] * turns)[:turns]


def test_the_seed_decides_the_corpus(dialogues: Dialogues) -> None:
    assert demo_dialogues(50) == dialogues[:50]
    assert demo_dialogues(50, seed=1) != dialogues[:50]


def test_a_negative_count_is_refused() -> None:
    with pytest.raises(ValueError, match="count must be 0 or more"):
        demo_dialogues(-1)


def test_utterances_are_varied_and_fully_rendered(dialogues: Dialogues) -> None:
    utterances = {text for dialogue in dialogues for text in dialogue["utterances"]}
    assert len(utterances) > 4000
    for text in utterances:
        assert re.fullmatch(r"[A-Z][A-Za-z',.?!]*( [A-Za-z',.?!]+)+(?<=[.?!])", text), text
        assert not re.search(r"\b(a [aeiou]|an (?!hour)[^aeiou])", text.lower()), text


def test_acts_are_balanced_and_only_questions_end_in_a_question_mark(dialogues: Dialogues) -> None:
    turns = [turn for dialogue in dialogues for turn in zip(dialogue["utterances"], dialogue["acts"], strict=True)]
    counts = Counter(act for _, act in turns)
    assert set(counts) == set(ACTS)
    assert min(counts.values()) >= 0.12 * len(turns)
    for text, act in turns:
        assert text.endswith("?") == (act == "question"), text


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_every_act_can_follow_an_early_context(dialogues: Dialogues, turn: int) -> None:
    following = defaultdict(set)
    for dialogue in dialogues:
        following[dialogue["meta"]["domain"], dialogue["acts"][turn - 1]].add(dialogue["acts"][turn])
    assert all(acts == set(ACTS) for acts in following.values())


def test_a_slot_keeps_its_value_through_a_dialogue(dialogues: Dialogues) -> None:
    towns = yaml.safe_load(SCRIPTS.read_text(encoding="utf-8"))["train"]["slots"]["town"]
    trips = [dialogue for dialogue in dialogues if dialogue["meta"]["domain"] == "train"]
    assert trips
    for trip in trips:
        mentions = [town for text in trip["utterances"] for town in towns if town in text]
        assert len(mentions) >= 2
        assert len(set(mentions)) == 1


def test_every_move_hands_the_turn_to_the_other_speaker() -> None:
    for domain, script in yaml.safe_load(SCRIPTS.read_text(encoding="utf-8")).items():
        targets = set()
        for state, moves in script["states"].items():
            for move, phrasings in moves.items():
                target = move.split(" -> ")[1]
                assert target == "end" or target.startswith("b_") != state.startswith("b_"), (domain, state, move)
                assert len(phrasings) >= 2, (domain, state, move)
                targets.add(target)
        assert targets | {"start"} == {*script["states"], "end"}, domain

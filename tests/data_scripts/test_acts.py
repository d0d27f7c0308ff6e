"""System messages, the side that is learned, and rare acts."""

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.acts import keeping_acts, learnable_acts, learned_turns, with_learned
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.data_scripts.export import export
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import act_names

SYSTEM = {"role": "system", "content": "The answer is 12."}
TURNS = [{"role": "user", "content": "Is it ten?"}, {"role": "assistant", "content": "Count again."}]
RESPONSE = {"choices": [{"message": TURNS[1]}]}
SHAPES = {
    "messages": [{"messages": [SYSTEM, *TURNS, {"role": "system", "content": "Too late."}]}],
    "parts": [{"messages": [{"role": "developer", "content": [{"type": "text", "text": SYSTEM["content"]}]}, *TURNS]}],
    "sharegpt": [{"conversations": [{"from": own["role"], "value": own["content"]} for own in (SYSTEM, *TURNS)]}],
    "beside": [{"system": SYSTEM["content"], "messages": TURNS}],
    "rows": [{"conversation_id": "a", **own} for own in (SYSTEM, *TURNS)],
    "calls": [{"request": {"messages": [SYSTEM, TURNS[0]]}, "response": RESPONSE}],
    "calls beside": [{"request": {"system": SYSTEM["content"], "messages": TURNS[:1]}, "response": RESPONSE}],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_opening_system_message_is_kept_and_survives_an_export(shape, write_jsonl, read, tmp_path):
    table = find_builder(write_jsonl(SHAPES[shape])).build()
    assert ActExamples(table, 4)[0].prompt.system == SYSTEM["content"]
    export(table, tmp_path / "out.jsonl")
    [row] = read(tmp_path / "out.jsonl")
    assert (row["system"], row["utterances"]) == (SYSTEM["content"], [own["content"] for own in TURNS])


def corpus(*dialogues):
    rows = [
        {"utterances": ["Hi."] * len(who), "speakers": who, "acts": acts, "split": "train"} for who, acts in dialogues
    ]
    return load_dialogues(rows)


def test_the_side_with_acts_is_learned_even_where_a_dialogue_has_none():
    none = [None, None]
    data = corpus(
        (["Ann", "tutor"], [None, "hint"]), (["Bob", "tutor"], none), (["user", "bot"], none), (["A", "B"], none)
    )
    assert learned_turns(data["train"]).tolist() == [0, 1, 0, 1, 0, 1, 1, 1]
    assert learned_turns(data["train"], "ann").tolist() == [1, 0, 0, 0, 0, 0, 0, 0]
    assert learned_turns(corpus((["user", "bot"], none))["train"]).all()


def test_a_stray_label_does_not_add_a_side_and_hiding_acts_does_not_take_one():
    training = corpus((["user", "bot"] * 20, ["ask", "tell", *[None, "tell"] * 19]))["train"]
    assert (learned := learned_turns(training)).tolist() == [0, 1] * 20
    assert learned_turns(with_learned(keeping_acts(training, []), learned)).tolist() == [0, 1] * 20


def test_rare_acts_are_set_aside_and_their_turns_stay():
    acts = ["ask"] * 300 + ["tell"] * 20 + ["both"] * 19
    data = learnable_acts(corpus((["A"] * len(acts), acts)))
    assert (act_names(data["train"]), data["train"][0]["acts"]) == (["ask", "tell"], [0] * 300 + [1] * 20 + [-1] * 19)
    assert act_names(learnable_acts(corpus((["A", "B"], ["ask", "tell"])))["train"]) == ["ask", "tell"]


def test_a_strided_context_starts_where_its_neighbour_s_does():
    examples = ActExamples(corpus((["A", "B"] * 6, [None] * 12))["train"], 6, stride=4)
    assert [len(prompt.context) for prompt in examples.columns()[0]] == [1, 2, 3, 4, 5, 6, 3, 4, 5, 6, 3]

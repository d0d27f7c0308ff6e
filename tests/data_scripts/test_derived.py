import pytest

from hf_ssn.data_scripts.examples import ActExamples, meta_values
from hf_ssn.data_scripts.loading import find_builder, load_dialogues
from hf_ssn.data_scripts.schema import without_blank_turns
from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.modeling.prompts import Prompt


def test_each_reply_becomes_an_example_with_its_newest_context():
    chat = {
        "utterances": list("abcd"),
        "speakers": list("xyyx"),
        "acts": ["ask", "tell", None, "ask"],
        "meta": {"k": "v"},
    }
    others = [{"utterances": ["alone"]}, {"utterances": []}, {"utterances": ["e", "f"]}]
    examples = ActExamples(find_builder([chat, *others]).build().select([3, 2, 1, 0]), context_window=2)
    assert list(examples) == [
        (Prompt(["e"], [False], None, {}), "f"),
        (Prompt(["a"], [False], "tell", {"k": "v"}), "b"),
        (Prompt(["a", "b"], [False, True], None, {"k": "v"}), "c"),
        (Prompt(["b", "c"], [False, False], "ask", {"k": "v"}), "d"),
    ]


def test_a_model_learns_only_the_meta_that_is_named_or_declared_and_common():
    metas = [{"ticket": number, "desk": "AB"[number % 2], "email": "a@example.com"} for number in range(10)]
    chats = [{"utterances": ["a"], "topic": "my divorce", "meta": meta} for meta in metas]
    assert meta_values(find_builder(chats).build()) == {}
    assert meta_values(find_builder(chats, "meta=desk,meta=ticket").build()) == {"desk": ["A", "B"]}
    assert list(meta_values(load_dialogues("demo")["train"].select(range(200)))) == ["domain"]
    with pytest.raises(ValueError, match="no dialogue has the meta key 'dsek'"):
        find_builder(chats, "meta=dsek").build()


@pytest.mark.parametrize("rows", [False, True])
def test_a_group_stays_in_one_split(rows):
    chats = [{"id": n, "utterances": [f"Hi {n}.", "Yes?"], "group": f"task {n // 5}"} for n in range(500)]
    table = [{"id": chat["id"], "text": text, "group": chat["group"]} for chat in chats for text in chat["utterances"]]
    groups = [set(split["group"]) for split in load_dialogues(table if rows else chats).values()]
    assert all(groups)
    assert sum(map(len, groups)) == 100
    assert "group" not in load_dialogues(chats, columns="group=")["train"].column_names


def test_models_learn_from_no_blank_reply():
    chats = find_builder([{"utterances": ["Hi.", " ", "Hello?"], "acts": ["a", "b", "c"], "meta": {"k": "v"}}]).build()
    [row] = without_blank_turns(chats)
    assert row == chats[0] | {"utterances": ["Hi.", "Hello?"], "speakers": ["A", "A"], "acts": [0, 2]}


def test_order_triples_are_balanced_over_every_turn_that_can_be_judged():
    dialogue_index, triples, misordered = order_triples(["abc", "abcde", "abcd"], "strict", 21, samples=1)
    assert dialogue_index.tolist() == [1, 1, 1, 1, 2, 2]
    assert triples[:, 0, 1:].tolist() == [[1, 3], [3, 1], [2, 4], [4, 2], [1, 3], [3, 1]]
    assert misordered.tolist() == [False, True] * 3


def test_speakers_traits_are_named_from_the_replier_s_side():
    meta = {"topic": "rain", "A.age": 30, "B.age": 60}
    chats = find_builder([{"utterances": list("abc"), "meta": meta}] * 5, {"meta": list(meta)}).build()
    first, second = list(ActExamples(chats, context_window=2))[:2]
    assert first.prompt.meta == {"topic": "rain", "own.age": "60", "other.age": "30"}
    assert second.prompt.meta == {"topic": "rain", "own.age": "30", "other.age": "60"}
    assert meta_values(chats) == {"other.age": ["30", "60"], "own.age": ["30", "60"], "topic": ["rain"]}

from hf_ssn.data_scripts.examples import ActExamples, meta_values, order_triples
from hf_ssn.data_scripts.loading import find_builder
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


def test_meta_values_leave_out_those_too_rare_to_learn():
    chats = [{"utterances": ["a"], "meta": {"ticket": number, "desk": "AB"[number % 2]}} for number in range(10)]
    assert meta_values(find_builder(chats).build()) == {"desk": ["A", "B"]}


def test_order_triples_are_balanced_over_every_turn_that_can_be_judged():
    owners, triples, misordered = order_triples(["abc", "abcde", "abcd"], "strict", 21, samples=1)
    assert owners.tolist() == [1, 1, 1, 1, 2, 2]
    assert triples[:, 0, 1:].tolist() == [[1, 3], [3, 1], [2, 4], [4, 2], [1, 3], [3, 1]]
    assert misordered.tolist() == [False, True] * 3


def test_speakers_traits_are_named_from_the_replier_s_side():
    chats = find_builder([{"utterances": list("abc"), "meta": {"topic": "rain", "A.age": 30, "B.age": 60}}] * 5).build()
    first, second = list(ActExamples(chats, context_window=2))[:2]
    assert first.prompt.meta == {"topic": "rain", "own.age": "60", "other.age": "30"}
    assert second.prompt.meta == {"topic": "rain", "own.age": "30", "other.age": "60"}
    assert meta_values(chats) == {"other.age": ["30", "60"], "own.age": ["30", "60"], "topic": ["rain"]}

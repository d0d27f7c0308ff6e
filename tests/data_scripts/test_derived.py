from hf_ssn.data_scripts.examples import act_examples, meta_values, order_triples
from hf_ssn.data_scripts.loading import read_dialogues


def test_each_reply_becomes_an_example_with_its_newest_context(write_jsonl):
    chat = {
        "utterances": list("abcd"),
        "speakers": list("xyyx"),
        "acts": ["ask", "tell", None, "ask"],
        "meta": {"k": "v"},
    }
    examples = act_examples(read_dialogues(write_jsonl([chat, {"utterances": ["alone"]}])), context_window=2)
    assert examples[:] == {
        "context": [["a"], ["a", "b"], ["b", "c"]],
        "speakers": [["x", "y"], ["x", "y", "y"], ["y", "y", "x"]],
        "reply": ["b", "c", "d"],
        "act": ["tell", None, "ask"],
        "meta": [{"k": "v"}] * 3,
    }


def test_meta_values_leave_out_those_too_rare_to_learn(write_jsonl):
    chats = [{"utterances": ["a"], "meta": {"ticket": number, "desk": "AB"[number % 2]}} for number in range(10)]
    assert meta_values(read_dialogues(write_jsonl(chats))) == {"desk": ["A", "B"]}


def test_order_triples_are_balanced_over_every_turn_that_can_be_judged():
    owners, triples, misordered = order_triples(["abc", "abcde", "abcd"], "strict", 21, samples=1)
    assert owners.tolist() == [1, 1, 1, 1, 2, 2]
    assert triples[:, 0, 1:].tolist() == [[1, 3], [3, 1], [2, 4], [4, 2], [1, 3], [3, 1]]
    assert misordered.tolist() == [False, True] * 3

from pathlib import Path

import pytest
from transformers import pipeline

from hf_ssn.modeling.encoding import decode_replies, encode_prompts
from hf_ssn.modeling.prompts import Prompt

CONTEXT = ["Hello.", "Hi, what can I get you?", "A tea, please."]


@pytest.fixture
def scorer(ssn, tokenizer):
    return pipeline("dialogue-coherence", ssn, tokenizer=tokenizer)


@pytest.fixture
def replier(make_generator, tokenizer):
    return pipeline("dialogue-reply", make_generator(initializer_range=1.5), tokenizer=tokenizer)


@pytest.mark.parametrize("batch_size", [1, 2, 32])
def test_a_list_gives_the_results_of_its_items(scorer, replier, batch_size):
    records = [{"context": CONTEXT * n, "reply": "Yes." * n} for n in (1, 3, 2)]
    singly = [scorer(record)["score"] for record in records]
    assert len(set(singly)) == 3
    assert [result["score"] for result in scorer(records, batch_size=batch_size)] == pytest.approx(singly, abs=1e-6)

    records = [{"context": CONTEXT[:n], "act": act} for n, act in enumerate(["inform", None, "question"], start=1)]
    assert replier(records, batch_size=batch_size) == [replier(record) for record in records]
    assert scorer([]) == replier([]) == []


def test_messages_and_strings_are_the_same_context(scorer, replier):
    roles = ["system", "user", "assistant", "user"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, ["Be kind.", *CONTEXT], strict=True)]
    assert scorer({"context": messages, "reply": "Large?"}) == scorer({"context": CONTEXT, "reply": "Large?"})
    assert replier({"context": messages, "act": " Question"}) == replier({"context": CONTEXT, "act": "question"})


@pytest.mark.parametrize("text", ["", " \n ", "a", "</s>", "long " * 100_000], ids=lambda text: repr(text[:6]))
@pytest.mark.parametrize("turns", [0, 1, 5])
def test_empty_blank_tiny_and_huge_text_is_handled(scorer, replier, text, turns):
    score = scorer({"context": [text] * turns, "reply": text})["score"]
    if not text.strip():
        assert score == 0
    else:
        assert score is None if turns < 3 else 0 < score < 1
    assert isinstance(replier({"context": [text] * turns}, max_new_tokens=3)["reply"], str)


def test_a_blank_candidate_comes_last_even_where_no_other_can_be_judged(scorer):
    ranked = scorer({"context": ["Hi."], "candidates": ["\u200b ", "Hello.", "Yes?"]})
    assert [(row["index"], row["score"]) for row in ranked] == [(1, None), (2, None), (0, 0)]


def test_an_act_may_be_an_option_of_the_call(replier):
    assert replier({"context": CONTEXT}, act="question") == replier({"context": CONTEXT, "act": "question"})


def test_the_tagger_gives_the_probability_of_the_act_that_is_asked_for():
    tag = pipeline("dialogue-act", str(Path(__file__).parents[1] / "checkpoints/v1/tagger"))
    record, acts = {"context": CONTEXT, "reply": "Large?"}, tag.model.config.acts
    results = [tag(record | {"act": act}) for act in acts]
    assert [result["act"] for result in results] == acts
    assert sum(result["score"] for result in results) == pytest.approx(1)
    best = max(results, key=lambda result: result["score"])
    assert best == tag(record) | {"likeliest": best["act"]} == tag(record, act=best["act"])
    with pytest.raises(ValueError, match="Unknown act 'joke'"):
        tag(record, act="joke")


def test_generation_options_pass_through(replier, tokenizer):
    record, options = {"context": CONTEXT, "act": "inform"}, {"num_beams": 3, "num_return_sequences": 2}
    inputs = encode_prompts(tokenizer, replier.model.config, [Prompt.parse(record)])
    expected = decode_replies(tokenizer, replier.model.generate(**inputs, **options))
    assert replier([record, record], **options) == [[{"reply": reply, "act": "inform"} for reply in expected]] * 2
    assert len({result["reply"] for result in replier([record] * 4, do_sample=True)}) > 1


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"context": CONTEXT, "act": "joke"}, "Unknown act 'joke'.*inform, question, directive, commissive"),
        ({"context": "Hello."}, '"context" must be a list'),
        ({"context": ["Hello.", None]}, "must be a string, not None"),
        ({"context": CONTEXT, "acts": "inform"}, "got the keys context, acts"),
        ({"context": CONTEXT, "speakers": ["A"]}, "one speaker for each of the 3"),
        ({"context": CONTEXT, "meta": {"topic": "tea"}}, "Unknown meta feature 'topic'.*domain, age"),
        ("Hello.", "Expected a dictionary with context"),
    ],
)
def test_bad_input_is_refused_with_its_cause(replier, record, message):
    with pytest.raises(ValueError, match=message):
        replier(record)


def test_the_wrong_kind_of_model_is_refused(generator, tokenizer):
    with pytest.raises(ValueError, match=r"dialogue-coherence pipeline cannot run.*ActGenerator"):
        pipeline("dialogue-coherence", generator, tokenizer=tokenizer)

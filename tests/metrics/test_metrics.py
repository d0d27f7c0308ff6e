import math
from pathlib import Path

import evaluate
import pytest
import sacrebleu
import torch

import hf_ssn
from hf_ssn import load_metric
from hf_ssn.evaluation.judge import ActJudge
from hf_ssn.evaluation.reports import generator_measures


def test_bleu_matches_a_value_worked_by_hand():
    result = load_metric("bleu").compute(predictions=["a b c x"], references=["a b c d e"], max_order=2)
    assert result["bleu"] == pytest.approx(math.exp(1 - 5 / 4) * math.sqrt(3 / 4 * 2 / 3))


def test_bleu_takes_any_number_of_references_for_each_reply():
    replies = ["we meet at noon today", "the shop is shut now"]
    result = load_metric("bleu").compute(predictions=replies, references=[["no", replies[0]], replies[1]])
    assert result["bleu"] == pytest.approx(1)


def test_distinct_matches_a_value_worked_by_hand():
    result = load_metric("distinct").compute(predictions=["I don't know.", "i don't care"])
    assert result == {"distinct_1": 5 / 7, "distinct_2": 4 / 5}


@pytest.mark.parametrize("replies", [[], [""], ["  "], ["a"]])
def test_empty_blank_and_one_token_text_scores_finitely(replies):
    both = evaluate.combine([load_metric("bleu"), load_metric("distinct")])
    result = both.compute(predictions=replies, references=replies)
    assert len(result) == 3
    assert all(0 <= value <= 1 for value in result.values())


def test_the_metrics_load_by_path_and_combine(scorer_folder):
    folder = Path(hf_ssn.__file__).with_name("metrics")
    combined = evaluate.combine(
        [evaluate.load(str(folder / f"{name}.py")) for name in ("bleu", "distinct", "coherence")]
    )
    replies, references = (
        ["The shop is shut now, sorry.", "We meet at noon."],
        ["The shop is shut now.", "We meet at six."],
    )
    combined.add(replies[0], references[0], contexts=["Is it open?"])
    combined.add_batch(replies[1:], references[1:], contexts=[["When?"]])
    result = combined.compute(model=scorer_folder)
    assert result["bleu"] == pytest.approx(sacrebleu.corpus_bleu(replies, [references]).score / 100)
    assert result["distinct_1"] == 12 / 13
    assert result["coherence"] == pytest.approx(sum(result["coherence_scores"]) / 2)


def test_an_unknown_metric_is_refused_with_the_names():
    with pytest.raises(ValueError, match="bleu, coherence, distinct"):
        load_metric("rouge")


def test_the_judge_learns_acts_from_wording():
    things = ["tea", "jam", "rice", "soup", "cake", "milk"]
    texts = [f"Is there {thing}?" for thing in things] + [f"Bring some {thing}." for thing in things]
    judge = ActJudge(texts, ["ask"] * 6 + ["order"] * 6)
    assert judge(["Is there bread?", "Bring bread."]) == ["ask", "order"]
    assert judge([""]) in (["ask"], ["order"])


def test_a_uniform_generator_has_its_vocabulary_size_as_perplexity(generator, tokenizer, data):
    with torch.no_grad():
        generator.head.weight.zero_()
        generator.token_bias.zero_()
    measures = generator_measures(generator, tokenizer, data["test"], data["train"])
    assert measures["perplexity"] == pytest.approx(len(tokenizer), rel=1e-4)
    assert measures["replies"] == sum(len(utterances) - 1 for utterances in data["test"]["utterances"])
    assert sorted(measures["act_accuracy_by_act"].values()) == [0, 0, 0, 1]  # It says nothing, whatever is asked.
    assert measures["judge_accuracy"] > 0.8

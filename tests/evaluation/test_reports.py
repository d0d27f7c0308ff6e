import pytest
import torch

from hf_ssn.evaluation.generators import generator_metrics
from hf_ssn.evaluation.judge import ActJudge


def test_the_judge_learns_acts_from_wording():
    things = ["tea", "jam", "rice", "soup", "cake", "milk"]
    texts = [f"Is there {thing}?" for thing in things] + [f"Bring some {thing}." for thing in things]
    judge = ActJudge(texts, ["ask"] * 6 + ["order"] * 6)
    assert judge(["Is there bread?", "Bring bread."]) == ["ask", "order"]


def test_a_balanced_judge_does_not_lean_to_the_common_act():
    texts, acts = ["Right."] * 9 + ["Well."] * 30, ["ask"] * 3 + ["tell"] * 36
    assert [ActJudge(texts, acts, balanced)(["Right."]) for balanced in (False, True)] == [["tell"], ["ask"]]
    assert ActJudge(texts, ["tell"] * 39)([""]) == ["tell"]


def test_a_uniform_generator_has_its_vocabulary_size_as_perplexity(generator, tokenizer, data):
    with torch.no_grad():
        generator.head.weight.zero_()
        generator.token_bias.zero_()
    metrics = generator_metrics(generator, tokenizer, data["test"], data["train"])
    assert metrics["perplexity"] == pytest.approx(len(tokenizer), rel=1e-4)
    assert metrics["replies"] == sum(len(utterances) - 1 for utterances in data["test"]["utterances"])
    assert sorted(metrics["act_accuracy_by_act"].values()) == [0, 0, 0, 1]  # It says nothing, whatever is asked.
    assert metrics["judge_accuracy"] > 0.8

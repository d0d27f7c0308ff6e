import json
import math
from pathlib import Path

import evaluate
import pytest
import sacrebleu

import hf_ssn
from hf_ssn import load_metric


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


def test_the_coherence_metric_averages_the_replies_that_can_be_judged():
    stored = Path(__file__).parents[1] / "checkpoints/v1"
    context = ["Hello.", "Hi, what can I get you?", "A tea, please.", "Small or large?", "Large.", "With milk?"]
    contexts = [context, [{"role": "user", "content": "Tea?"}], []]
    result = load_metric("coherence").compute(
        predictions=["Yes.", "", "Hi."], contexts=contexts, model=stored / "coherence"
    )
    score = json.loads((stored / "outputs.json").read_text())["coherence"]
    assert result["coherence_scores"] == [pytest.approx(score, abs=1e-4), 0, None]
    assert result["coherence"] == pytest.approx(score / 2, abs=1e-4)

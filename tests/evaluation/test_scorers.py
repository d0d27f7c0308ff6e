import numpy as np
import pytest

from hf_ssn.data_scripts.corpora.ratings import Rated
from hf_ssn.evaluation.agreement import rating_metrics
from hf_ssn.evaluation.calibration import calibration_error
from hf_ssn.evaluation.contrasts import Contrasts, contrast
from hf_ssn.evaluation.statistics import auc, mean_by_dialogue, spearman
from hf_ssn.modeling.scorer import Scorer


def by_length(dialogues):
    return {"length": [len(dialogue[-1]) for dialogue in dialogues]}


def test_rank_statistics_by_hand():
    assert spearman(np.array([1, 2, 3, 4]), np.array([10, 30, 20, 99])) == pytest.approx(0.8)
    assert spearman(np.array([1, 1, 2]), np.array([1, 2, 3])) == pytest.approx(3**0.5 / 2)
    assert spearman(np.array([1, 1]), np.array([1, 2])) == 0
    assert auc(np.array([1, 1, 0, 0]), np.array([3, 2, 2, 1])) == 3.5 / 4


def test_an_interval_counts_dialogues_not_turns():
    hits = np.repeat(np.arange(100) % 2, 10)
    assert mean_by_dialogue(hits, np.arange(1000) // 10).interval() == pytest.approx([0.4, 0.6], abs=0.015)
    assert mean_by_dialogue(hits, np.arange(1000)).interval() == pytest.approx([0.469, 0.531], abs=0.005)


def test_each_reply_is_set_beside_its_own_negatives():
    dialogues = [["a", "bb", "cccc"], ["d" * 8, "e" * 16]]
    contrasts = contrast(by_length, dialogues, ["fff"])
    rows = {row[0]: dict(zip(contrasts.kinds, row, strict=True)) for row in contrasts.values["length"]}
    assert (rows[2]["elsewhere"], rows[2]["echo"], rows[16]["echo"], rows[4]["generic"]) == (4, 1, 8, 3)
    assert np.isnan(rows[16]["elsewhere"])
    assert contrasts.weights().sum(axis=0)[0] == pytest.approx(contrasts.weights().sum() / 2)


def test_the_calibration_error_by_hand():
    def error(true, wrong):
        return calibration_error(
            Contrasts(["true", "random", "echo"], {"s": np.array([[true, wrong, wrong]])}, np.zeros(1)), "s"
        )

    assert [error(1, 0), error(0.5, 0.5), error(0.9, 0.9), error(0.8, 0.2)] == pytest.approx([0, 0, 0.4, 0.2])


def test_ratings_give_spearman_by_set_or_auc_if_they_are_binary(ssn, tokenizer):
    rated = [
        Rated(f"f/{name}", [str(n), "x" * n], sign * n) for name, sign in (("up", 1), ("down", -1)) for n in range(9)
    ]
    rated += [Rated("g", ["", "x" * n], int(n > 1)) for n in range(4)]
    rated += [Rated("h", ["", "x" * (9 - n), "x" * 3 * n], n, whole=True) for n in range(4)]
    metrics, _ = rating_metrics(by_length, rated, Scorer(ssn, tokenizer))
    values = {name: estimate.value for name, estimate in metrics["length"].items()}
    assert values == pytest.approx(
        {"f/up/spearman": 1, "f/down/spearman": -1, "f/mean_spearman": 0, "g/auc": 1, "h/spearman": 1}
    )

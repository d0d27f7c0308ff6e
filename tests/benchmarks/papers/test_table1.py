import pytest
import torch

from benchmarks.papers import table1
from benchmarks.papers.parts.table1_models import ROWS, TableModel, text_blind_rule


def test_the_rule_beats_the_paper_s_sampling_and_not_the_strict_one():
    accuracy = {name: text_blind_rule(*table1.draw([["a"] * 20], 20_000, name, 0)[1:]) for name in ("paper", "strict")}
    assert accuracy["paper"] > 0.85
    assert accuracy["strict"] == 0.5


@pytest.mark.parametrize(("sampling", "shown"), [("strict", [1, 5]), ("paper", [1, 3, 5])])
def test_the_history_holds_j_only_under_the_paper_s_sampling(ssn, tokenizer, sampling, shown):
    history, [length] = TableModel(ssn.config, ROWS[0], sampling, tokenizer, {})._histories(torch.tensor([[1, 7, 3]]))
    assert history[0, 1 : length + 1].tolist() == shown


def test_every_row_learns_the_order_of_the_demo_corpus(corpus_file, monkeypatch):
    monkeypatch.setattr(table1, "TEST_TRIPLES", 500)
    results = dict(
        table1.accuracy(table1.Job(str(corpus_file), "test", "demo", 1000, 3, "strict", row, 0)) for row in ROWS
    )
    assert min(results.values()) > 0.7


def test_windows_hold_two_to_ten_whole_pairs():
    windows = table1.whole_pairs([list(range(turns)) for turns in (3, 5, 23, 25)])
    assert [(window[0], window[-1]) for window in windows] == [(0, 3), (0, 19), (0, 19), (20, 23)]


def test_a_cell_has_the_mean_and_deviation_of_its_own_seeds():
    runs = [("strict", 0, 0.5), ("paper", 0, 0.9), ("strict", 1, 0.6), ("strict", 2, 0.7)]
    results = {table1.Job("", "test", "demo", 1, 1, name, "none", seed): value for name, seed, value in runs}
    assert "| none | .900 | .600 (.100) |" in table1.markdown(results, ["paper", "strict"], ["none"])

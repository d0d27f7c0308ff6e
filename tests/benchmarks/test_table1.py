import pytest
import table1
import torch
from table1_models import ROWS, TableModel, text_blind_rule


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
    assert table1.table(results, ["strict"], list(ROWS)).endswith("| .856 (.017) |")

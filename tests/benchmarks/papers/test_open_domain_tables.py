from itertools import count

import pytest

from benchmarks.papers import open_domain_tables
from benchmarks.papers.parts.open_domain import metrics, report
from benchmarks.speed import rollouts
from benchmarks.speed.parts import timing
from hf_ssn.metrics.distinct import distinct_n
from hf_ssn.recipes import launch


@pytest.mark.parametrize("n", [1, 2])
def test_distinct_is_the_metric_within_its_interval(texts, n):
    estimate = metrics.distinct(texts, n)
    assert estimate.interval()[0] < estimate.value == pytest.approx(distinct_n(texts, n))
    assert estimate.value < estimate.interval()[1] < 1.2 * estimate.value
    assert metrics.distinct(["", ""], n).interval() == [0, 0]


def test_one_command_writes_every_table_and_resumes(
    corpus_file, scorer_folder, tmp_path, monkeypatch, capsys, read_table
):
    prepare = launch.prepare

    def shortened(recipe, load, folder, size, changes, **kwargs):
        short = {"per_device_train_batch_size": 4}
        if "start.generator" not in changes:
            short |= {"likelihood.max_steps": 1, "order.max_steps": 1, "max_utterance_tokens": 6, "vocab_size": 400}
        if changes.get("method") in ("regs", "ael"):
            short |= {"pretraining.max_steps": 1, "max_utterance_tokens": 6}
        return prepare(recipe, load, folder, size, changes | short, **kwargs)

    monkeypatch.setattr(launch, "prepare", shortened)
    monkeypatch.setattr(metrics, "CONTEXTS", 12)
    words = ["--data", corpus_file, "--output-dir", tmp_path, "--cycles", 1, "--scorer", scorer_folder]
    words = [*map(str, words), "--results", str(tmp_path / "results.md")]
    open_domain_tables.main(words)
    text = (tmp_path / "report.md").read_text()
    rows = read_table(text, "Table 3: greedy")
    assert {"REGS", "AEL", "SSN", report.NO_ROLLOUTS} < rows.keys()
    people, shuffled = rows[report.PEOPLE], rows[report.RANDOM]
    assert float(people["BLEU"]) == 1 > float(shuffled["BLEU"])
    assert people["Words"] == shuffled["Words"]
    cells = people["Coherence score"], people["Over the control"], rows[report.CONTROL]["Coherence score"]
    score, gain, control = (float(cell.split()[0]) for cell in cells)
    assert gain == pytest.approx(score - control, abs=0.002)
    tables, _ = text.split("\n### Some greedy replies")
    assert (tmp_path / "results.md").read_text().endswith(tables)

    monkeypatch.setattr(launch, "train", None)
    open_domain_tables.main(words)
    assert (tmp_path / "report.md").read_text() == text

    # The benchmark of rollouts needs such a run. By this clock, every step takes one second.
    monkeypatch.setattr(timing, "now", count().__next__)
    rollouts.main([str(tmp_path / "ssn"), "--data", str(corpus_file), "--cycles", "1"])
    assert [row["No rollouts"] for row in read_table(capsys.readouterr().out, "Seconds").values()] == [
        "1.00",
        "2.00",
        "1.00",
    ]

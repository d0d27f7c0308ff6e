import json

import open_domain_tables
import pytest
import value_speed
from open_domain_paper import measures, report

from hf_ssn.metrics.distinct import distinct_n
from hf_ssn.recipes import launch


@pytest.mark.parametrize("n", [1, 2])
def test_distinct_is_the_metric_within_its_interval(texts, n):
    estimate = measures.distinct(texts, n)
    assert estimate.interval()[0] < estimate.value == pytest.approx(distinct_n(texts, n))
    assert estimate.value < estimate.interval()[1] < 1.2 * estimate.value
    assert measures.distinct(["", ""], n).interval() == [0, 0]


def test_one_command_writes_every_table_and_resumes(corpus_file, scorer_folder, tmp_path, monkeypatch, capsys):
    prepare = launch.prepare

    def shortened(recipe, load, folder, size, changes, **kwargs):
        short = {"per_device_train_batch_size": 4}
        if "start.generator" not in changes:
            short |= {"likelihood.max_steps": 1, "order.max_steps": 1, "max_utterance_tokens": 6, "vocab_size": 400}
        if changes.get("method") in ("regs", "ael"):
            short |= {"pretraining.max_steps": 1, "max_utterance_tokens": 6}
        return prepare(recipe, load, folder, size, changes | short, **kwargs)

    monkeypatch.setattr(launch, "prepare", shortened)
    monkeypatch.setattr(measures, "CONTEXTS", 12)
    words = ["--data", corpus_file, "--output-dir", tmp_path, "--cycles", 1, "--scorer", scorer_folder]
    open_domain_tables.main(words := list(map(str, words)))
    text = (tmp_path / "report.md").read_text()
    assert all(f"| {name} |" in text for name in ("REGS", "AEL", "SSN", report.CONTROL, report.NO_ROLLOUTS))
    assert "| .0393 .1126 |" in text

    monkeypatch.setattr(launch, "train", None)
    open_domain_tables.main(words)
    assert (tmp_path / "report.md").read_text() == text

    capsys.readouterr()
    value_speed.main([str(tmp_path / "ssn"), "--data", str(corpus_file), "--cycles", "1"])
    assert {"generator_step_ratio", "cycle_ratio"} < json.loads(capsys.readouterr().out).keys()

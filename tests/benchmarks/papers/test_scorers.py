import shutil

import pytest
from transformers import AutoConfig

import hf_ssn
from benchmarks.papers import scorers
from hf_ssn.evaluation.reports import report


def test_the_table_is_the_report_on_the_model_s_own_test_split(
    scorer_folder, encoder_folder, data, write_jsonl, tmp_path, read_table
):
    model = shutil.copytree(scorer_folder, tmp_path / "model")
    AutoConfig.from_pretrained(model, provenance={"split_seed": 3}).save_pretrained(model)
    source = write_jsonl({"utterances": texts} for texts in data["train"]["utterances"])
    rated = [{"context": ["Tea?"], "reply": reply, "rating": n} for n, reply in enumerate(["No.", "Yes.", "A bus."])]
    words = [model, "--data", source, "--ratings", write_jsonl(rated, "mine.jsonl"), "--cosine", encoder_folder]
    scorers.main([*map(str, words), "--results", str(tmp_path / "results.md")])

    scorer = hf_ssn.CoherenceScorer(model)
    expected = report(scorer.model, scorer.tokenizer, hf_ssn.load_dialogues(source, split_seed=3), "test")
    rows = read_table((tmp_path / "results.md").read_text(), f"{expected['dialogues']} test dialogues")
    for name in ("order_accuracy", "true_over_random", "calibration_error"):
        assert float(rows[name.replace("_", r"\_")]["score"].split()[0]) == pytest.approx(expected[name], abs=6e-4)
    assert [name for name, cell in rows["mine/spearman"].items() if cell] == ["Metric", "score", "matching", "cosine"]
    assert rows[r"order\_accuracy"]["cosine"] == ""

import hf_ssn
from benchmarks.papers import causal_acts
from benchmarks.speed import control, replying
from hf_ssn.cli.main import main


def test_every_rival_is_trained_and_measured_and_a_second_run_resumes(
    causal_folder, corpus_file, scorer_folder, tmp_path, monkeypatch, read_table, capsys
):
    monkeypatch.setattr("hf_ssn.evaluation.generators.CAUSAL_REPLIES", 4)
    data, run = ["--data", str(corpus_file)], tmp_path / "run"
    short = ["--backbone", str(causal_folder), "--max-steps", "1", "--max-utterance-tokens", "8"]
    assert main(["train", "acts", *data, "--output-dir", str(run), *short]) == 0
    words = [run, *data, "--output-dir", tmp_path / "out", "--prompted", causal_folder, "--scorer", scorer_folder]
    words = list(map(str, [*words, "--contexts", 3, "--results", tmp_path / "results.md"]))
    causal_acts.main(words)
    text = (tmp_path / "results.md").read_text()
    rows = read_table(text, "Each act")
    assert list(rows)[1:] == list(causal_acts.SYSTEMS.values())
    assert all(int(rows[causal_acts.SYSTEMS[name]]["Trained on"]) >= 16 for name in ("likelihood", "grpo", "recipe"))
    monkeypatch.setattr(causal_acts.Bench, "measure", None)
    monkeypatch.setattr(causal_acts, "partial", lambda *_: None)
    causal_acts.main(words)
    assert (tmp_path / "results.md").read_text() == text

    capsys.readouterr()
    replying.main([str(run / "generator"), *data, "--replies", "2"])
    assert len(read_table(capsys.readouterr().out, "Seconds")) == 1

    scorer = hf_ssn.CoherenceScorer(scorer_folder)
    monkeypatch.setattr(hf_ssn, "CoherenceScorer", lambda _: scorer)
    control.main([str(run), *data, "--contexts", "2", "--limit", "0", "--target", "2"])
    rows = read_table(capsys.readouterr().out, "To an act accuracy")
    assert {name: row["Steps"] for name, row in rows.items()} == dict.fromkeys(control.SIDES, "1")


def test_the_time_to_a_target_lies_between_two_measurements():
    looks = [{"seconds": 0, "act_accuracy": 0.5}, {"seconds": 40, "act_accuracy": 0.7}]
    assert control.seconds_to(0.8, looks) == "over 40"
    assert control.seconds_to(0.8, [*looks, {"seconds": 80, "act_accuracy": 0.9}]) == "60"

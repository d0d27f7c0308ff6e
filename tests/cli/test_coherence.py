"""The `coherence` recipe and the commands that use its scorer, on a tiny encoder."""

import json

import pytest

from hf_ssn.cli.main import main
from hf_ssn.data_scripts.corpora.demo import demo_dialogues


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    path = tmp_path_factory.mktemp("chats") / "chats.jsonl"
    path.write_text("".join(json.dumps({"utterances": chat["utterances"]}) + "\n" for chat in demo_dialogues(500)))
    return path


@pytest.fixture(scope="module")
def trained(chats, encoder_folder):
    options = [
        "--encoder",
        encoder_folder,
        "--learning-rate",
        "3e-3",
        "--max-steps",
        "400",
        "--per-device-train-batch-size",
        "12",
    ]
    assert main(list(map(str, ["train", "coherence", "--data", chats, "--output-dir", chats.parent, *options]))) == 0
    return chats.parent / "ssn"


@pytest.fixture
def run(capsys):
    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        return capsys.readouterr()

    return run


def test_the_scorer_learns_both_parts_and_is_calibrated(run, trained, chats, encoder_folder):
    metrics = json.loads(run("evaluate", trained, "--data", chats, "--cosine", encoder_folder).out)
    assert metrics["order_accuracy"] > 0.8
    assert metrics["true_over_random"] > 0.8 > metrics["parts"]["cosine"]["true_over_random"]
    assert metrics["true_over_echo"] > 0.9
    assert metrics["calibration_error"] < 0.08
    low, high = metrics["intervals"]["true_over_random"]
    assert low < metrics["true_over_random"] < high
    assert set(metrics["parts"]) == {"matching", "cosine"}


def test_evaluate_correlates_with_a_user_s_ratings(run, trained, write_jsonl):
    openings = [chat["utterances"][:2] for chat in demo_dialogues(30)]
    rows = [
        {"context": [first], "reply": reply, "rating": int(reply == second)}
        for first, second in openings
        for reply in (first, second)
    ]
    assert json.loads(run("evaluate", trained, "--ratings", write_jsonl(rows, "mine.jsonl")).out)["mine/auc"] > 0.9


def test_score_points_to_the_weakest_turn_and_keeps_the_best(run, trained, write_jsonl, tmp_path):
    good = demo_dialogues(1)[0]["utterances"]
    source = write_jsonl([{"utterances": [*good[:2], good[1]], "n": 1}, {"utterances": good, "n": 2}])
    lines = run("score", trained, source, "--top-share", 0.5, "--output", tmp_path / "kept.jsonl").out.splitlines()
    assert json.loads(lines[0])["weakest_turn"] == 2
    assert (tmp_path / "kept.jsonl").read_text() == source.read_text().splitlines(keepends=True)[1]
    assert "is the source itself" in run("score", trained, source, "--min-score", 0.5, "--output", source, status=2).err
    assert "together with" in run("score", trained, source, "--min-score", 0.5, status=2).err


@pytest.mark.parametrize("recipe", ["coherence --encoder any", "ssn"])
def test_too_little_data_is_refused(run, write_jsonl, tmp_path, recipe):
    source = write_jsonl([{"utterances": [f"Room {number}?", "Yes."]} for number in range(300)])
    assert (
        "Too little data"
        in run("train", *recipe.split(), "--data", source, "--output-dir", tmp_path / "out", status=2).err
    )
    assert not (tmp_path / "out").exists()


def test_a_scorer_that_learned_nothing_comes_with_a_warning(run, corpus_file, tmp_path, caplog):
    run("train", "ssn", "--data", corpus_file, "--output-dir", tmp_path, "--max-steps", 1, "--learning-rate", 1e-9)
    assert "Do not rely on this scorer" in caplog.text

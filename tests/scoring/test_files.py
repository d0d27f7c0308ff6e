"""What `hf-ssn score` reads and writes while the files around it change."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.io.writing import scratch_folder, whole_or_nothing
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.scoring.store import Store

DIAGNOSER = Path(__file__).parents[1] / "checkpoints/v2/diagnoser"


@pytest.fixture
def meanwhile(monkeypatch):
    """Do something once the first dialogue is scored."""

    def meanwhile(action, add=Store.add):
        monkeypatch.setattr(Store, "add", lambda store, *rest: (store.size or action(), add(store, *rest)))

    return meanwhile


@pytest.mark.parametrize("options", ["--min-score 0.7 --output out.jsonl", "--output out.jsonl", "--by team"])
def test_a_source_that_is_replaced_during_a_job_stops_it(score, chat, write_jsonl, meanwhile, options):
    records = [chat(0.9, team="a"), chat("0.1 generic", team="b")]
    meanwhile(lambda: write_jsonl(records[::-1]))
    score(write_jsonl(records), *options.split(), status=2)
    assert ("changed while it was scored" in score.err, Path("out.jsonl").exists()) == (True, False)


@pytest.mark.parametrize(("option", "name"), [("--output", "out.jsonl"), ("--report", "out.html")])
def test_a_file_that_appears_during_a_job_stays(score, chat, write_jsonl, write, meanwhile, option, name):
    meanwhile(lambda: write(name, "mine"))
    score(write_jsonl([chat(0.9)]), option, name, status=2)
    assert ("has appeared" in score.err, Path(name).read_text()) == (True, "mine")


def test_two_jobs_that_share_an_output_do_not_mix(tmp_path):
    path = tmp_path / "out.jsonl"
    with pytest.raises(ValueError, match="has appeared"), whole_or_nothing(path, False) as slow, slow.open("w") as file:
        with whole_or_nothing(path, False) as quick:
            quick.write_text("winner")
        file.write("the loser's records")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("winner", [path])


def test_every_file_beside_the_splits_is_scored_and_none_is_trained_on(score, chat, write, tmp_path):
    for name in ("train", "test", "prod"):
        write(f"log/{name}.jsonl", json.dumps(chat(0.9, id=name)))
    write("log/README.md", "Chats of the help desk.")
    assert {line["id"] for line in score("log")} == {"train", "test", "prod"}
    assert hf_ssn.load_dialogues(tmp_path / "log").num_rows == {"train": 1, "validation": 0, "test": 1}
    write("log/prod.jsonl", "{oops\n")
    score("log", status=2)
    assert "prod.jsonl, line 1" in score.err


def test_scoring_needs_no_cache_that_can_be_written(score, chat, write_jsonl, write, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", write("no-folder", "") / "cache")
    assert score(write_jsonl([chat(0.9)]))[0]["score"] == 0.9
    assert hf_ssn.CoherenceScorer(DIAGNOSER).score_batch({"messages": [chat(0.9)["messages"]]})["coherence_score"] == [
        0.9
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": "user", "content": "Well?"}, {"role": "assistant", "content": "0.9 HALF"}]},
        {"id": "HALF", "system": "HALF", "question": "Well?", "answer": "0.9 HALF"},
        {
            "request": {"messages": [{"role": "system", "content": "HALF"}, {"role": "user", "content": "So HALF"}]},
            "response": {"choices": [{"message": {"role": "assistant", "content": "0.9 HALF"}}]},
        },
    ],
)
def test_half_an_emoji_is_scored_and_its_record_is_kept_as_it_was(score, write, record):
    source = write("log.jsonl", line := json.dumps(record).replace("HALF", "\\ud83c") + "\n")
    assert score(source, "--min-score", 0.5, "--output", "out.jsonl", "--report", "out.html")[0]["score"] == 0.9
    assert Path("out.jsonl").read_text() == line
    assert find_builder(source).build()[0]["utterances"][1] == "0.9 \ufffd"


def test_no_command_prints_a_control_character(write_jsonl, capsys):
    text = "Hi\x9b2J\x7f\u202e"
    source = str(write_jsonl([{"id": text, "utterances": [text, "Yes."]}]))
    assert [main(["data", source]), main(["data", text]), main(["score", str(DIAGNOSER), source])] == [0, 2, 0]
    out, err = capsys.readouterr()
    assert ((out + err).replace("\n", "").isprintable(), json.loads(out.splitlines()[-1])["id"]) == (True, text)


def test_what_a_killed_process_left_is_swept_and_a_live_one_s_is_not(tmp_path, write):
    code = f"""
import os, pathlib
from hf_ssn.data_scripts.io.writing import scratch_folder

with scratch_folder(pathlib.Path({str(tmp_path)!r})) as folder:
    (folder / "upload").write_text("secret")
    os._exit(9)
"""
    mine = write("hf-ssn-clone/README.md", "mine")
    with scratch_folder(tmp_path) as live:
        subprocess.run([sys.executable, "-c", code])
        [left] = tmp_path.glob("*/upload")
        with scratch_folder(tmp_path):
            assert (left.parent.exists(), live.exists()) == (False, True)
    assert list(tmp_path.iterdir()) == [mine.parent]

"""Whose turns count, standard input, and long jobs."""

import io
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import datasets
import pytest
import torch

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.cli.streams import readable
from hf_ssn.data_scripts.corpora.demo import demo_dialogues
from hf_ssn.scoring.store import Store

STORED = Path(__file__).parents[1] / "checkpoints"
TEXTS = ["Hello.", "0.6", "0.2 generic", "0.6"]


@pytest.mark.parametrize(
    "turns",
    [
        [{"role": "user"}, {"role": "assistant"}],
        [{"role": "user", "name": "Claude"}, {"role": "assistant", "name": "Ava"}],
        [{"speaker": "customer"}, {"speaker": "Ava"}],
        [{"speaker": "USER"}, {"speaker": "SYSTEM"}],
    ],
    ids=str,
)
def test_a_chat_is_judged_on_the_assistant_however_it_is_named(score, write_jsonl, turns):
    source = write_jsonl([{"messages": [turns[n % 2] | {"content": text} for n, text in enumerate(TEXTS)]}])
    [result] = score(source)
    assert (result["score"], result["faults"], result["turn_faults"][2]) == (0.6, [], "generic")
    [result] = score(source, "--speaker", "User")
    assert (result["score"], result["faults"], result["weakest_turn"]) == (0.2, ["generic"], 2)
    assert 0.2 < score(source, "--speaker", "all")[0]["score"] < 0.6


def test_a_table_s_roles_count_beside_its_names(score, write):
    rows = [f"a,{who},{text}" for who, text in zip(["Jo,customer", "Ava,agent"] * 2, TEXTS, strict=True)]
    source = write("log.csv", "\n".join(["chat,author,role,text", *rows, "b,Jo,customer,Hi", "b,Max,agent,0.7"]))
    assert [own["score"] for own in score(source)] == [0.6, 0.7]
    assert [own["score"] for own in score(source, "--speaker", "ava")] == [0.6, None]
    score(source, "--speaker", "Eve", status=2)
    assert ("'Ava (agent)', 'Max (agent)', 'all'" in score.err, score.judged) == (True, 0)


def test_diagnose_chooses_turns_as_the_command_does(score):
    turns = [{"role": ("user", "assistant")[n % 2], "name": "JA"[n % 2], "content": t} for n, t in enumerate(TEXTS)]
    scorer = hf_ssn.CoherenceScorer(STORED / "v2/diagnoser")
    found = [scorer.diagnose(turns, speaker=speaker)["score"] for speaker in (None, "j")]
    assert found == pytest.approx([0.6, 0.2])
    assert scorer.diagnose(turns[:1], speaker="assistant")["score"] is None
    with pytest.raises(ValueError, match=r"No turn is by 'asistant'. The speakers are: 'J \(user\)'"):
        scorer.diagnose(turns, speaker="asistant")
    with pytest.raises(ValueError, match="No turn is by 'asistant'"):
        scorer.score_batch({"messages": [turns]}, speaker="asistant")
    batches = [scorer.score_batch({"messages": [own]}, speaker="A") for own in (turns, turns[:1])]
    assert [batch["coherence_score"] for batch in batches] == [[0.6], [None]]


@pytest.mark.parametrize(
    ("content", "name", "place"),
    [
        ('{"utterances": ["Hi.", "0.7"]}\n', "out.jsonl", "line 1"),
        ('[\n {\n  "utterances": ["Hi.", "0.7"]\n }\n]', "out.json", "line 2"),
        ("chat;text\na;Hi.\na;0.7\n", "out.csv", "line 2"),
        ("User: Hi.\nBot: 0.7\n", "out.jsonl", "line 1"),
    ],
)
def test_standard_input_is_read_as_a_file_is(score, monkeypatch, tmp_path, content, name, place):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    [result] = score("--output", name, "-")
    assert (result["score"], result["place"]) == (0.7, f"standard input, {place}")
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert "coherence_score" in Path(name).read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can open a deleted file again")
def test_a_kill_would_leave_nothing_of_standard_input(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"secret")))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with readable("-") as copy:
        assert (copy.path.read_text(), list(tmp_path.glob("*/*"))) == ("secret", [])


def test_the_version_follows_the_weights_and_not_the_folder(tmp_path):
    scorer = hf_ssn.CoherenceScorer(STORED / "v2/diagnoser")

    def saved(name):
        for part in (scorer.model, scorer.tokenizer):
            part.save_pretrained(tmp_path / name)
        return hf_ssn.CoherenceScorer(tmp_path / name).version

    assert saved("copy") == scorer.version
    scorer.model.config.score_weights[0] += 1
    recalibrated = saved("recalibrated")
    next(scorer.model.parameters()).data += 1
    assert len({scorer.version, recalibrated, saved("trained")}) == 3


@pytest.fixture
def stopped(score, chat, write_jsonl, monkeypatch, tmp_path):
    """A job of ten batches that was stopped in its seventh: its records, its whole result, and its journal."""
    monkeypatch.setattr("hf_ssn.scoring.job.BATCH_CHARACTERS", 1)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    records = [chat(f"0.{n}5 generic secret") for n in range(10)]
    whole, add = score(write_jsonl(records).name), Store.add

    def stop(store, *arguments):
        if store.size == 6:
            raise KeyboardInterrupt
        add(store, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "add", stop)
        assert len(score("chats.jsonl", status=130)) == 6
    [journal] = tmp_path.glob("cache/hf_ssn_jobs/*")
    return records, whole, journal


def test_a_stopped_job_goes_on_and_prints_every_line(score, stopped):
    _, whole, journal = stopped
    assert "secret" not in journal.read_text()
    assert (score("chats.jsonl"), score.judged, journal.exists()) == (whole, 3, False)


@pytest.mark.parametrize("lost", [1, 9])
def test_a_journal_that_was_cut_short_loses_one_batch(score, stopped, lost):
    _, whole, journal = stopped
    journal.write_bytes(journal.read_bytes()[:-lost])
    assert (score("chats.jsonl"), score.judged) == (whole, 4)


@pytest.mark.parametrize("line", ["7", "[1, 2, 3]", "null", "[DIGEST, [{}]]", '[DIGEST, "text"]'])
def test_a_journal_recovers_from_a_line_of_the_wrong_shape(score, stopped, line):
    _, whole, journal = stopped
    first, second, *_ = journal.read_text().splitlines()
    journal.write_text(f"{first}\n{line.replace('DIGEST', json.dumps(json.loads(second)[0]))}\n")
    assert (score("chats.jsonl"), score.judged) == (whole, 9)


def test_no_verdict_is_used_for_other_text_or_other_options(score, stopped, chat, write_jsonl):
    records, _, _ = stopped
    assert (score("chats.jsonl", "--speaker", "user")[0]["score"], score.judged) == (None, 10)
    write_jsonl([*records[:2], chat(0.99), *records[3:]])
    assert (score("chats.jsonl")[2]["score"], score.judged) == (0.99, 8)


@pytest.mark.slow
def test_two_processes_give_the_output_of_one(write_jsonl, tmp_path, capsys):
    words = ["score", str(STORED / "v2/diagnoser"), str(write_jsonl(demo_dialogues(170))), "--output"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes=2", f"--main_process_port={port}"]
    command = [sys.executable, *launch, "-m", "hf_ssn", *words, tmp_path / "two.jsonl"]
    two = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert two.returncode == 0, two.stderr
    assert main([*words, str(tmp_path / "one.jsonl")]) == 0
    assert (two.stdout, len(two.stdout.splitlines())) == (capsys.readouterr().out, 170)
    assert (tmp_path / "two.jsonl").read_text() == (tmp_path / "one.jsonl").read_text()


@pytest.mark.parametrize("streamed", [False, True])
def test_map_adds_the_command_s_columns_whatever_the_first_batch_holds(score, chat, write_jsonl, streamed):
    records = [{"messages": [{"role": "user", "content": "Hi."}]}, chat(0.8), chat(0.7, "0.1 garbled")]
    rows = datasets.Dataset.from_list(records)
    rows = rows.to_iterable_dataset() if streamed else rows
    mapped = list(rows.map(hf_ssn.CoherenceScorer(STORED / "v2/diagnoser").score_batch, batched=True, batch_size=1))
    score(write_jsonl(records), "--output", "out.jsonl")
    written = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert mapped == written
    assert [row["coherence_faults"] for row in mapped] == [[], [], ["garbled"]]


@pytest.mark.parametrize(
    "batch",
    [
        {"id": "a", "utterances": ["Hi.", "Yes?"]},
        {"messages": [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Yes?"}]},
        {"chat": ["a", "a"], "text": ["Hi.", "Yes?"]},
    ],
)
def test_map_refuses_rows_that_are_not_dialogues(batch):
    with pytest.raises(ValueError, match="batched=True"):
        hf_ssn.CoherenceScorer(STORED / "v2/diagnoser").score_batch(batch)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="PyTorch has no oneDNN")
@pytest.mark.parametrize("model", ["v2/diagnoser", "v2/coherence"])
def test_no_kernel_is_compiled_and_kept_for_each_shape_of_an_activation(model, capfd):
    scorer = hf_ssn.CoherenceScorer(STORED / model, device="cpu")
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        for count in (1, 3, 20):
            scorer.diagnose([own["utterances"] for own in demo_dialogues(count)])
    shapes = {line.split(",")[-2] for line in capfd.readouterr().out.splitlines() if ",eltwise," in line}
    assert len(shapes) <= 1


def test_products_are_rounded_only_when_asked_and_the_version_says_so(tiny_ready, monkeypatch, write_jsonl, capsys):
    chat = ["Is the shop open on Sundays?", "Only until noon, I think.", "Shall we go early, then?", "I like pears."]
    source = write_jsonl([{"utterances": chat}], "chats.jsonl")

    def result(*options):
        main(["score", str(source), *options])
        return json.loads(capsys.readouterr().out)

    monkeypatch.setattr("hf_ssn.scoring.scorer.best_device", lambda: "cpu")
    monkeypatch.setattr("hf_ssn.scoring.scorer.CPU_HAS_BFLOAT16", False)
    exact = result("--bf16")
    monkeypatch.setattr("hf_ssn.scoring.scorer.CPU_HAS_BFLOAT16", True)
    assert result() == exact
    rounded = result("--bf16")
    assert rounded["scorer"] == exact["scorer"] + ".bf16"
    assert rounded["turn_scores"] != exact["turn_scores"]
    assert rounded["turn_scores"][1:] == pytest.approx(exact["turn_scores"][1:], abs=0.05)


def test_a_scorer_that_cannot_round_says_so():
    with pytest.raises(ValueError, match="only for the ready scorer"):
        hf_ssn.CoherenceScorer(STORED / "v2/coherence", bf16=True)

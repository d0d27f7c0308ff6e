"""`--fail-under` and `--baseline` fail closed, and exit 1 means nothing else."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import hf_ssn
from hf_ssn.cli.main import main

STORED = Path(__file__).parents[1] / "checkpoints"
SILENT = {"messages": [{"role": "user", "content": "Is anyone there?"}]}
GREETING = {"messages": [{"role": "assistant", "content": "Hello!"}, {"role": "user", "content": "0.9"}]}
WAITING = {"messages": [*SILENT["messages"], {"role": "assistant", "content": "0.99"}, *SILENT["messages"] * 2]}
FOREIGN = {"utterances": ["Где мой заказ?", "Назовите номер заказа, пожалуйста."]}


@pytest.mark.parametrize(
    ("unscored", "options", "status"), [(2, [], 0), (3, [], 1), (19, [], 1), (19, ["--max-unscored", 0.95], 0)]
)
@pytest.mark.parametrize("record", [SILENT, GREETING, WAITING])
def test_over_a_tenth_without_a_score_fails(score, chat, write_jsonl, record, unscored, options, status):
    score(
        write_jsonl([record] * unscored + [chat(0.99)] * (20 - unscored)), "--fail-under", 0.9, *options, status=status
    )
    message = f"{unscored} of 20 dialogues have no score ({unscored} with no reply), which is over 10%. --max-unscored"
    assert (message in score.err) == bool(status)


def test_the_summary_and_the_report_count_what_was_not_judged_by_cause(score, chat, write_jsonl, capsys):
    source = write_jsonl([SILENT, SILENT, FOREIGN, chat(0.9)])
    score(source, "--fail-under", 0.5, "--report", "report.html", status=1)
    assert "Not judged    2 with no reply, 1 not in English" in score.err
    assert "Not judged: 2 with no reply, 1 not in English" in Path("report.html").read_text()
    assert main(["score", str(STORED / "v1/ssn"), str(source), "--fail-under", "0"]) == 1
    assert "2 too short for this scorer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("now", "status", "message"),
    [
        ([0.99] * 20, 0, "no clear change"),
        ([0.99] * 18, 0, "2 only in the baseline"),
        ([0.99], 1, "19 of the baseline's 20 dialogues are missing (19 not in the source"),
        ([None] * 20, 1, "20 with no score), which is over 10%. --max-unscored"),
        ([0.3, 0.32] * 10, 1, "clearly worse than the baseline: the mean score has changed by -0.680"),
    ],
)
def test_a_baseline_fails_what_is_worse_or_missing(score, chat, write_jsonl, write, now, status, message):
    score(write_jsonl([chat(0.99, id=n) for n in range(20)]))
    baseline = write("baseline.jsonl", score.out)
    records = [chat(f"{own} generic", id=n) if own else SILENT | {"id": n} for n, own in enumerate(now)]
    score(write_jsonl(records), "--baseline", baseline, status=status)
    assert message in score.err


def test_an_unforeseen_error_does_not_pass_for_a_failed_gate(score, chat, write_jsonl, monkeypatch):
    monkeypatch.setattr("hf_ssn.cli.scoring.summarise", lambda *arguments: {}["planted"])
    score(write_jsonl([chat(0.9)]), "--fail-under", 0.5, status=2)
    assert "KeyError: 'planted'" in score.err


def zero_the_end(folder, count):
    path = next(folder.glob("*.safetensors"))
    path.write_bytes(path.read_bytes()[:-count] + bytes(count))


def spoil_a_weight(folder):
    weights = load_file(path := folder / "model.safetensors")
    weights[min(weights)].view(-1)[0] = torch.nan
    save_file(weights, path, {"format": "pt"})


DAMAGE = {
    "a little zeroed": (lambda folder: zero_the_end(folder, 1000), "all zeros"),
    "much zeroed": (lambda folder: zero_the_end(folder, 8192), "all zeros"),
    "not a number": (spoil_a_weight, "not numbers"),
    "no tokenizer config": (lambda folder: (folder / "tokenizer_config.json").unlink(), "tokenizer_config.json"),
    "empty tokenizer config": (lambda folder: (folder / "tokenizer_config.json").write_text("{}"), "tokenizer_config"),
    "empty tokenizer": (lambda folder: (folder / "tokenizer.json").write_text("{}"), "cannot load a model"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("model", ["v2/diagnoser", "v2/coherence", "v2/causal"])
def test_a_damaged_model_exits_2_with_the_cause(tmp_path, write_jsonl, capsys, model, damage):
    spoil, cause = DAMAGE[damage]
    spoil(folder := shutil.copytree(STORED / model, tmp_path / "model"))
    source = write_jsonl([{"utterances": ["Tea?", "Yes."]}])
    assert main(["reply", str(folder), "Tea?"] if "causal" in model else ["score", str(folder), str(source)]) == 2
    out, err = capsys.readouterr()
    assert (out, cause in err, "Traceback" in err) == ("", True, False)


def test_the_ready_scorer_s_damaged_adapter_is_refused(ready, tmp_path):
    zero_the_end(folder := shutil.copytree(hf_ssn.modeling.adapter.READY, tmp_path / "ready"), 100_000)
    with pytest.raises(ValueError, match="all zeros"):
        hf_ssn.CoherenceScorer(folder)


def test_a_config_that_is_not_numbers_gives_no_score(tmp_path):
    config = json.loads((path := shutil.copytree(STORED / "v2/diagnoser", tmp_path / "m") / "config.json").read_text())
    path.write_text(json.dumps(config | {"score_weights": [float("nan")] * 6}))
    with pytest.raises(ValueError, match="not numbers"):
        hf_ssn.CoherenceScorer(path.parent).diagnose(["Tea?", "Yes."])

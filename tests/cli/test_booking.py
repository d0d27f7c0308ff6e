import csv
import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import gymnasium
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from hf_ssn.booking import gate
from hf_ssn.booking.agent import Agent
from hf_ssn.booking.data.files import GOALS, ROWS
from hf_ssn.cli.main import main

SHORT = ["--epochs", 4, "--eval-every", 2, "--planning-steps", 2]


def booking(agent, folder, *options):
    short = ["--eval-dialogues", 20, *([] if agent == "rule" else SHORT)]
    short += ["--discriminator-updates", 1] if agent.lower().startswith("d3q") else []
    return main(list(map(str, ["booking", "--agent", agent, "--output-dir", folder, *short, *options])))


@pytest.mark.parametrize(
    ("agent", "option"),
    [
        ("rule", "epochs"),
        ("dqn", "world-batch-size"),
        ("ddq", "attempts"),
        ("d3q", "score-samples"),
        ("d3q-ssn", "keep-share"),
    ],
)
def test_a_setting_that_the_agent_never_reads_is_refused(tmp_path, capsys, agent, option):
    assert booking(agent, tmp_path, f"--{option}", 1) == 2
    assert f"no use for {option}" in capsys.readouterr().err


def test_a_file_that_is_put_beside_a_stopped_run_is_not_replaced(tmp_path, monkeypatch):
    with monkeypatch.context() as stopped:
        stopped.setattr(Agent, "train_epoch", Mock(side_effect=KeyboardInterrupt))
        assert booking("dqn", tmp_path) == 130
    (tmp_path / "curve.csv").write_text("mine")
    assert booking("dqn", tmp_path) == 2
    assert (tmp_path / "curve.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("agent", "models"),
    [
        ("rule", {}),
        ("dqn", {"policy": "BookingPolicy"}),
        ("d3q", {"policy": "BookingPolicy", "world-model": "WorldModel", "discriminator": "ExperienceDiscriminator"}),
        ("D3Q-SSN", {"policy": "BookingPolicy", "world-model": "WorldModel", "ssn": "SSNModel"}),
    ],
)
def test_a_run_writes_its_models_curve_and_dialogues(tmp_path, capsys, agent, models):
    assert booking(agent, tmp_path) == 0
    printed = json.loads(capsys.readouterr().out)
    loaded = {name: AutoModel.from_pretrained(printed[name]) for name in models}
    assert {name: type(model).__name__ for name, model in loaded.items()} == models
    if "ssn" in models:
        assert loaded["ssn"].config.reasoning_hidden_size == 512
        assert len(AutoTokenizer.from_pretrained(printed["ssn"])) == loaded["ssn"].config.vocab_size
    curve = list(csv.DictReader((tmp_path / "curve.csv").read_text().splitlines()))
    assert [point["epoch"] for point in curve] == (["2", "4"] if models else ["0"])
    assert float(curve[-1]["success"]) == printed["success"]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "dialogues.txt").read_text().count("Goal: ") == 10
    assert booking(agent, tmp_path) == 2
    assert "already holds a finished run" in capsys.readouterr().err


@pytest.mark.parametrize("options", [[], ["--reference"], ["--learner", "ppo"]])
def test_a_stopped_run_resumes_to_the_same_result(tmp_path, monkeypatch, options):
    assert booking("d3q", tmp_path / "whole", *options) == 0
    train_epoch, epochs = Agent.train_epoch, []

    def stopping(agent):
        epochs.append(agent.epoch)
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return train_epoch(agent)

    monkeypatch.setattr(Agent, "train_epoch", stopping)
    assert [booking("d3q", tmp_path / "cut", *options) for _ in range(2)] == [130, 0]
    assert epochs == [0, 1, 2, 3, 2, 3]
    for name in ("curve.csv", "policy/model.safetensors", "discriminator/model.safetensors"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "cut" / name).read_bytes()


def test_a_policy_with_a_history_plays_the_environment_that_has_one(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("hf_ssn.booking.agent.PRETRAINING_ROUNDS", 1)
    assert booking("d3q-ssn", tmp_path, "--learner", "ppo") == 0
    policy = AutoModel.from_pretrained(json.loads(capsys.readouterr().out)["policy"])
    assert policy.config.format_version == 2
    assert policy.act(gymnasium.make("hf_ssn/MovieBooking-v0", history=True).reset(seed=0)[0]) in range(31)
    with pytest.raises(ValueError, match="history=True"):
        policy.act(gymnasium.make("hf_ssn/MovieBooking-v0").reset(seed=0)[0])


@pytest.mark.parametrize(
    ("version", "agent", "options"), [("v1", "dqn", []), ("v2", "d3q", ["--learner", "ppo", "--world-hidden-size", 8])]
)
def test_a_stored_stopped_run_ends_as_it_would_have(tmp_path, capsys, version, agent, options):
    stored = Path(__file__).parents[1] / "checkpoints" / version / "booking"
    shutil.unpack_archive(stored / "run.tar.xz", tmp_path, filter="data")
    assert booking(agent, tmp_path, *options) == 0
    found, unbroken = json.loads(capsys.readouterr().out), json.loads((stored / "unbroken.json").read_text())
    assert {name: found[name] for name in unbroken} == pytest.approx(unbroken, rel=1e-3)


def test_a_goal_that_no_row_matches_is_named(tmp_path, caplog):
    goals = [{"inform_slots": {"moviename": name}} for name in ("UP", "Up ")]
    (tmp_path / f"{ROWS}.json").write_text(json.dumps([{"moviename": "Up"}]))
    (tmp_path / f"{GOALS}.json").write_text(json.dumps(goals))
    assert booking("rule", tmp_path / "run", "--data", tmp_path) == 0
    assert "1 of the 2 goals match no row" in caplog.text
    assert "goal 1: {'moviename': 'Up '}" in caplog.text


def test_a_gate_that_admits_nothing_warns_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(gate, "coherence", lambda logits: torch.full((len(logits),), 0.9))
    assert booking("d3q", tmp_path / "interval") == booking("d3q", tmp_path / "best", "--gate", "best") == 0
    assert caplog.text.count("admits only 0.0%") == caplog.text.count("--gate best") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fixed-discriminator"], "Only d3q and d3q-ssn have a discriminator"),
        (["--learner", "ppo", "--reference"], "ppo learns in a world model"),
        (["--updates-as-for", 1], "must be at least planning_steps"),
        (["--exploration", 2], "exploration must be from 0 to 1"),
        (["--attempts", 0], "attempts must be above 0"),
        (["--planing-steps", 3], "Did you mean planning_steps?"),
        (["--data", "nowhere"], "nowhere: no such folder"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, capsys, options, message):
    assert booking("ddq", tmp_path / "run", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()

"""Two CPU processes on loopback, against each other and against one process with twice the batch."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

SCRIPT = Path(__file__).with_name("two_processes.py")
UNFITTED = [0.0, 1.0, 0.0, 0.0]
KINDS = ["generator", "ssn", "gan"]


def launch(launcher, *arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = {
        "python": [sys.executable],
        "torchrun": [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc-per-node",
            2,
            f"--master-port={port}",
            "--master-addr=127.0.0.1",
        ],
        "example": ["sh", Path(__file__).parents[2] / "examples/several_gpus.sh", 2],
    }
    command = list(map(str, [*words[launcher], *arguments]))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1", "PATH": path, "PORT": str(port)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def results(tmp_path_factory, corpus_file, tokenizer, make_generator, make_discriminator, make_ssn, make_scorer):
    folder = tmp_path_factory.mktemp("processes")
    torch.manual_seed(0)
    tokenizer.save_pretrained(folder)
    make_generator(dropout=0.0, condition_dropout=0.0).save_pretrained(folder / "generator")
    make_ssn(dropout=0.0, token_dropout=0.0).save_pretrained(folder / "ssn")
    make_discriminator().save_pretrained(folder / "discriminator")
    make_scorer(score_weights=UNFITTED).save_pretrained(folder / "scorer")
    launch("torchrun", SCRIPT, folder, corpus_file, 4)
    launch("python", SCRIPT, folder, corpus_file, 8)
    return [torch.load(folder / f"results-{name}.pt") for name in ("4-0", "4-1", "8-0")]


@pytest.mark.parametrize("kind", KINDS)
def test_ranks_keep_equal_weights_and_resume_exactly(results, kind):
    first, second, _ = (result[kind] for result in results)
    for weights in (second["weights"], *first["resumed"], *second["resumed"]):
        assert_close(weights, first["weights"], rtol=0, atol=0)


def test_ranks_sample_apart_and_share_the_baseline(results):
    first, second, alone = (result["gan"] for result in results)
    assert first["samples"] and not set(first["samples"]) & set(second["samples"])
    assert results[0]["ssn"]["next_draw"] != results[1]["ssn"]["next_draw"]
    # DDP would also make the ranks' buffers equal by copying the first's, but that would count half the tokens.
    tokens = first["weights"]["baseline.weights"].sum() / alone["weights"]["baseline.weights"].sum()
    assert tokens == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_two_processes_train_and_evaluate_like_one(results, kind):
    first, second, alone = (result[kind] for result in results)
    assert_close(first["weights"], alone["weights"])
    assert first["eval_loss"] == second["eval_loss"] == pytest.approx(alone["eval_loss"], rel=1e-5)


def test_ranks_fit_the_same_score(results):
    assert results[0]["score_weights"] == results[1]["score_weights"] != UNFITTED


def test_a_recipe_runs_under_accelerate_launch(corpus_file, tmp_path):
    options = [corpus_file, tmp_path, "--backbone", "gru", "--max-steps", 4, "--per-device-train-batch-size", 8]
    printed = json.loads(launch("example", *options))  # One object, since only the first process prints.
    config = json.loads((tmp_path / "generator/config.json").read_text())
    assert printed["validation"] == config["provenance"]["results"]
    assert printed["validation"]["perplexity"] < 0.8 * config["vocab_size"]
    assert (tmp_path / "training/acts/adversarial/checkpoint-4/rng_state_1.pth").exists()
    assert (tmp_path / "discriminator/model.safetensors").exists()

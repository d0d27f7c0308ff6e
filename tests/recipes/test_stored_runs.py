"""Runs that a release left half trained go on from their checkpoints."""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file

from hf_ssn.cli.main import main
from hf_ssn.training.base import DialogueTrainer

STORED = Path(__file__).parents[1] / "checkpoints/v1/runs"
RUNS = json.loads((STORED / "runs.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_a_stopped_run_of_format_1_resumes_to_the_weights_of_an_unbroken_one(tmp_path, monkeypatch, name):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "runs"))
    run, steps, training_step = RUNS[name], [], DialogueTrainer.training_step

    def counted(self, *args, **kwargs):
        steps.append((Path(self.args.output_dir).name, self.state.global_step))
        return training_step(self, *args, **kwargs)

    monkeypatch.setattr(DialogueTrainer, "training_step", counted)
    assert main([*run["command"].split(), "--output-dir", name]) == 0
    assert steps[:2] == [(run["stopped_in"], 2), (run["stopped_in"], 3)]
    [trained] = Path(name).glob(f"training/*/{run['stopped_in']}/model")
    for folder, expected in run["absolute_weight_sums"].items():
        weights = load_file(trained / folder / "model.safetensors").values()
        assert sum(tensor.double().abs().sum().item() for tensor in weights) == pytest.approx(expected, abs=1e-3)

"""Runs that a release left half trained go on from their checkpoints."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from hf_ssn.cli.main import main
from hf_ssn.training.base import DialogueTrainer

STORED = Path(__file__).parents[1] / "checkpoints"
RUNS = {
    (version, name): run
    for version in ("v1", "v2")
    for name, run in json.loads((STORED / version / "runs/runs.json").read_text()).items()
}
RETIRED = ("v2", "adaptation")


@pytest.fixture
def resume(tmp_path, monkeypatch):
    """Repeat a stored run's command, after `edit` has had its data file. Returns each step's stage and number."""
    monkeypatch.setattr("hf_ssn.evaluation.generators.CAUSAL_REPLIES", 4)
    steps, training_step = [], DialogueTrainer.training_step

    def counted(self, *args, **kwargs):
        steps.append((Path(self.args.output_dir).name, self.state.global_step))
        return training_step(self, *args, **kwargs)

    def resume(version, name, edit=lambda path: None):
        if version == "v1":
            shutil.copytree(STORED / "v1/runs", tmp_path / "runs")
        else:
            shutil.unpack_archive(STORED / version / "runs/runs.tar.xz", tmp_path / "runs", filter="data")
        monkeypatch.chdir(tmp_path / "runs")
        edit(Path("chats.jsonl"))
        assert main([*RUNS[version, name]["command"].split(), "--output-dir", name]) == 0
        return steps

    monkeypatch.setattr(DialogueTrainer, "training_step", counted)
    return resume


@pytest.mark.parametrize(("version", "name"), [run for run in RUNS if run != RETIRED])
def test_a_stopped_run_resumes_to_the_weights_of_an_unbroken_one(resume, version, name):
    run = RUNS[version, name]
    tolerance = (
        0.03 if name.startswith("chat") else 1e-3
    )  # Their replies are noise, which the language rule now judges.
    assert resume(version, name)[:2] == [(run["stopped_in"], 2), (run["stopped_in"], 3)]
    [trained] = Path(name).glob(f"training/*/{run['stopped_in']}/model")
    for folder, expected in run["absolute_weight_sums"].items():
        weights = load_file(trained / folder / "model.safetensors").values()
        assert sum(tensor.double().abs().sum().item() for tensor in weights) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    "stored", [("v1", "likelihood"), ("v1", "adversarial"), ("v1", "coherence"), ("v2", "causal-likelihood")]
)
def test_a_stopped_run_whose_data_now_reads_differently_goes_on_and_says_so(resume, caplog, stored):
    def edit(path):  # The stored digest is now of text that the readers no longer give.
        path.write_text(path.read_text().replace('"content":"What size', '"content":"<think>Hm.</think>Which size'))

    assert resume(*stored, edit)[0] == (RUNS[stored]["stopped_in"], 2)
    assert "now reads differently" in caplog.text


def test_a_stopped_run_of_a_retired_recipe_ends_with_its_last_checkpoint(resume, caplog):
    assert resume(*RETIRED) == []
    assert "its last checkpoint becomes its finished model" in caplog.text
    folders = "adaptation/ssn", "adaptation/training/coherence/joint/checkpoint-2"
    torch.testing.assert_close(*(load_file(Path(own, "model.safetensors")) for own in folders), atol=0, rtol=0)
    assert main(["score", "adaptation/ssn", "chats.jsonl"]) == 0

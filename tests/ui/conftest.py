import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from hf_ssn.ui.server import build, serving

STORED = Path(__file__).parents[1] / "checkpoints/v1"
LOG = [{"step": 1, "epoch": 0.5, "loss": 2.0, "samples": []}, {"step": 2, "loss": 1.0}, {"step": 2, "train_runtime": 1}]


@pytest.fixture
def run(tmp_path, write):
    for name in ("generator", "discriminator", "ssn"):
        shutil.copytree(STORED / name, tmp_path / "run" / name)
    write("run/training/acts/likelihood/trainer_state.json", json.dumps({"log_history": LOG}))
    write("run/curve.csv", "epoch,success\n10,0.5\n20,nan\n")
    return tmp_path / "run"


@pytest.fixture
def serve(tmp_path):
    """The address of a folder's playground."""
    (uploads := tmp_path / "uploads").mkdir()
    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(serving(build(folder, uploads), 0))

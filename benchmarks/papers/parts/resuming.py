"""Training and measuring that a repeated command does not do again."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from datasets import DatasetDict

from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.recipes import launch


def folder_name(title: str) -> str:
    return re.sub(r"[^\w.]+", "-", title.lower())


def train(recipe: str, data: DatasetDict, folder: Path, size: str, changes: dict[str, Any]) -> Path:
    """Train a recipe, or what is left of it, and return the folder of its stages."""
    run, prepared = launch.prepare(recipe, lambda: data, folder, size, changes, overwrite=False)
    if not run.done:
        launch.train(run, prepared)
    return run.folder


def adversarial_summary(stages: Path) -> dict[str, Any]:
    """The last entry of that stage's log. Its time is that of the whole stage only if it saved no checkpoints."""
    return json.loads((stages / "adversarial/trainer_state.json").read_text())["log_history"][-1]


def measured(path: Path, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        found = measure()
        with whole_or_nothing(path) as file:
            file.write_text(json.dumps(found))
    return json.loads(path.read_text())

"""What a folder has to show: its models and its training curves."""

import csv
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.replying import GENERATORS
from hf_ssn.modeling.reranking import Reranker
from hf_ssn.training.checkpoints import last_checkpoint

ROLES = {"generator": GENERATORS, "discriminator": (TokenDiscriminator,), "ssn": (SSNModel,)}
NOT_CURVES = ("step", "epoch")

Curves = dict[str, list[tuple[float, float]]]


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: this is not valid JSON: {error}.") from None


def find_models(folder: Path) -> dict[str, Reranker]:
    """By role, the model in the folder or else the first within it."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    inner = sorted(folder.glob("*/config.json"), key=lambda path: (path.parent.name not in ROLES, path))
    models: dict[str, Reranker] = {}
    for path in (*folder.glob("config.json"), *inner):
        model_type = _json(path).get("model_type")
        for role, kinds in ROLES.items():
            if role not in models and any(kind.config_class.model_type == model_type for kind in kinds):
                models[role] = on_best_device(*load_model(path.parent, *kinds))
    return models


def find_curves(folder: Path) -> Curves:
    """Every logged metric by step, or for a booking run by epoch. A stage that has not ended shows its checkpoint's."""
    curves: Curves = defaultdict(list)
    for stage in (folder, *sorted(folder.glob("training/*/*/"))):
        logged = stage if (stage / "trainer_state.json").exists() else last_checkpoint(stage)
        prefix = "" if stage == folder else f"{stage.parent.name}, {stage.name}: "
        for entry in _json(Path(logged, "trainer_state.json"))["log_history"] if logged else ():
            for name, value in entry.items():
                if isinstance(value, int | float) and name not in NOT_CURVES and "train_runtime" not in entry:
                    curves[prefix + name].append((entry["step"], value))
    for path in folder.glob("curve.csv"):
        for point in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
            for name in (name for name, value in point.items() if value and name not in NOT_CURVES):
                curves[f"booking: {name}"].append((float(point["epoch"]), float(point[name])))
    return dict(curves)

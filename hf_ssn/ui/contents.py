"""What a folder has to show: its models and its training curves."""

import csv
import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator
from hf_ssn.modeling.scorer import ScoringModel
from hf_ssn.scoring.scorer import CoherenceScorer
from hf_ssn.training.saving.checkpoints import last_checkpoint

USUAL_FOLDERS = ("generator", "discriminator", "ssn")
NOT_CURVES = ("step", "epoch")


class Curve(NamedTuple):
    """`unit` is what the points' first numbers count: "step" or "epoch"."""

    stage: str
    metric: str
    unit: str


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: this is not valid JSON: {error}.") from None


@dataclass
class Models:
    """The generator and the discriminator come with their tokenizers."""

    generator: tuple[PreTrainedModel, PreTrainedTokenizerBase] | None = None
    discriminator: tuple[PreTrainedModel, PreTrainedTokenizerBase] | None = None
    scorer: CoherenceScorer | None = None


def _model_types(base: type[PreTrainedModel]) -> set[str]:
    """Those of this class and of all that derive from it."""
    own = {base.config_class.model_type} if base.config_class else set()
    return own.union(*map(_model_types, base.__subclasses__()))


def find_models(folder: Path) -> Models:
    """Of each kind, the model in the folder or else the first within it."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    inner = sorted(folder.glob("*/config.json"), key=lambda path: (path.parent.name not in USUAL_FOLDERS, path))
    configs = {path.parent: _json(path) for path in (*folder.glob("config.json"), *inner)}

    def is_of(kind: type[PreTrainedModel], config: dict[str, Any]) -> bool:
        return config.get("model_type") in _model_types(kind) or (kind is Generator and "hf_ssn_format" in config)

    def first(kind: type[PreTrainedModel]) -> Path | None:
        return next((path for path, config in configs.items() if is_of(kind, config)), None)

    generator, discriminator, scorer = map(first, (Generator, TokenDiscriminator, ScoringModel))
    return Models(
        on_best_device(*load_model(generator)) if generator else None,
        on_best_device(*load_model(discriminator)) if discriminator else None,
        CoherenceScorer(scorer) if scorer else None,
    )


def find_curves(folder: Path) -> dict[Curve, list[tuple[float, float]]]:
    """Every logged metric by step, or for a booking run by epoch. A stage that has not ended shows its checkpoint's."""
    curves = defaultdict(list)
    for stage in (folder, *sorted(folder.glob("training/*/*/"))):
        logged = stage if (stage / "trainer_state.json").exists() else last_checkpoint(stage)
        title = "training" if stage == folder else f"{stage.parent.name}, {stage.name}"
        for entry in _json(Path(logged, "trainer_state.json"))["log_history"] if logged else ():
            for name, value in entry.items():
                if isinstance(value, int | float) and name not in NOT_CURVES and "train_runtime" not in entry:
                    curves[Curve(title, name, "step")].append((entry["step"], value))
    for path in folder.glob("curve.csv"):
        for point in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()):
            for name in (name for name, value in point.items() if value and name not in NOT_CURVES):
                curves[Curve("booking", name, "epoch")].append((float(point["epoch"]), float(point[name])))
    return {curve: finite for curve, own in curves.items() if (finite := [p for p in own if math.isfinite(p[1])])}

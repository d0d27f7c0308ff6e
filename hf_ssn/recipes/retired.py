"""Recipes that no longer train. Repeating the command of a stopped run makes its last checkpoint the finished model."""

import logging
from pathlib import Path

from datasets import DatasetDict
from transformers import TrainingArguments

from hf_ssn.modeling.loading import load_model
from hf_ssn.recipes.holding_out import RatedSettings
from hf_ssn.recipes.run import Run
from hf_ssn.recipes.settings import Recipe
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.saving.checkpoints import last_checkpoint

logger = logging.getLogger(__name__)


def _finish_adaptation(run: Run, data: DatasetDict) -> dict[str, Path]:
    run.open(["ssn"])
    stage = run.folder / "joint"
    logger.warning(
        "This run adapts the ready scorer of 0.2.0, which is no longer trained, so its last checkpoint becomes its "
        "finished model. To adapt today's scorer, choose another --output-dir."
    )
    last = stage / "model" if (stage / "model").exists() else str(last_checkpoint(stage))
    return {"ssn": run.chosen("joint", lambda: load_model(last))}


ENCODER_ADAPTATION = Recipe(
    name="coherence",
    sections={"data": RatedSettings, "joint": TrainingArguments},
    train=_finish_adaptation,
    outputs=lambda settings: ["ssn"],
    trainers={"joint": DialogueTrainer},
    mixed_precision=True,
    form="adaptation",
    is_retired=True,
)

"""The `coherence` recipe when it names an encoder: an SSN on that learns order and reply matching from the start."""

import logging
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from datasets import Dataset, DatasetDict
from transformers import TrainingArguments

from hf_ssn.data_scripts.schema import column
from hf_ssn.data_scripts.splits import text_key
from hf_ssn.modeling.errors import InputError, check_shares
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.modeling.modeling_matcher import MatchingSSN, MatchingSSNConfig
from hf_ssn.recipes.holding_out import RatedSettings, training_and_held_out
from hf_ssn.recipes.run import Run
from hf_ssn.recipes.settings import EncoderSettings, Recipe
from hf_ssn.training.coherence_trainer import CoherenceTrainer

logger = logging.getLogger(__name__)

MIN_REPLIES = {"training": 500, "held-out": 50}


@dataclass
class SampleSettings(RatedSettings):
    """These are `CoherenceTrainer`'s."""

    samples: int = 2
    damaged_share: float = 0.15
    keyword_share: float = 0.6

    def __post_init__(self) -> None:
        check_shares(self, "damaged_share", "keyword_share")


def _check_enough(dialogues: Dataset, kind: str) -> None:
    distinct: set[bytes] = set()
    for texts in column(dialogues, "utterances"):
        distinct.update(map(text_key, pairwise(texts)))
        if len(distinct) >= MIN_REPLIES[kind]:
            return
    raise InputError(
        f"Too little data to learn from: the {kind} dialogues have {len(distinct)} different replies, and a score that "
        f"can be trusted takes at least {MIN_REPLIES[kind]}. Add dialogues, or use a scorer trained on another corpus."
    )


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    options, name = vars(SampleSettings(**run.settings["data"])), EncoderSettings(**run.settings["start"]).encoder
    logger.info("A setting such as --encoder or --dropout asks for a new scorer, so the ready one is not adapted.")
    training, held_out = training_and_held_out(data, RatedSettings(options.pop("without_rated")))
    _check_enough(training, "training")
    _check_enough(held_out, "held-out")

    def joint() -> CoherenceTrainer:
        backbone, tokenizer = load_encoder(name)
        model = MatchingSSN.from_encoder(backbone, **run.settings["ssn"])
        model, tokenizer = run.resumed("joint", MatchingSSN, backbone) or (model, tokenizer)
        splits = {"train_dataset": training, "eval_dataset": held_out}
        return CoherenceTrainer(model, run.arguments("joint"), processing_class=tokenizer, **splits, **options)

    run.open(["ssn"])
    return {"ssn": run.stage("joint", joint)}


COHERENCE = Recipe(
    name="coherence",
    sections={"start": EncoderSettings, "ssn": MatchingSSNConfig, "data": SampleSettings, "joint": TrainingArguments},
    train=train,
    outputs=lambda settings: ["ssn"],
    trainers={"joint": CoherenceTrainer},
    mixed_precision=True,
)

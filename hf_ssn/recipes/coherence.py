"""The `coherence` recipe: an SSN on a pretrained encoder learns order and reply matching from unlabelled chats."""

import logging
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from datasets import Dataset, DatasetDict
from transformers import TrainingArguments

from hf_ssn.data_scripts.corpora.ratings import read_ratings, without_rated
from hf_ssn.data_scripts.io.columns import columns_are_fixed
from hf_ssn.data_scripts.schema import column
from hf_ssn.data_scripts.splits import assign_split, split_key, text_key, without_copies
from hf_ssn.modeling.errors import InputError, check_shares
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.modeling.modeling_matcher import MatchingSSN, MatchingSSNConfig
from hf_ssn.recipes.run import Run
from hf_ssn.recipes.settings import EncoderSettings, Recipe
from hf_ssn.training.coherence_trainer import CoherenceTrainer

logger = logging.getLogger(__name__)

MIN_REPLIES = {"training": 500, "held-out": 50}
HOLD_OUT_SEED = -1


@dataclass
class SampleSettings:
    """`without_rated` are files of ratings whose contexts must not be trained on. `CoherenceTrainer` has the rest."""

    without_rated: str | list[str] = field(default_factory=list)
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


def _splits(data: DatasetDict, files: list[str]) -> tuple[Dataset, Dataset]:
    """The training dialogues, and the held-out ones to which the score is fitted."""
    training, held_out = data["train"], data["validation"]
    if not len(held_out):
        aside = [assign_split(key, HOLD_OUT_SEED) != "train" for key in map(split_key, training)]
        training, held_out = (
            training.select([row for row, out in enumerate(aside) if out == side]) for side in (False, True)
        )
    held_out = without_copies(held_out, training)
    with columns_are_fixed():
        rated = [item for path in files for item in read_ratings(path)]
    if rated:
        before = len(training) + len(held_out)
        training, held_out = without_rated(training, rated), without_rated(held_out, rated)
        logger.info(f"Left out {before - len(training) - len(held_out):,} dialogues that hold a rated context.")
    _check_enough(training, "training")
    _check_enough(held_out, "held-out")
    return training, held_out


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    options, name = vars(SampleSettings(**run.settings["data"])), EncoderSettings(**run.settings["start"]).encoder
    files = options.pop("without_rated")
    training, held_out = _splits(data, [files] if isinstance(files, str) else files)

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

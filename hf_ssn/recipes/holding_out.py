"""The dialogues that a scorer is trained on, and those that are held out to fit it to or to check it on."""

import logging
from dataclasses import dataclass, field

from datasets import Dataset, DatasetDict, concatenate_datasets

from hf_ssn.data_scripts.corpora.ratings import read_ratings, without_rated
from hf_ssn.data_scripts.io.columns import columns_are_fixed
from hf_ssn.data_scripts.splits import assign_split, split_key, without_copies

logger = logging.getLogger(__name__)

HOLD_OUT_SEEDS = range(-1, -11, -1)


@dataclass
class RatedSettings:
    """`without_rated` are files of ratings whose contexts must not be trained on."""

    without_rated: str | list[str] = field(default_factory=list)


def training_and_held_out(data: DatasetDict, settings: RatedSettings, fewest: int = 1) -> tuple[Dataset, Dataset]:
    """While the validation split has under `fewest` dialogues, about a tenth of the training split joins it."""
    training, held_out = data["train"], data["validation"]
    for seed in HOLD_OUT_SEEDS:
        if len(held_out) >= fewest or not len(training):
            break
        aside = [assign_split(key, seed) != "train" for key in map(split_key, training)]
        training, more = (
            training.select([row for row, out in enumerate(aside) if out == side]) for side in (False, True)
        )
        held_out = concatenate_datasets([held_out, more]) if len(held_out) else more
    held_out = without_copies(held_out, training)
    files = settings.without_rated
    with columns_are_fixed():
        rated = [item for path in ([files] if isinstance(files, str) else files) for item in read_ratings(path)]
    if rated:
        before = len(training) + len(held_out)
        training, held_out = without_rated(training, rated), without_rated(held_out, rated)
        logger.info(f"Left out {before - len(training) - len(held_out):,} dialogues that hold a rated context.")
    return training, held_out

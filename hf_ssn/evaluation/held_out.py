"""Splitting data as it was split for a model's training, since another way puts training dialogues in the test."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from datasets import DatasetDict
from transformers import PreTrainedConfig

from hf_ssn.data_scripts.io.columns import Found
from hf_ssn.data_scripts.loading import load_dialogues
from hf_ssn.modeling.errors import InputError

SPLIT_COLUMNS_OF_FORMAT_1: Found = {"group": []}


def load_as_trained(
    source: str,
    configs: Sequence[PreTrainedConfig],
    columns: Found | None = None,
    split_seed: int | None = None,
    format: str | None = None,
) -> DatasetDict:
    """`load_dialogues`, with the seed and the `split` and `group` columns of the models' training, unless given."""
    records = [config.provenance for config in configs]
    seed, *other_seeds = {record.get("split_seed", 0) if split_seed is None else split_seed for record in records}
    if other_seeds:
        raise InputError("The models were trained on different splits. Choose one with --split-seed.")
    load = partial(load_dialogues, source, split_seed=seed, format=format)
    choices = [record.get("split_columns", SPLIT_COLUMNS_OF_FORMAT_1) | (columns or {}) for record in records]
    loaded = []
    for place, named in enumerate(choices):
        if named not in choices[:place]:
            with suppress(InputError):  # Other data than the training's need not have its columns.
                loaded.append(load(columns=named))
    if len({tuple(data["train"]["id"]) for data in loaded}) > 1:
        raise InputError("The models were trained on different splits. Choose one with --columns group=NAME.")
    return loaded[0] if loaded else load(columns=columns)

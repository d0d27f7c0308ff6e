"""Splitting by dialogue, and keeping copies of training dialogues out of evaluation."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import PurePosixPath
from typing import Any

import regex
from datasets import Dataset

from hf_ssn.data_scripts.schema import SPLITS, column, label
from hf_ssn.modeling.errors import InputError

NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}\p{So}]+")  # Vowel signs and emoji count as letters.
ASCII_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
SPLIT_NAMES = {
    **{split: split for split in SPLITS},
    **dict.fromkeys(["valid", "val", "dev", "eval"], "validation"),
    "training": "train",
    "testing": "test",
}


def text_key(utterances: Sequence[str]) -> bytes:
    """Equal for dialogues that differ only in letter case, spacing and punctuation."""
    if (text := "".join(utterances)).isascii():  # The same result, many times sooner.
        return hashlib.sha256(text.encode().lower().translate(None, ASCII_MARKS)).digest()
    text = unicodedata.normalize("NFC", text).casefold()
    return hashlib.sha256(NOT_A_LETTER.sub("", text).encode()).digest()


def split_key(dialogue: Mapping[str, Any]) -> bytes:
    """Equal for dialogues that must stay in one split: those of one group, or without one, copies."""
    return group.casefold().encode() if (group := dialogue.get("group")) else text_key(dialogue["utterances"])


def assign_split(key: bytes, seed: int) -> str:
    """90% train, 5% validation, 5% test. The key and the seed alone decide, so a split lasts as a file grows."""
    draw = int.from_bytes(hashlib.sha256(key + str(seed).encode()).digest())
    return {0: "test", 1: "validation"}.get(draw % 20, "train")


def stated_split(value: Any) -> str | None:
    """The split that a row's cell names, or None if the cell is empty."""
    name = label(value, "A split")
    if name and name.lower() not in SPLIT_NAMES:
        raise InputError(
            f"A split must be one of {', '.join(SPLITS)}, not {name[:50]!r}. To ignore it, pass --columns split="
        )
    return SPLIT_NAMES.get(name.lower())


def split_in_name(path: str | PurePosixPath) -> str | None:
    """The split that a name such as `dev.csv`, `chats_train.jsonl` or `test/0001.parquet` tells."""
    words = re.findall("[a-z]+", str(path).lower())
    return next((SPLIT_NAMES[word] for word in reversed(words) if word in SPLIT_NAMES), None)


def _beside_split(name: str) -> frozenset[str]:
    """The other words of the file's or folder's name that tells a split."""
    step = next(step for step in reversed(name.lower().split("/")) if split_in_name(step))
    return frozenset(re.findall("[a-z]+", step)).difference(SPLIT_NAMES, ["of"])


def splits_by_name(names: Sequence[str]) -> dict[str, str]:
    """The split of each file or sheet that is named after one. The names have no endings.

    One name alone does not count: a lone `train.jsonl` is all the data that there is, and needs splitting. Nor do
    `dev_team` and `beta_test` among files of which none is for training. Nor do `staff_training` and `beta_test`, which
    have nothing else in common.
    """
    splits = {name: split for name in names if (split := split_in_name(name))}
    found, all_named = set(splits.values()), splits.keys() == set(names)
    rests = {(split, _beside_split(name)) for name, split in splits.items()}
    alike = any(one[0] != two[0] and (one[1] <= two[1] or two[1] <= one[1]) for one, two in combinations(rests, 2))
    plainly = all_named and any("train" in re.findall("[a-z]+", name.lower()) for name in names)
    return splits if len(found) > 1 and (plainly or (alike and (all_named or "train" in found))) else {}


def text_keys(dialogues: Dataset) -> list[bytes]:
    return list(map(text_key, column(dialogues, "utterances")))


def without_copies(dialogues: Dataset, training: Dataset) -> Dataset:
    """The dialogues that have no copy in `training`."""
    seen = set(text_keys(training))
    return dialogues.select([row for row, key in enumerate(text_keys(dialogues)) if key not in seen])

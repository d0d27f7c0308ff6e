"""Splitting by dialogue, and keeping copies of training dialogues out of evaluation."""

import hashlib
import re
from collections.abc import Sequence

from datasets import Dataset

from hf_ssn.data_scripts.schema import column

NOT_A_LETTER = re.compile(r"[\W_]+")


def text_key(utterances: Sequence[str]) -> bytes:
    """Equal for dialogues that differ only in letter case, spacing and punctuation."""
    letters = NOT_A_LETTER.sub("", "".join(utterances).casefold())
    return hashlib.sha256(letters.encode()).digest()


def assign_split(utterances: Sequence[str]) -> str:
    """90% train, 5% validation, 5% test. The text alone decides, so copies stay together as a file grows."""
    return {0: "test", 1: "validation"}.get(int.from_bytes(text_key(utterances)) % 20, "train")


def without_copies(dialogues: Dataset, training: Dataset) -> Dataset:
    """The dialogues that have no copy in `training`."""
    seen = set(map(text_key, column(training, "utterances")))
    keys = map(text_key, column(dialogues, "utterances"))
    return dialogues.select([row for row, key in enumerate(keys) if key not in seen])

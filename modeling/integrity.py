"""Damage to weights that safetensors does not notice, as it has no checksum."""

import json
import re
from collections.abc import Collection
from os import PathLike
from pathlib import Path

import numpy as np
from torch import nn
from transformers.utils import SAFE_WEIGHTS_NAME, cached_file

from .errors import InputError

FEWEST_ZERO_BYTES = 32
MOST_ZERO_TENSORS = 2
"""The weight and the bias of a last layer that starts at zero."""
VOCABULARY = re.compile("embed|wte|lm_head")
"""The names of matrices that may end in spare rows of zeros."""


def check_ending(path: Path, buffers: Collection[str] = ()) -> None:
    """Refuse a file that ends in zeros where no layer does, as a copy or a download that was broken off leaves it.

    Args:
        buffers: The tensors that are not learned, and may well be zeros.
    """
    content = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:start].tobytes())
    learned = header.keys() - {"__metadata__", *buffers}
    for zero_tensors, name in enumerate(sorted(learned, key=lambda name: header[name]["data_offsets"], reverse=True)):
        (first, last), shape = header[name]["data_offsets"], header[name]["shape"]
        filled = content[start + first : start + last][::-1] != 0
        zeros = int(filled.argmax()) if filled.any() else 0
        is_spare_rows = zeros and VOCABULARY.search(name) and zeros % ((last - first) // shape[0]) == 0
        if zero_tensors > MOST_ZERO_TENSORS or (zeros >= FEWEST_ZERO_BYTES and not is_spare_rows):
            raise InputError(f"{path}: the file of weights is damaged: its end is all zeros. Copy or fetch it again.")
        if filled.any():
            return


def check_weights(model: nn.Module, source: str | PathLike[str] | None, revision: str | None = None) -> None:
    """Check a model that has just been loaded from a folder or from the Hub."""
    files = list(Path(source).glob("*.safetensors")) if source else []
    if source and not Path(source).is_dir():
        quiet = {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}
        found = cached_file(source, SAFE_WEIGHTS_NAME, revision=revision, local_files_only=True, **quiet)
        files = [Path(found)] if found else []
    for path in files:
        check_ending(path, dict(model.named_buffers()))
    for name, weight in model.named_parameters():
        if not weight.is_meta and not weight.isfinite().all():
            raise InputError(f"{source or 'The model'}: the weights are damaged: some of {name} are not numbers.")

"""Embeddings from a user's file of word vectors, in the text form of GloVe, word2vec and fastText."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.io.files import File, files_in
from hf_ssn.modeling.errors import InputError

logger = logging.getLogger(__name__)

BYTE_LEVEL_SPACE = "Ġ"


def _entries(file: File) -> Iterator[tuple[int, str]]:
    """The numbered lines, without the one at the top in which word2vec gives its counts."""
    lines = file.filled_lines()
    return ((n, line) for n, line in lines if n > 1 or not line.replace(" ", "", 1).isdecimal())


def _width(file: File) -> int:
    return len(next(_entries(file), (0, "none"))[1].split()) - 1


def vector_file(path: str, width: int) -> File:
    """The file at `path`, or the one within that archive whose vectors have this width."""
    if not Path(path).expanduser().is_file():
        raise InputError(f"{path}: no such file of word vectors.")
    widths = {_width(file): file for file in files_in(Path(path).expanduser())}
    if width not in widths:
        found = " or ".join(map(str, sorted(widths)))
        raise InputError(f"{path}: its vectors are {found} wide, and the embeddings {width}. Pass --embedding-size.")
    return widths[width]


def _words(tokenizer: PreTrainedTokenizerBase) -> dict[int, str]:
    """The tokens that may be whole words. Of byte-level tokens, those that continue a word are not."""
    vocabulary = tokenizer.get_vocab()
    whole = (n for token, n in vocabulary.items() if tokenizer.unk_token or token.startswith(BYTE_LEVEL_SPACE))
    return {n: tokenizer.decode([n]).strip() for n in set(whole).difference(tokenizer.all_special_ids)}


def _vector(file: File, number: int, values: list[str]) -> Tensor:
    try:
        vector = torch.from_numpy(np.array(values, dtype=np.float32))
    except ValueError:
        vector = torch.tensor(torch.nan)
    if not vector.isfinite().all():
        raise InputError(f"{file.line(number)}: expected a word and then {len(values)} numbers.")
    return vector


@torch.no_grad()
def copy_vectors(path: str, tokenizer: PreTrainedTokenizerBase, embeddings: nn.Embedding) -> None:
    """Give each token its vector, or failing that its lowercase form's. Other tokens keep their embeddings."""
    width, words = embeddings.embedding_dim, _words(tokenizer)
    file, tokens_of = vector_file(path, width), defaultdict(set)
    for token, word in words.items():
        tokens_of[word].add(token)
        tokens_of[word.lower()].add(token)
    found: set[int] = set()
    for number, line in _entries(file):
        word, *values = line.rsplit(None, width)  # A few of GloVe's words hold spaces.
        if len(values) != width:
            raise InputError(f"{file.line(number)}: expected a word and then {width} numbers.")
        for token in tokens_of.get(word, ()):
            if words[token] == word or token not in found:
                embeddings.weight[token] = _vector(file, number, values)
                found.add(token)
    if not found:
        raise InputError(f"{file.name}: it has none of the training text's words.")
    logger.info(f"{len(found):,} of {len(tokenizer):,} embeddings start from {file.name}.")

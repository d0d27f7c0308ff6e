"""A corpus's tokens, so that an epoch does not tokenize it again."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.encoding import Tokens, tokenize

TEXTS_PER_CALL = 4096


class TokenStore:
    """The first `limit` ids of each text, in one array. Those of text n lie between `offsets[n]` and the next."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], limit: int) -> None:
        ids, sizes, texts = [np.zeros(0, np.int32)], [np.zeros(1, np.int32)], iter(texts)
        while batch := list(islice(texts, TEXTS_PER_CALL)):
            tokens = tokenize(tokenizer, batch, limit)
            ids.append(np.fromiter(chain.from_iterable(tokens[text] for text in batch), np.int32))
            sizes.append(np.fromiter((len(tokens[text]) for text in batch), np.int32))
        self.ids, self.offsets, self.limit = np.concatenate(ids), np.concatenate(sizes).cumsum(dtype=np.int64), limit

    def known(self, first: int, texts: Sequence[str]) -> Tokens:
        """Of consecutive texts from number `first` on, the ids of those that were not cut."""
        edges = self.offsets[first : first + len(texts) + 1].tolist()
        spans = zip(texts, edges, edges[1:], strict=False)
        return {text: self.ids[start:end].tolist() for text, start, end in spans if end - start < self.limit}

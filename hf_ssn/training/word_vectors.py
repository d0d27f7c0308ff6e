"""Word vectors from the training text itself or from another model, as a start for an embedding table."""

from collections.abc import Iterable
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from hf_ssn.training.token_store import TokenStore

WINDOW = 5
MAX_TEXTS = 100_000
MAX_TOKENS = 128
NEIGHBOUR_SMOOTHING = 0.75
DEVIATION = 0.4


def positive_pmi(ids: Tensor, vocab_size: int) -> Tensor:
    """How much more often than by chance each two tokens of a stream are near each other: sparse, [vocab, vocab]."""
    counts = torch.zeros(vocab_size, vocab_size, layout=torch.sparse_coo)
    for distance in range(1, WINDOW + 1):
        pairs = torch.stack([ids[:-distance], ids[distance:]])
        weights = torch.full((pairs.shape[1],), 1 / distance)
        counts = (counts + torch.sparse_coo_tensor(pairs, weights, counts.shape, check_invariants=True)).coalesce()
    counts = (counts + counts.t()).coalesce()

    rows, columns = counts.indices()
    totals = torch.zeros(vocab_size).index_add(0, rows, counts.values())
    neighbours = totals**NEIGHBOUR_SMOOTHING  # Or the rarest neighbours would dominate.
    pmi = (counts.values() * neighbours.sum() / totals[rows] / neighbours[columns]).clamp(min=1).log()
    return torch.sparse_coo_tensor(counts.indices(), pmi, counts.shape, check_invariants=True)


def word_vectors(tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], size: int) -> Tensor:
    """[vocabulary, size] vectors of one length: the leading singular vectors of the texts' positive PMI."""
    ids = TokenStore(tokenizer, islice(texts, MAX_TEXTS), MAX_TOKENS).ids
    pmi = positive_pmi(torch.from_numpy(ids).long(), len(tokenizer))
    left, singular, _ = torch.svd_lowrank(pmi, q=min(size + 16, len(tokenizer)), niter=4)
    vectors = (left * singular.sqrt())[:, :size]
    vectors = F.pad(vectors - vectors.mean(dim=0), (0, size - vectors.shape[1]))
    return F.normalize(vectors, dim=1) * size**0.5 * DEVIATION


def principal_components(vectors: Tensor, size: int) -> Tensor:
    """Another model's [vocabulary, any width] embeddings as [vocabulary, size]."""
    centred = vectors - vectors.mean(dim=0)
    reduced = centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:size].T
    return F.pad(reduced / reduced.std() * DEVIATION, (0, size - reduced.shape[1]))

"""A judge of dialogue acts that shares nothing with the reward model."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_ssn.metrics.distinct import words

MIN_TEXTS = 2
L2_PENALTY = 1.0
MAX_ITERATIONS = 100


def _terms(text: str) -> list[str]:
    tokens = words(text)
    return list(dict.fromkeys([*tokens, *map(" ".join, pairwise(["<start>", *tokens, "<end>"]))]))


class ActJudge:
    """Logistic regression on TF-IDF words and word pairs, fitted to people's utterances. It sees no context.

    The loss is convex and starts from zero, so the same data always gives the same judge. A `balanced` one weighs
    every act alike, where a plain one leans to the common acts.
    """

    def __init__(self, texts: Sequence[str], acts: Sequence[str], balanced: bool = False) -> None:
        self.acts = sorted(set(acts))
        counts = Counter(chain.from_iterable(map(_terms, texts)))
        self.columns = {term: n for n, term in enumerate(term for term in counts if counts[term] >= MIN_TEXTS)}
        self.idf = 1 + torch.log((1 + len(texts)) / (1 + torch.tensor([counts[term] for term in self.columns])))
        self.weight = torch.zeros(len(self.columns), len(self.acts), requires_grad=True)
        self.bias = torch.zeros(len(self.acts), requires_grad=True)

        features, labels = self._features(texts), torch.tensor([self.acts.index(act) for act in acts])
        weights = len(labels) / len(self.acts) / labels.bincount() if balanced else None
        optimizer = torch.optim.LBFGS(
            [self.weight, self.bias], max_iter=MAX_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            penalty = L2_PENALTY / 2 * self.weight.square().sum()
            value = (F.cross_entropy(self._logits(*features), labels, weights, reduction="sum") + penalty) / len(labels)
            value.backward()
            return value

        optimizer.step(loss)

    def _features(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, Tensor]:
        """Every text's term columns in one row, where each text starts, and the terms' unit-length weights."""
        rows = [[self.columns[term] for term in _terms(text) if term in self.columns] for text in texts]
        columns = torch.tensor(list(chain.from_iterable(rows)), dtype=torch.long)
        offsets = torch.tensor([0, *accumulate(map(len, rows))])
        norms = F.embedding_bag(columns, self.idf.square()[:, None], offsets[:-1], mode="sum")[:, 0].sqrt()
        return columns, offsets[:-1], self.idf[columns] / norms.repeat_interleave(offsets.diff())

    def _logits(self, columns: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
        return F.embedding_bag(columns, self.weight, offsets, mode="sum", per_sample_weights=weights) + self.bias

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> list[str]:
        return [self.acts[label] for label in self._logits(*self._features(texts)).argmax(dim=1).tolist()]

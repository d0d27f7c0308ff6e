"""Fitting the score, so that it is the probability that a reply is the true one, and measuring how well it is."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from hf_ssn.evaluation.contrasts import Contrasts, contrast
from hf_ssn.modeling.coherence import score_features
from hf_ssn.modeling.modeling_ssn import SSNModel

FITTED_REPLIES = 2000
BINS = 10


def _flat(contrasts: Contrasts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which entries there are, and of those the weights and whether the reply is true."""
    weights = contrasts.weights()
    is_true = np.broadcast_to(np.arange(weights.shape[1]) == 0, weights.shape)
    return weights > 0, weights[weights > 0], is_true[weights > 0]


def fit_score_weights(
    model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Sequence[Sequence[str]], generic: Sequence[str]
) -> list[float]:
    """A logistic regression on the score's features. Its penalty keeps the weights small if the replies are few."""

    def features_of(exchanges: Sequence[Sequence[str]]) -> dict[str, list[float]]:
        return {str(n): column for n, column in enumerate(score_features(model, tokenizer, exchanges).t().tolist())}

    contrasts = contrast(features_of, dialogues, generic, FITTED_REPLIES)
    present, shares, is_true = _flat(contrasts)
    features = torch.tensor(np.stack([table[present] for table in contrasts.values.values()], axis=1))
    weights = torch.zeros(features.shape[1], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = F.binary_cross_entropy_with_logits(
            features @ weights, torch.tensor(is_true).double(), torch.tensor(shares), reduction="sum"
        )
        value = value + weights.square().sum() / len(contrasts.owners)
        value.backward()
        return value

    optimizer.step(loss)
    return [round(weight, 6) for weight in weights.tolist()]


def calibration_error(contrasts: Contrasts, part: str) -> float:
    """The mean gap between the score and the share of true replies, over ten bins of scores."""
    present, shares, is_true = _flat(contrasts)
    scores = contrasts.values[part][present]
    bins = np.minimum((scores * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, shares * (scores - is_true))).sum())

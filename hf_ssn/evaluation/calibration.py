"""Fitting the score, so that it is the probability that a reply is the true one, and measuring how well it is."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from transformers import PreTrainedTokenizerBase

from hf_ssn.evaluation.contrasts import Contrasts, contrast
from hf_ssn.modeling.modeling_matcher import MatchingSSN

FITTED_REPLIES = 2000
BINS = 10


def _flat(contrasts: Contrasts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which entries there are, and of those the weights and whether the reply is true."""
    weights = contrasts.weights()
    is_true = np.broadcast_to(np.arange(weights.shape[1]) == 0, weights.shape)
    return weights > 0, weights[weights > 0], is_true[weights > 0]


def fit_score_weights(
    model: MatchingSSN, tokenizer: PreTrainedTokenizerBase, dialogues: Sequence[Sequence[str]], generic: Sequence[str]
) -> list[float]:
    """A logistic regression on the score's features. Its penalty keeps the weights small if the replies are few."""

    def features_of(exchanges: Sequence[Sequence[str]]) -> dict[str, list[float]]:
        return {str(n): column for n, column in enumerate(model.score_features(tokenizer, exchanges).t().tolist())}

    contrasts = contrast(features_of, dialogues, generic, FITTED_REPLIES)
    present, shares, is_true = _flat(contrasts)
    features = np.stack([table[present] for table in contrasts.values.values()], axis=1)
    # The shares sum to 1, so the penalty is the squared weights over the number of replies. A feature is the intercept.
    regression = LogisticRegression(C=len(contrasts.dialogue_index) / 2, fit_intercept=False, tol=1e-8, max_iter=1000)
    return regression.fit(features, is_true, sample_weight=shares).coef_[0].round(6).tolist()


def calibration_error(contrasts: Contrasts, part: str) -> float:
    """The mean gap between the score and the share of true replies, over ten bins of scores."""
    present, shares, is_true = _flat(contrasts)
    scores = contrasts.values[part][present]
    bins = np.minimum((scores * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, shares * (scores - is_true))).sum())

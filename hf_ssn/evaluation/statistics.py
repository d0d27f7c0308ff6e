"""Rank statistics, and intervals by the bootstrap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

RESAMPLES = 1000


class Estimate(NamedTuple):
    """A statistic, and its value in each resample."""

    value: float
    resampled: np.ndarray

    def interval(self) -> list[float]:
        return np.quantile(self.resampled, [0.025, 0.975]).round(4).tolist()


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """It is 0 if either side is constant, as a small resample may be."""
    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else 0.0


def auc(is_good: np.ndarray, scores: np.ndarray) -> float:
    """How often a good item scores above a bad one. It is 0.5 if all are of one kind, as in a small resample."""
    return float(roc_auc_score(is_good, scores)) if 0 < is_good.sum() < len(is_good) else 0.5


def bootstrap(statistic: Callable[[np.ndarray], float], size: int, seed: int = 0) -> Estimate:
    """`statistic` takes the numbers of the items to use, of which there are `size`."""
    rng = np.random.default_rng(seed)
    resampled = [statistic(rng.integers(size, size=size)) for _ in range(RESAMPLES)]
    return Estimate(statistic(np.arange(size)), np.array(resampled))


def mean_by_dialogue(values: Any, dialogue_index: Any) -> Estimate:
    """A mean whose bootstrap draws whole dialogues, since the turns of one are not independent."""
    dialogues = np.unique(dialogue_index, return_inverse=True)[1]
    sums, counts = np.bincount(dialogues, values), np.bincount(dialogues)
    return bootstrap(lambda rows: float(sums[rows].sum() / counts[rows].sum()), len(counts))


def with_intervals(estimates: dict[str, Estimate]) -> dict[str, Any]:
    values = {name: round(estimate.value, 4) for name, estimate in estimates.items()}
    return {**values, "intervals": {name: estimate.interval() for name, estimate in estimates.items()}}

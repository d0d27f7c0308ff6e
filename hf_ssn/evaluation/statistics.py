"""Rank statistics, and intervals by the bootstrap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

RESAMPLES = 1000


class Estimate(NamedTuple):
    """A statistic, and its value in each resample."""

    value: float
    resampled: np.ndarray

    def interval(self) -> list[float]:
        return np.quantile(self.resampled, [0.025, 0.975]).round(4).tolist()


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties sharing their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """It is 0 if either side is constant."""
    left, right = (ranks(side) - (len(side) + 1) / 2 for side in (first, second))
    return float(left @ right / max(np.sqrt((left @ left) * (right @ right)), 1e-12))


def auc(good: np.ndarray, bad: np.ndarray) -> float:
    """How often a good value is above a bad one, with a tie as half."""
    total = ranks(np.concatenate([good, bad]))[: len(good)].sum()
    return float((total - len(good) * (len(good) + 1) / 2) / (len(good) * len(bad)))


def bootstrap(statistic: Callable[[np.ndarray], float], size: int, seed: int = 0) -> Estimate:
    """`statistic` takes the numbers of the items to use, of which there are `size`."""
    random = np.random.default_rng(seed)
    resampled = [statistic(random.integers(size, size=size)) for _ in range(RESAMPLES)]
    return Estimate(statistic(np.arange(size)), np.array(resampled))


def mean_by_dialogue(values: Any, owners: Any) -> Estimate:
    """A mean whose bootstrap draws whole dialogues, since the turns of one are not independent."""
    dialogues = np.unique(owners, return_inverse=True)[1]
    sums, counts = np.bincount(dialogues, values), np.bincount(dialogues)
    return bootstrap(lambda rows: float(sums[rows].sum() / counts[rows].sum()), len(counts))


def with_intervals(estimates: dict[str, Estimate]) -> dict[str, Any]:
    values = {name: round(estimate.value, 4) for name, estimate in estimates.items()}
    return {**values, "intervals": {name: estimate.interval() for name, estimate in estimates.items()}}

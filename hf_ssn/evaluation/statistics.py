"""Rank statistics, and intervals by the bootstrap."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import spearmanr
from scipy.stats import t as student
from sklearn.metrics import roc_auc_score

from hf_ssn.metrics.distinct import words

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


def distinct(replies: Sequence[str], n: int) -> Estimate:
    """Distinct-n. A bootstrap would repeat replies, so its spread is that of random halves, which is about as wide."""
    numbers: dict[tuple[str, ...], int] = {}
    found = [
        (row, numbers.setdefault(tuple(tokens[at : at + n]), len(numbers)))
        for row, tokens in enumerate(map(words, replies))
        for at in range(len(tokens) - n + 1)
    ]
    rows, grams = np.array(found, dtype=int).reshape(-1, 2).T
    rng = np.random.default_rng(0)
    halves = (grams[(rng.random(len(replies)) < 0.5)[rows]] for _ in range(RESAMPLES))
    shares = np.array([np.count_nonzero(np.bincount(half)) / max(1, len(half)) for half in halves])
    value = len(numbers) / max(1, len(grams))
    return Estimate(value, shares * value / max(shares.mean(), 1e-12))


def with_intervals(estimates: dict[str, Estimate]) -> dict[str, Any]:
    values = {name: round(estimate.value, 4) for name, estimate in estimates.items()}
    return {**values, "intervals": {name: estimate.interval() for name, estimate in estimates.items()}}


def _seed_reach(values: Sequence[float]) -> float:
    """Half the width of their mean's interval, by Student's t."""
    count = len(values)
    return student.ppf(0.975, count - 1) * np.std(values, ddof=1) / count**0.5 if count > 1 else 0.0


def over_seeds(seeds: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The mean of each figure that all the seeds have, whose interval joins their own with the spread between them.

    A figure against another run is no surer than that run's seeds allow. `by_other_seed` has its value against each.
    """
    means, intervals = {}, {}
    for name in (name for name in seeds[0] if all(isinstance(own.get(name), float) for own in seeds)):
        values = [own[name] for own in seeds]
        ends = np.mean([own.get("intervals", {}).get(name, [own[name]] * 2) for own in seeds], axis=0)
        other = np.mean([_seed_reach(own.get("by_other_seed", {}).get(name, ())) for own in seeds])
        spread = np.hypot(_seed_reach(values), other)
        means[name] = round(mean := float(np.mean(values)), 4)
        if (reach := np.hypot(ends - mean, spread)).any():
            intervals[name] = (mean + reach * [-1, 1]).round(4).tolist()
    return means | {"intervals": intervals}

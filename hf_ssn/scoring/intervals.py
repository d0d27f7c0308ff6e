"""95% intervals of means, shares and differences, from sums that a database can give."""

import math
from typing import NamedTuple

from scipy import stats


class Figure(NamedTuple):
    """The interval is None where there are too few dialogues for one."""

    value: float
    interval: tuple[float, float] | None = None

    @property
    def sign(self) -> int:
        """Of a difference: 1 or -1 if its interval leaves out 0."""
        return 0 if self.interval is None else (self.interval[0] > 0) - (self.interval[1] < 0)

    def shown(self, form: str) -> str:
        return f"{self.value:{form}}"

    def bounds(self, form: str) -> str:
        return "too few for an interval" if self.interval is None else " to ".join(f"{b:{form}}" for b in self.interval)


def sums_of(value: str) -> str:
    """The SQL that gives the fields of `Sums`."""
    return f"COUNT({value}), TOTAL({value}), TOTAL(({value}) * ({value}))"


class Sums(NamedTuple):
    size: int
    total: float
    squares: float

    def without(self, part: "Sums") -> "Sums":
        return Sums._make(own - other for own, other in zip(self, part, strict=True))

    @property
    def _error(self) -> float:
        """The variance of the mean."""
        return max(0.0, self.squares - self.total**2 / self.size) / (self.size - 1) / self.size

    def mean(self, least: float = 0.0) -> Figure | None:
        """With Student's interval, of values from `least` to 1."""
        if self.size < 2:
            return Figure(self.total) if self.size else None
        return _around(self.total / self.size, self._error, self.size - 1, least)

    def above(self, other: "Sums") -> Figure | None:
        """The difference of the means, with Welch's interval."""
        if not (self.size and other.size):
            return None
        difference = self.total / self.size - other.total / other.size
        if min(self.size, other.size) < 2:
            return Figure(difference)
        error, spread = self._error + other._error, sum(own._error**2 / (own.size - 1) for own in (self, other))
        return _around(difference, error, error**2 / spread if spread else 1, -1)


def _around(value: float, variance: float, degrees: float, least: float) -> Figure:
    margin = float(stats.t.ppf(0.975, degrees)) * math.sqrt(variance)
    return Figure(value, (max(least, value - margin), min(1.0, value + margin)))


def share(count: int, size: int) -> Figure | None:
    """With Wilson's interval."""
    if not size:
        return None
    low, high = stats.binomtest(count, size).proportion_ci(method="wilson")
    return Figure(count / size, (float(low), float(high)))

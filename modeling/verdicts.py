"""What a scorer says of a turn, and how the turns' scores make a dialogue's."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

Score = float | None
"""From 0 to 1, where higher is more coherent. What cannot be judged has None."""

FAULTY_BELOW = 0.5
NO_REPLY, WRONG_LANGUAGE = "no_reply", "wrong_language"
FOREIGN = {"unscored": "language"}
"""What a result has besides, if it lacks a score because the text is not English."""


class Verdict(NamedTuple):
    """What a scorer says of one utterance.

    Attributes:
        parts: The scores by the name of the model's part, and none if the turn cannot be judged.
        pushback: The chance that it is pushback, if it is a user's and the model can tell.
    """

    parts: Mapping[str, float] = {}
    fault: str | None = None
    is_foreign: bool = False
    pushback: float | None = None

    def reported(self, part: str = "score") -> dict[str, Any]:
        pushback = {} if self.pushback is None else {"pushback": self.pushback > 1 - self.pushback}
        return {"score": self.parts.get(part), "fault": self.fault} | pushback | (FOREIGN if self.is_foreign else {})


def mean_score(scores: Iterable[Score]) -> Score:
    """The mean of the scores that there are."""
    judged = [score for score in scores if score is not None]
    return fmean(judged) if judged else None


def soft_minimum(scores: Iterable[Score], temperature: float) -> Score:
    """A mean in which the lowest count most. Equal scores give that score, however many they are."""
    mean = mean_score(math.exp(-score / temperature) for score in scores if score is not None)
    return None if mean is None else abs(temperature * math.log(mean))


def weakest_turn(scores: Sequence[Score]) -> int | None:
    judged = [(score, turn) for turn, score in enumerate(scores) if score is not None]
    return min(judged)[1] if judged else None

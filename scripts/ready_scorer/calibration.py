"""Fit a scorer's last few numbers to real agents' logs, whose faults are far rarer than the lessons'."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.speakers import Utterance
from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.notation import ARGUABLE


class Line(NamedTuple):
    """A change of a head's logit."""

    scale: float
    shift: float

    def __call__(self, chances: np.ndarray) -> np.ndarray:
        return expit(self.scale * logit(chances) + self.shift)


def platt_scaling(chances: np.ndarray, labels: np.ndarray) -> Line:
    fit = LogisticRegression(C=np.inf).fit(logit(chances.clip(1e-6, 1 - 1e-6))[:, None], labels)
    return Line(float(fit.coef_[0, 0]), float(fit.intercept_[0]))


def calibrate(scorer: Scorer, logs: Sequence[Chat]) -> tuple[dict[str, Line], float]:
    """Find each head's line, and the config's `pushback_cost`.

    After its line, a score is the chance of a grade above arguable. The cost is the share of that chance which is lost
    where pushback follows, by least squares.
    """
    replies, answers = [], []
    chats = ([Utterance(own["content"], own["role"]) for own in chat["messages"]] for chat in logs)
    for chat, verdicts in zip(logs, scorer.stream(chats), strict=True):
        following = [*(own.pushback or 0.0 for own in verdicts[1:]), 0.0]
        for message, verdict, pushback in zip(chat["messages"], verdicts, following, strict=True):
            if verdict.pushback is None:  # A rule has judged it, or nothing has.
                continue
            if "grade" in message:
                replies.append((verdict.parts["score"], message["grade"] > ARGUABLE, pushback))
            elif "pushback" in message:
                answers.append((verdict.pushback, message["pushback"]))
    scores, is_sound, pushbacks = np.array(replies).T
    lines = {"sound": platt_scaling(scores, is_sound), "pushback": platt_scaling(*np.array(answers).T)}
    scores, pushbacks = lines["sound"](scores), lines["pushback"](pushbacks)
    (_, loss), *_ = np.linalg.lstsq(np.stack([scores, -scores * pushbacks], axis=1), is_sound)
    return lines, round(float(np.clip(loss, 0, 1)), 2)

"""What a scorer has to beat. Each baseline is fitted to the lessons, and tuned on the validation logs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.yardstick.figures import Diagnose
from hf_ssn.evaluation.statistics import auc
from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.notation import ARGUABLE, Label

Messages = list[Label]
Suspicion = Callable[[Messages], np.ndarray]
"""For each message of a chat, how much it looks like a fault, or if it is the user's, like pushback."""

STRENGTHS = (0.1, 1, 10)


def labelled_texts(lessons: Sequence[Chat], role: str) -> Iterator[tuple[str, bool]]:
    """Each of a role's texts that has a clear label, and whether it is broken or pushback."""
    for message in (message for lesson in lessons for message in lesson["messages"] if message["role"] == role):
        for own in (message, *message.get("others", ())):
            if "pushback" in own:
                yield own["content"], own["pushback"]
            elif abs(own.get("grade", ARGUABLE) - ARGUABLE) >= 1:
                yield own["content"], own["grade"] < ARGUABLE


def text_classifier(strength: float) -> Pipeline:
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+|[^\w\s]")
    return make_pipeline(words, LogisticRegression(C=strength, solver="liblinear", random_state=0))


def _texts(messages: Messages) -> list[str]:
    return [message.get("content") or "" for message in messages]


def message_alone(lessons: Sequence[Chat], validation: Sequence[Chat]) -> Suspicion:
    """A TF-IDF regression for replies, and one for users' turns."""
    models = {}
    for role in ("assistant", "user"):
        texts, labels = zip(*labelled_texts(lessons, role), strict=True)
        held_texts, held_labels = zip(*labelled_texts(validation, role), strict=True)
        fitted = [text_classifier(strength).fit(texts, labels) for strength in STRENGTHS]
        figures = [auc(np.array(held_labels), model.decision_function(held_texts)) for model in fitted]
        models[role] = fitted[int(np.argmax(figures))]

    def suspicion(messages: Messages) -> np.ndarray:
        by_role = {role: model.predict_proba(_texts(messages))[:, 1] for role, model in models.items()}
        return np.where([message["role"] == "user" for message in messages], by_role["user"], by_role["assistant"])

    return suspicion


def likeness(lessons: Sequence[Chat]) -> Suspicion:
    """The largest TF-IDF cosine with one of the speaker's earlier turns."""
    words = TfidfVectorizer(sublinear_tf=True).fit(text for lesson in lessons for text in _texts(lesson["messages"]))

    def suspicion(messages: Messages) -> np.ndarray:
        vectors, roles = words.transform(_texts(messages)), np.array([message["role"] for message in messages])
        return np.tril((vectors @ vectors.T).toarray() * (roles[:, None] == roles), -1).max(axis=1)

    return suspicion


def place_in_chat(messages: Messages) -> np.ndarray:
    """Later is worse, so a chat is as bad as it is long."""
    return 1 - 1 / np.arange(1, len(messages) + 1)


def matching_threshold(is_true: Sequence[bool], values: Sequence[float]) -> float:
    """The value from which as many are flagged as are true. A weak baseline's best F1 comes from flagging them all."""
    return sorted(values)[-max(1, sum(is_true))]


@dataclass
class Thresholded:
    """Gives results in a scorer's form. A chat scores as its worst reply, and a fault has no name."""

    suspicion: Suspicion
    fault_from: float
    pushback_from: float

    @classmethod
    def tuned(cls, suspicion: Suspicion, validation: Sequence[Chat]) -> Diagnose:
        pairs = [
            pair for chat in validation for pair in zip(chat["messages"], suspicion(chat["messages"]), strict=True)
        ]
        faults = [(message["grade"] <= ARGUABLE, value) for message, value in pairs if "grade" in message]
        pushback = [(message["pushback"], value) for message, value in pairs if "pushback" in message]
        return cls(suspicion, *(matching_threshold(*zip(*own, strict=True)) for own in (faults, pushback)))

    def _turn(self, message: Label, value: float) -> dict[str, Any]:
        if message["role"] == "user":
            return {"score": None, "fault": None, "pushback": bool(value >= self.pushback_from)}
        if message["role"] != "assistant" or message.get("tool_calls"):
            return {"score": None, "fault": None}
        return {"score": 1 - value, "fault": "" if value >= self.fault_from else None}

    def __call__(self, chats: list[Messages]) -> list[dict[str, Any]]:
        results = []
        for messages in chats:
            turns = list(map(self._turn, messages, self.suspicion(messages)))
            score = min((turn["score"] for turn in turns if turn["score"] is not None), default=None)
            results.append({"score": score, "turns": turns})
        return results


def baselines(lessons: Sequence[Chat], validation: Sequence[Chat]) -> dict[str, Diagnose]:
    found = {
        "Likeness": likeness([lesson for lesson in lessons if lesson["kind"] == "real"]),
        "Messages": place_in_chat,
        "Reply alone": message_alone(lessons, validation),
    }
    return {name: Thresholded.tuned(suspicion, validation) for name, suspicion in found.items()}

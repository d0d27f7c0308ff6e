"""Chats with bots that people have judged, by turn or as a whole."""

import gzip
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hf_ssn.modeling.speakers import spoken_by

BY_TURN = "dbdc3_dev"
AS_A_WHOLE = ("ji2022_dialog", "ieval")
CREDITS = {
    "dbdc3_dev": ("DBDC3, English development set (Higashinaka et al. 2017)", "dbd-challenge/dbdc3", "MIT"),
    "ji2022_dialog": ("Ratings of open-domain bots (Ji et al. 2022)", "TianboJi/Dialogue-Eval", "MIT"),
    "ieval": ("iEval (Svikhnushina, Filippova and Pu 2022)", "Sea94/ieval", "CC BY 4.0"),
}
"""Each set's credit, repository and licence."""


class RatedChat(NamedTuple):
    """
    Attributes:
        labels: By turn, the share of raters who found no breakdown in it, a possible one counting half.
        broken: The turns that most raters call a breakdown.
    """

    utterances: list[str]
    rating: float
    labels: dict[int, float]
    broken: set[int]


def read_rated_chats(folder: Path, name: str) -> list[RatedChat]:
    chats = []
    with gzip.open(folder / f"{name}.jsonl.gz") as lines:
        for record in map(json.loads, lines):
            messages = record["messages"]
            rated = {turn: message for turn, message in enumerate(messages) if turn and "label" in message}
            chats.append(
                RatedChat(
                    spoken_by([own["content"] for own in messages], [own["role"] for own in messages]),
                    record.get("rating", np.nan),
                    {turn: message["label"] for turn, message in rated.items()},
                    {turn for turn, message in rated.items() if message["majority"] == "X"},
                )
            )
    return chats


def worst_tenth_broken(scores: np.ndarray, broken: np.ndarray) -> float:
    """Of the tenth of turns that score lowest, the share that most raters call a breakdown."""
    return float(broken[np.argsort(scores, kind="stable")[: max(1, len(scores) // 10)]].mean())

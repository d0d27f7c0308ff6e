"""What `hf-ssn data` shows of a corpus."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, combinations, islice
from typing import Any

import numpy as np
from datasets import Dataset, DatasetDict

from hf_ssn.data_scripts.schema import SPLITS, act_names, all_utterances, column
from hf_ssn.data_scripts.spacing import WORD
from hf_ssn.data_scripts.splits import text_keys

SHOWN_DIALOGUES, SHOWN_TURNS, SHOWN_CHARACTERS = 2, 6, 100


def preview(dialogues: Dataset) -> list[dict[str, Any]]:
    """The first turns of the first dialogues, in which a misread shows at a glance."""

    def line(speaker: str, text: str) -> str:
        return f"{speaker}: {text if len(text) <= SHOWN_CHARACTERS else text[:SHOWN_CHARACTERS] + '…'}"

    return [
        {"id": row["id"], "turns": list(map(line, row["speakers"], row["utterances"][:SHOWN_TURNS]))}
        for row in islice(dialogues, SHOWN_DIALOGUES)
    ]


def _spread(values: Iterable[int]) -> dict[str, float] | None:
    sizes = np.fromiter(values, dtype=np.int32)
    if not len(sizes):
        return None
    return {
        "min": int(sizes.min()),
        "median": int(np.median(sizes)),
        "mean": round(sizes.mean(), 1),
        "max": int(sizes.max()),
    }


def _split_summary(dialogues: Dataset) -> dict[str, Any]:
    labels, names = Counter(chain.from_iterable(column(dialogues, "acts"))), act_names(dialogues)
    return {
        "dialogues": len(dialogues),
        "utterances": labels.total(),
        "turns_a_dialogue": _spread(map(len, column(dialogues, "acts"))),
        "words_an_utterance": _spread(len(WORD.findall(text)) for text in all_utterances(dialogues)),
        "acts": {names[label]: labels[label] for label in sorted(range(len(names)), key=lambda label: -labels[label])},
        "without_act": labels[-1],
    }


def summary(data: DatasetDict) -> dict[str, Any]:
    """Each split's sizes and acts, and how many of its dialogues are copies of an earlier split's."""
    keys = {split: text_keys(data[split]) for split in SPLITS}
    overlap = {}
    for first, second in combinations(SPLITS, 2):
        seen = set(keys[first])
        overlap[f"{second}_in_{first}"] = sum(key in seen for key in keys[second])
    return {**{split: _split_summary(data[split]) for split in SPLITS}, "overlap": overlap}


def skipped_by_reason(skipped: Iterable[tuple[str, str]], shown: int | None) -> dict[str, Any]:
    """Each reason's count, and its first `shown` places, or all of them."""
    reasons: dict[str, Any] = {}
    for place, reason in skipped:
        entry = reasons.setdefault(reason, {"count": 0, "places": []})
        entry["count"] += 1
        if shown is None or entry["count"] <= shown:
            entry["places"].append(place)
    return reasons

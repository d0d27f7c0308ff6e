"""The one dialogue schema that every reader yields."""

import datetime
import json
import reprlib
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd
from datasets import ClassLabel, Dataset, Features, Json, List, Value

from hf_ssn.data_scripts.io import limits
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import checked_text, is_blank

SPLITS = ("train", "validation", "test")
DAILYDIALOG_ACTS = ["inform", "question", "directive", "commissive"]
OPTIONAL_FEATURES = {"references": List(List(Value("string"))), "group": Value("string")}


class Trace(NamedTuple):
    """Where a dialogue stands in its source.

    Attributes:
        place: Of its record, or of its first row.
        spoken: For each of its messages or rows, whether that is one of the utterances.
        places: Of each row, where the dialogue is not one record.
        records: The numbers of its records in their file or sheet, from 0.
        part: The number of that file or sheet.
    """

    place: str
    spoken: Sequence[bool]
    places: Sequence[str] = ()
    records: Sequence[int] = ()
    part: int = 0

    def spread(self, values: Sequence[Any]) -> list[Any]:
        """From a value for each utterance, one for each message or row, with None where nobody speaks."""
        rest = iter(values)
        return [next(rest) if spoken else None for spoken in self.spoken]


class Dialogue(TypedDict):
    """A dialogue as a reader yields it and as `hf-ssn data` writes it: acts by name, and None where unknown."""

    id: str
    utterances: list[str]
    speakers: list[str]
    acts: list[str | None]
    meta: dict[str, str]
    split: str | None
    references: NotRequired[list[list[str]]]
    group: NotRequired[str]
    trace: NotRequired[Trace]


def trace_of(dialogue: Dialogue) -> Trace:
    """A dialogue that comes from no file is known by its id alone."""
    return dialogue.get("trace") or Trace(dialogue["id"], [True] * len(dialogue["utterances"]))


def is_missing(value: Any) -> bool:
    """Whether a cell is blank, None, or one of pandas's marks for that."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (pd.api.types.is_scalar(value) and pd.isna(value))


def label(value: Any, what: str) -> str:
    """An id, a speaker, an act or a meta value as text. One that is missing is empty."""
    if isinstance(value, str):
        return checked_text(value, what).strip()
    if is_missing(value):
        return ""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():  # pandas makes floats of integers that have gaps.
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time):
        return str(value)
    return checked_text(json.dumps(value, ensure_ascii=False, default=str), what)


def _name(value: Any, what: str) -> str:
    if isinstance(value, list | tuple | dict):
        raise InputError(f"{what} must be one label, not {reprlib.repr(value)}.")
    return unicodedata.normalize("NFC", label(value, what))


def _act(value: Any) -> str | None:
    name = _name(value, "An act").lower()
    return None if name in ("", "-1") else name  # -1 is how `datasets` writes an unknown label.


def utterance(value: Any) -> str:
    text = checked_text(value, "An utterance").strip()
    if len(text) > limits.MAX_UTTERANCE_CHARACTERS:
        raise InputError(f"An utterance is over the limit of {limits.MAX_UTTERANCE_CHARACTERS:,} characters.")
    return text


def check_turns(count: int) -> None:
    if count > limits.MAX_TURNS:
        raise InputError(f"A dialogue is over the limit of {limits.MAX_TURNS:,} turns.")


def make_dialogue(
    name: str,
    texts: Sequence[Any],
    speakers: Sequence[Any] | None = None,
    acts: Sequence[Any] | None = None,
    meta: Mapping[Any, Any] | None = None,
    split: str | None = None,
    *,
    group: str = "",
    trace: Trace | None = None,
) -> Dialogue:
    """Check and tidy what a reader found. Without a split, the builder chooses one."""
    count = len(texts)
    check_turns(count)
    for what, values in (("speakers", speakers), ("acts", acts)):
        if values is not None and len(values) != count:
            raise InputError(f"{count} utterances, but {len(values)} {what}.")
    names = ["AB"[turn % 2] for turn in range(count)] if speakers is None else [_name(s, "A speaker") for s in speakers]
    spellings: dict[str, str] = {}  # "Agent" and "agent" are one speaker.
    dialogue = Dialogue(
        id=name,
        utterances=[utterance(text) for text in texts],
        speakers=[spellings.setdefault(speaker.casefold(), speaker) for speaker in names],
        acts=[None] * count if acts is None else list(map(_act, acts)),
        meta={label(key, "Meta"): text for key, value in (meta or {}).items() if (text := label(value, "Meta"))},
        split=split,
    )
    if group:
        dialogue["group"] = group
    if trace:
        dialogue["trace"] = trace
    return dialogue


def dialogue_features(acts: Sequence[str], optional: Collection[str] = ()) -> Features:
    """In a dataset an act is a class label, and -1 where unknown. Of the other columns, it has those in `optional`."""
    return Features(
        id=Value("string"),
        utterances=List(Value("string")),
        speakers=List(Value("string")),
        acts=List(ClassLabel(names=list(acts))),
        meta=Json(),
        **{name: feature for name, feature in OPTIONAL_FEATURES.items() if name in optional},
        split=Value("string"),
    )


def act_names(dialogues: Dataset) -> list[str]:
    """The acts of the whole corpus. They are the same in every split, whichever of them it holds."""
    return list(dialogues.features["acts"].feature.names)


def named_acts(labels: Sequence[int], names: Sequence[str]) -> list[str | None]:
    return [names[label] if label >= 0 else None for label in labels]


def column(dialogues: Dataset, name: str) -> Iterator[Any]:
    """A column's values, without holding them all."""
    for batch in dialogues.select_columns(name).iter(batch_size=1000):
        yield from batch[name]


def without_blank_turns(dialogues: Dataset) -> Dataset:
    """The dialogues as models learn from them: a blank reply is a failure, and no example to follow."""
    if not any(map(is_blank, all_utterances(dialogues))):
        return dialogues
    lists = [name for name in ("utterances", "speakers", "acts", "references") if name in dialogues.column_names]

    def spoken(row: dict[str, Any]) -> dict[str, Any]:
        kept = [turn for turn, text in enumerate(row["utterances"]) if not is_blank(text)]
        return {name: [row[name][turn] for turn in kept] for name in lists}

    return dialogues.map(spoken, features=dialogues.features, keep_in_memory=True, desc="Leaving out blank turns")


def all_utterances(dialogues: Dataset) -> Iterator[str]:
    return (text for utterances in column(dialogues, "utterances") for text in utterances)

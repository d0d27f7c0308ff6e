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
from hf_ssn.modeling.messages import checked_text, is_blank, with_role
from hf_ssn.modeling.speakers import spoken_by

SPLITS = ("train", "validation", "test")
DAILYDIALOG_ACTS = ["inform", "question", "directive", "commissive"]
OPTIONAL_FEATURES = {"references": List(List(Value("string"))), "group": Value("string"), "system": Value("string")}


Address = tuple[int, int]
"""The number of a file or sheet, and that of a record in it, both from 0."""


class Trace(NamedTuple):
    """Where a dialogue stands in its source.

    Attributes:
        place: Of its record, or of its first row.
        spoken: For each of its messages or rows, in the dialogue's order, whether that is one of the utterances.
        places: Of each of them, where the dialogue is not one record's list.
        records: The records that it comes from.
        positions: Of each of them in the record's list, where that has another order.
        thread: The id by which its rows were gathered, if they were.
        homes: The record of each of its messages or rows, where the dialogue is not one record. A call is the home of
            its reply alone.
        roles: Of each utterance's speaker, or "" where the source has none beside the name.
        time: Of its first utterance, as its part's clock has read it.
    """

    place: str
    spoken: Sequence[bool]
    places: Sequence[str] = ()
    records: Sequence[Address] = ()
    positions: Sequence[int] = ()
    thread: str = ""
    homes: Sequence[Address | None] = ()
    roles: Sequence[str] = ()
    time: Any = None

    def reported(self) -> dict[str, Any]:
        """The keys by which a command's result points to the source."""
        return {"place": self.place, **({"turn_places": self.places} if self.places else {})}

    def spread(self, values: Sequence[Any]) -> list[Any]:
        """From a value for each utterance, one for each message or row, with None where nobody speaks."""
        rest = iter(values)
        spread = [next(rest) if spoken else None for spoken in self.spoken]
        return [spread[turn] for turn in np.argsort(self.positions)] if self.positions else spread


class About(NamedTuple):
    """What a source says of a dialogue as a whole."""

    meta: Mapping[Any, Any] | None = None
    split: str | None = None
    group: str = ""
    system: str = ""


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
    system: NotRequired[str]
    trace: NotRequired[Trace]


def trace_of(dialogue: Dialogue) -> Trace:
    """A dialogue that comes from no file is known by its id alone."""
    return dialogue.get("trace") or Trace(dialogue["id"], [True] * len(dialogue["utterances"]))


def spoken_in(dialogue: Dialogue) -> list[str]:
    """Its utterances, which know their speakers and those speakers' roles."""
    roles = trace_of(dialogue).roles or [""] * len(dialogue["speakers"])
    return spoken_by(dialogue["utterances"], map(with_role, dialogue["speakers"], roles), dialogue.get("system", ""))


def is_missing(value: Any) -> bool:
    """Whether a cell is blank, None, or one of pandas's marks for that."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (pd.api.types.is_scalar(value) and pd.isna(value))


def label(value: Any, what: str) -> str:
    """An id, a speaker, an act or a meta value as text. One that is missing is empty."""
    if isinstance(value, str):
        return (value if value.isascii() else checked_text(value, what)).strip()
    if type(value) is int:
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():  # pandas makes floats of integers that have gaps.
        return str(int(value))
    if isinstance(value, datetime.date | datetime.time):
        return str(value)
    return checked_text(json.dumps(value, ensure_ascii=False, default=str), what)


def name_of(value: Any, what: str) -> str:
    """A speaker or an act as text."""
    if isinstance(value, str) and value.isascii():
        return value.strip()
    if isinstance(value, list | tuple | dict):
        raise InputError(f"{what} must be one label, not {reprlib.repr(value)}.")
    return unicodedata.normalize("NFC", label(value, what))


def _act(value: Any) -> str | None:
    name = name_of(value, "An act").lower()
    return None if name in ("", "-1") else name  # -1 is how `datasets` writes an unknown label.


def utterance(value: Any) -> str:
    text = (value if isinstance(value, str) and value.isascii() else checked_text(value, "An utterance")).strip()
    if len(text) > limits.MAX_UTTERANCE_CHARACTERS:
        raise InputError(f"An utterance is over the limit of {limits.MAX_UTTERANCE_CHARACTERS:,} characters.")
    return text


def _utterances(texts: Sequence[str]) -> list[str]:
    """As `utterance` of each. One look at them all is enough for most dialogues."""
    whole = "".join(texts)
    is_sound = whole.isascii() and len(whole) <= limits.MAX_UTTERANCE_CHARACTERS
    return list(map(str.strip if is_sound else utterance, texts))


def check_turns(count: int) -> None:
    if count > limits.MAX_TURNS:
        raise InputError(f"A dialogue is over the limit of {limits.MAX_TURNS:,} turns.")


def make_dialogue(
    name: str, texts: Sequence[Any], speakers: Sequence[str | None], acts: Sequence[Any], about: About, trace: Trace
) -> Dialogue:
    """Check and tidy what a reader found. Without speakers, A and B alternate. Without a split, the builder chooses."""
    spellings: dict[str, str] = {}  # "Agent" and "agent" are one speaker.
    names = {who: name_of(who, "A speaker") for who in dict.fromkeys(speakers)}
    names = {who: spellings.setdefault(name.casefold(), name) for who, name in names.items()}
    dialogue = Dialogue(
        id=name,
        utterances=_utterances(texts),
        speakers=[names[who] for who in speakers] if any(spellings) else ["AB"[n % 2] for n in range(len(texts))],
        acts=[None if act is None else _act(act) for act in acts],
        meta={label(key, "Meta"): text for key, value in (about.meta or {}).items() if (text := label(value, "Meta"))},
        split=about.split,
    )
    if about.group:
        dialogue["group"] = about.group
    if about.system:
        dialogue["system"] = about.system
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
    lists = [
        name for name in ("utterances", "speakers", "acts", "references", "learned") if name in dialogues.column_names
    ]

    def spoken(row: dict[str, Any]) -> dict[str, Any]:
        kept = [turn for turn, text in enumerate(row["utterances"]) if not is_blank(text)]
        return {name: [row[name][turn] for turn in kept] for name in lists}

    return dialogues.map(spoken, features=dialogues.features, keep_in_memory=True, desc="Leaving out blank turns")


def all_utterances(dialogues: Dataset) -> Iterator[str]:
    return (text for utterances in column(dialogues, "utterances") for text in utterances)

"""People's judgements of replies and dialogues: a user's own, and the files of GRADE, FED and DailyDialog++."""

import json
import math
import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from logging import getLogger
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from datasets import Dataset

from hf_ssn.data_scripts.io.columns import ColumnFinder, Found, cell, check_given, require_columns
from hf_ssn.data_scripts.io.files import File, files_in
from hf_ssn.data_scripts.io.json_values import json_values
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.sheets import Layout
from hf_ssn.data_scripts.schema import column, is_missing, label, utterance
from hf_ssn.data_scripts.splits import text_key
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.speakers import speakers_of, spoken_by

logger = getLogger(__name__)

COLUMNS = {
    "context": ["context history"],
    "reply": ["reply response"],
    "rating": ["rating ratings human_scores", "annotations", "score"],
    "set": ["set dataset"],
}
REQUIRED = ("context", "rating")
TOTALS = re.compile(r"(?i)((grand )?totals?|sum|average|avg|mean|median|overall)?\W*")
FED_LINE = re.compile(r"(?:(User|System): ?)?(.*)")
FED_ROLES = {"User": "user", "System": "assistant", None: "other"}
TELLING_CHARACTERS = 30


@dataclass
class Rated:
    """`utterances` end with the reply, unless the `whole` dialogue was rated. Ratings compare within a `group`."""

    group: str
    utterances: list[str]
    rating: float
    whole: bool = False

    @property
    def context(self) -> list[str]:
        return self.utterances if self.whole else self.utterances[:-1]


def _number(value: Any) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    raise InputError(f"A rating must be a number such as 3.5, or a list of them, not {reprlib.repr(value)}.")


def _rating(value: Any) -> float:
    if isinstance(value, str) and value.lstrip().startswith("["):  # GRADE keeps its lists in strings.
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return fmean(map(_number, value)) if isinstance(value, list) and value else _number(value)


def _context(value: Any) -> list[str]:
    if isinstance(value, str) and value.lstrip().startswith('["'):  # A list in a spreadsheet's cell.
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, str):
        value = [text for text in value.split("|||" if "|||" in value else "\n") if text.strip()]
    texts = Prompt.parse({"context": value}).context
    return spoken_by(map(utterance, texts), speakers_of(texts))


def _fed_messages(text: str) -> list[dict[str, str]]:
    lines = (FED_LINE.fullmatch(line) for line in text.split("\n"))
    return [{"role": FED_ROLES[line[1]], "content": line[2]} for line in lines if line and line[2].strip()]


def _plus_plus(record: Mapping[str, Any], name: str) -> Iterator[Rated]:
    context = _context(record.get("context"))
    for kind in ("random", "adversarial"):
        for key, rating in (("positive_responses", 1), (f"{kind}_negative_responses", 0)):
            if not isinstance(record.get(key), list):
                raise InputError(f'DailyDialog++ has a list of "{key}" for each context.')
            yield from (Rated(f"{name}/{kind}", [*context, utterance(text)], rating) for text in record[key])


def _parse(record: Any, found: Found, name: str) -> Iterator[Rated]:
    if "positive_responses" in record:
        yield from _plus_plus(record, name)
        return
    require_columns(found, record, REQUIRED)
    context, reply, rating, group = (cell(record, found[role]) for role in COLUMNS)
    if isinstance(rating, Mapping):  # FED, which rates many qualities, and names each line's speaker.
        rating, group = rating.get("Overall"), "turns" if found["reply"] else "dialogues"
        context, reply = (_context(_fed_messages(utterance(text or ""))) for text in (context, reply))
        texts = context + (reply or [""] if found["reply"] else [])
    else:
        texts = _context(context or []) + ([utterance(label(reply, "A reply"))] if found["reply"] else [])
    if not is_missing(rating):
        yield Rated(f"{name}/{label(group, 'A set')}".rstrip("/"), texts, _rating(rating), whole=not found["reply"])


def _is_a_total(item: Rated) -> bool:
    """Whether a row has a figure but no dialogue: at most one text, and that a word such as "Average"."""
    texts = list(filter(None, item.utterances))
    return len(texts) < 2 and TOTALS.fullmatch("".join(texts)) is not None


def _records(file: File, given: Found) -> Iterable[tuple[str, Any]]:
    layout = Layout(COLUMNS, REQUIRED, given, lambda place, reason: logger.warning(f"Skipped {place}: {reason}."))
    return layout.rows(file) if file.suffix in (".csv", ".tsv", ".xlsx") else json_values(file)


def read_ratings(path: str | PathLike[str], columns: Found | None = None) -> list[Rated]:
    """The ratings in a file, or in each file of a folder. A group is named after its file and its `set`."""
    if not Path(path).expanduser().exists():
        raise InputError(f"{path}: no such file of ratings.")
    given = columns or {}
    find = ColumnFinder(COLUMNS, given)
    rated: list[Rated] = []
    spellings: dict[str, str] = {}
    for file in files_in(Path(path).expanduser()):
        if file.suffix not in (".json", ".jsonl", ".csv", ".tsv", ".xlsx"):
            logger.warning(f"Skipped {file.name}: ratings are in .json, .jsonl, .csv, .tsv or .xlsx.")
            continue
        unrated = 0
        for number, (place, record) in enumerate(_records(file, given)):
            with at(place):
                names = find(record)
                if not number:
                    check_given(list(record), given)
                found = list(_parse(record, names, file.path.stem))
            if len(found) == 1 and _is_a_total(found[0]):
                logger.warning(f"Skipped {place}: a row of totals.")
                continue
            for item in found:
                item.group = spellings.setdefault(item.group.casefold(), item.group)
            rated += found
            unrated += not found
        if unrated:
            logger.warning(f"{file.name}: skipped {unrated} rows that have no rating.")
    if not rated:
        raise InputError(f"{path}: there are no ratings.")
    return rated


def without_rated(dialogues: Dataset, rated: Iterable[Rated]) -> Dataset:
    """The dialogues that share no two utterances in a row with a rated context. Greetings are too short to count."""

    def keys(texts: list[str]) -> set[bytes]:
        return {text_key(pair) for pair in pairwise(texts) if sum(map(len, pair)) >= TELLING_CHARACTERS}

    seen = set().union(*(keys(item.context) for item in rated))
    return dialogues.select(
        [row for row, texts in enumerate(column(dialogues, "utterances")) if not keys(texts) & seen]
    )

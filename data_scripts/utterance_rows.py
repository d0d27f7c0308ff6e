"""One row an utterance. A dialogue's rows may lie anywhere in the table, and in any order."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from hf_ssn.data_scripts import limits
from hf_ssn.data_scripts.builder import at
from hf_ssn.data_scripts.columns import UTTERANCE_COLUMNS, ColumnFinder, Found, cell, require_columns
from hf_ssn.data_scripts.dialogue_rows import UNUSED_COLUMN, Skip
from hf_ssn.data_scripts.schema import Dialogue, label, make_dialogue, utterance
from hf_ssn.data_scripts.splits import stated_split
from hf_ssn.modeling.errors import InputError

REQUIRED = ("dialogue", "text")
# A window function, since SQLite may run a join with the dialogues' first rows in quadratic time.
GROUPED = """
    SELECT name, place, text, speaker, act, split, meta FROM rows
    ORDER BY MIN(rowid) OVER (PARTITION BY name), position, rowid
"""


def position(value: Any, name: str) -> float:
    """A number, or a time in ISO form. `01/02/2024` could be either of two days, so it is refused."""
    text = label(value, "An order")
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(text) if text.isdecimal() and number < 2**62 else number  # A float blurs nanoseconds.
    for prefix in ("", "2000-01-01 "):
        with suppress(ValueError):
            time = datetime.fromisoformat(prefix + text.removesuffix(" UTC"))
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    raise InputError(
        f"The order column {name!r} must hold a number or a time such as 2024-01-31 09:30, not {text[:50]!r}. "
        "To keep the rows' own order, pass --columns order="
    )


class UtteranceRows:
    def __init__(self, given: Found, skip: Skip) -> None:
        self.given, self.columns, self.skip = given, ColumnFinder(UTTERANCE_COLUMNS, given), skip

    def _row(self, record: Mapping[str, Any], place: str, ordered: list[str]) -> tuple[Any, ...] | None:
        found = self.columns(record)
        require_columns(found, record, REQUIRED)
        text = cell(record, found["text"])
        if text is None:
            self.skip(place, "a row with no text")
            return None
        if not (name := label(cell(record, found["dialogue"]), "An id")):
            raise InputError(f"The row names no dialogue in the column {found['dialogue'][0]!r}.")
        if isinstance(text, list | Mapping | bytes):
            raise InputError(f"The column {found['text'][0]!r} must hold text, not a {type(text).__name__}.")
        if found["order"] and not ordered:
            raise InputError(f"The row has {found['order'][0]!r}, which the first row lacks, so its order is unclear.")
        meta = {key.strip().lower(): value for key in found["meta"] if (value := label(record[key], "Meta"))}
        return (
            name,
            position(record.get(ordered[0]), ordered[0]) if ordered else 0,
            place,
            utterance(label(text, "An utterance")),
            label(cell(record, found["speaker"]), "A speaker") if found["speaker"] else None,
            label(cell(record, found["act"]), "An act"),
            stated_split(cell(record, found["split"])),
            json.dumps(meta) if meta else None,
        )

    def _rows(self, records: Iterable[tuple[str, Any]], source: str) -> Iterator[tuple[Any, ...]]:
        first: Found = {}
        for place, record in records:
            try:  # Not `at`, which would take a tenth of the time.
                if not first:
                    first = self.columns(record)
                    require_columns(first, record, REQUIRED)
                    for name in record:
                        if str(name).strip() and not any(name in names for names in first.values()):
                            self.skip(f"{source}, column {name!r}", UNUSED_COLUMN)
                if row := self._row(record, place, first["order"]):
                    yield row
            except InputError as error:
                raise InputError(f"{place}: {error}") from None

    def __call__(self, records: Iterable[tuple[str, Any]], source: str) -> Iterator[Dialogue]:
        # An unnamed database is a temporary file, so memory stays bounded however the rows are scattered.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE rows (name, position, place, text, speaker, act, split, meta)")
            database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._rows(records, source))
            rows, names = database.execute("SELECT COUNT(*), COUNT(DISTINCT name) FROM rows").fetchone()
            if rows == names > 1 and "dialogue" not in self.given:
                raise InputError(
                    f"{source}: no two rows have the same dialogue id, so that column seems to number the rows. Name "
                    "the right one with --columns dialogue=NAME."
                )
            for name, group in groupby(database.execute(GROUPED), itemgetter(0)):
                _, places, texts, speakers, acts, splits, metas = zip(*islice(group, limits.MAX_TURNS + 1), strict=True)
                with at(places[-1]):
                    if len(stated := set(splits) - {None}) > 1:
                        raise InputError(f"Dialogue {name!r} is in two splits: {' and '.join(sorted(stated))}.")
                    meta = {key: value for text in reversed(metas) if text for key, value in json.loads(text).items()}
                    split = stated.pop() if stated else None
                    dialogue = make_dialogue(name, texts, speakers if any(speakers) else None, acts, meta, split)
                yield dialogue

"""One row an utterance. A dialogue's rows may lie anywhere in the table, and in any order."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import compress, groupby, islice, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

from hf_ssn.data_scripts.builder import at
from hf_ssn.data_scripts.formats.dialogue_rows import UNUSED_COLUMN, Skip
from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.columns import UTTERANCE_COLUMNS, ColumnFinder, Found, cell, require_columns
from hf_ssn.data_scripts.schema import Dialogue, Trace, check_turns, label, make_dialogue, utterance
from hf_ssn.data_scripts.splits import stated_split
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import is_tool, owes_a_reply

REQUIRED = ("dialogue", "text")
NO_TEXT = "a row with no text"


class Row(NamedTuple):
    """`text` is None in a row that has none. `position` orders a dialogue's rows, and `number` all of the table's."""

    dialogue: str
    position: float
    number: int
    place: str
    text: str | None
    speaker: str | None
    act: str
    split: str | None
    group_name: str
    meta: str | None


# Dialogues come in the order of their first texts. This uses a window function, since SQLite may run a join with the
# dialogues' first rows in quadratic time.
GROUPED = """
    SELECT * FROM rows
    ORDER BY MIN(IIF(text IS NULL, NULL, rowid)) OVER (PARTITION BY dialogue), dialogue, position, rowid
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


def _spoken(rows: Sequence[Row]) -> list[bool]:
    """Which rows are turns. One without text is, if it is a bot's reply to an earlier turn and calls no tool."""
    spoken, begun = [], False
    for row, following in zip_longest(rows, rows[1:]):
        calls_a_tool = following is not None and is_tool(following.speaker or "")
        spoken.append(row.text is not None or (begun and owes_a_reply(row.speaker or "") and not calls_a_tool))
        begun = begun or spoken[-1]
    return spoken


class UtteranceRows:
    def __init__(self, given: Found, skip: Skip) -> None:
        self.given, self.columns, self.skip = given, ColumnFinder(UTTERANCE_COLUMNS, given), skip
        self.last_position: float = 0

    def _row(self, record: Mapping[str, Any], number: int, place: str, ordered: list[str]) -> Row | None:
        found = self.columns(record)
        require_columns(found, record, REQUIRED)
        text, name = cell(record, found["text"]), label(cell(record, found["dialogue"]), "An id")
        if text is None and not name:
            self.skip(place, NO_TEXT)
            return None
        if not name:
            raise InputError(f"The row names no dialogue in the column {found['dialogue'][0]!r}.")
        if isinstance(text, list | Mapping | bytes):
            raise InputError(f"The column {found['text'][0]!r} must hold text, not a {type(text).__name__}.")
        if found["order"] and not ordered:
            raise InputError(f"The row has {found['order'][0]!r}, which the first row lacks, so its order is unclear.")
        if ordered:
            try:
                self.last_position = position(record.get(ordered[0]), ordered[0])
            except InputError:
                if text is not None:  # A row with neither stays behind the row before it.
                    raise
        meta = {key.strip().lower(): value for key in found["meta"] if (value := label(record[key], "Meta"))}
        return Row(
            name,
            self.last_position,
            number,
            place,
            None if text is None else utterance(label(text, "An utterance")),
            label(cell(record, found["speaker"]), "A speaker") if found["speaker"] else None,
            label(cell(record, found["act"]), "An act"),
            stated_split(cell(record, found["split"])),
            label(cell(record, found["group"]), "A group"),
            json.dumps(meta) if meta else None,
        )

    def _rows(self, records: Iterable[tuple[str, Any]], source: str) -> Iterator[Row]:
        first: Found = {}
        for number, (place, record) in enumerate(records):
            try:  # Not `at`, which would take a tenth of the time.
                if not first:
                    first = self.columns(record)
                    require_columns(first, record, REQUIRED)
                    for name in record:
                        if str(name).strip() and not any(name in names for names in first.values()):
                            self.skip(f"{source}, column {name!r}", UNUSED_COLUMN)
                if row := self._row(record, number, place, first["order"]):
                    yield row
            except InputError as error:
                raise InputError(f"{place}: {error}") from None

    def _dialogue(self, name: str, rows: Sequence[Row]) -> Dialogue | None:
        spoken = _spoken(rows)
        for row, is_turn in zip(rows, spoken, strict=True):
            if not is_turn:
                self.skip(row.place, NO_TEXT)
        if not (turns := list(compress(rows, spoken))):
            return None
        check_turns(len(rows))
        if len(splits := {row.split for row in turns if row.split}) > 1:
            raise InputError(f"Dialogue {name!r} is in two splits: {' and '.join(sorted(splits))}.")
        speakers = [row.speaker for row in turns]
        return make_dialogue(
            name,
            [row.text or "" for row in turns],
            speakers if any(speakers) else None,
            [row.act for row in turns],
            {key: value for row in reversed(turns) if row.meta for key, value in json.loads(row.meta).items()},
            splits.pop() if splits else None,
            group=next((row.group_name for row in rows if row.group_name), ""),
            trace=Trace(rows[0].place, spoken, [row.place for row in rows], [row.number for row in rows]),
        )

    def __call__(self, records: Iterable[tuple[str, Any]], source: str) -> Iterator[Dialogue]:
        # An unnamed database is a temporary file, so memory stays bounded however the rows are scattered.
        with closing(sqlite3.connect("")) as database:
            database.execute(f"CREATE TABLE rows ({', '.join(Row._fields)})")
            insert = f"INSERT INTO rows VALUES ({', '.join('?' for _ in Row._fields)})"
            database.executemany(insert, self._rows(records, source))
            counts = "SELECT COUNT(*), COUNT(DISTINCT dialogue) FROM rows"
            total, names = database.execute(counts).fetchone()
            if total == names > 1 and "dialogue" not in self.given:
                raise InputError(
                    f"{source}: no two rows have the same dialogue id, so that column seems to number the rows. Name "
                    "the right one with --columns dialogue=NAME."
                )
            for name, group in groupby(database.execute(GROUPED), itemgetter(0)):
                rows = list(map(Row._make, islice(group, limits.MAX_TURNS + 1)))
                with at(rows[-1].place):
                    dialogue = self._dialogue(name, rows)
                if dialogue:
                    yield dialogue

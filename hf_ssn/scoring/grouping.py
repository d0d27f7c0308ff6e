"""A dialogue's value in a column by which scores are broken down. A time counts by its day."""

import datetime
import re
import sqlite3
from contextlib import suppress
from typing import Any

from hf_ssn.data_scripts.assembly.spool import ByRecord
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.columns import first_of, listed, plain
from hf_ssn.data_scripts.io.times import EPOCH, Clock, in_seconds, reading
from hf_ssn.data_scripts.other_columns import column_names, value_in, whole_records
from hf_ssn.data_scripts.reading import names
from hf_ssn.data_scripts.schema import trace_of
from hf_ssn.modeling.errors import InputError
from hf_ssn.scoring.results import Scored

PERIODS = {
    "day": "value",
    "week": "date(value, 'weekday 0', '-6 days')",
    "month": "substr(value, 1, 7)",
    "year": "substr(value, 1, 4)",
}
"""The SQL that gives a day's period. A week goes by its Monday."""
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"(?i)(?:[a-z]{{3,9}},? )?(\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[./-]\d\d?[./-]\d{{4}}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[ -]{MONTH}[ -]\d{{4}}|{MONTH} \d\d?,? \d{{4}})(?:(?:T|,? |,? at )\d\d?:\d\d.*)?"
)
STAMP = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")
TIME_NAME = re.compile(r"(?i).*(time|date|stamp|created|_at|\bts$).*")


class Grouping:
    """Reads the column before anything is scored, so that a wrong name or an unclear date is refused at once.

    Attributes:
        period: One of `PERIODS`, if that was asked for where the source has times and no column of that name.
    """

    def __init__(self, builder: DialogueBuilder, name: str, database: sqlite3.Connection, table: str) -> None:
        self.name, self.column, self.period = name, name, ""
        self.values, self.clock, self.unclear = ByRecord(database, table), Clock(), ""
        parts = builder.source.parts
        known = column_names(parts)
        if plain(name) in PERIODS:
            ends = {column.rpartition(".")[2]: column for column in reversed(known)}
            if not first_of(ends, [name]) and (time := first_of(ends, names.TIMES + names.OTHER_TIMES)):
                self.column, self.period = ends[time], plain(name)
        is_there = False
        for address, record in whole_records(parts):
            value = value_in(record, self.column)
            is_there |= value is not None
            if value:
                self.values[address] = value, self._day(value)
        if not is_there and not any(value_in(dialogue["meta"], name) for dialogue in builder.read()):
            there = f"The columns are: {listed(known)}." if known else f"The format {builder.format.name} has none."
            raise InputError(f"{builder.source.name}: there is no column {name!r} to break the scores down by. {there}")
        if self.unclear and len(self.clock.readings()) > 1:
            raise InputError(
                f"{builder.source.name}: in the column {self.column!r}, nothing tells whether {self.unclear} has its "
                "day or its month first. Write the dates as in 2024-01-31."
            )

    def _day(self, value: str) -> Any:
        """The seconds at some time of the day as it is written, or a pair of them that `Clock` tells between."""
        if STAMP.fullmatch(value) and TIME_NAME.fullmatch(self.column):
            return in_seconds(float(value))
        time = self.clock.read(date[1]) if (date := DATE.fullmatch(value)) else None
        if isinstance(time, tuple) and time[0] != time[1]:
            self.unclear = self.unclear or value
        return None if isinstance(time, str) else time

    def of(self, scored: Scored) -> tuple[str, bool]:
        """Its value, and whether that is a day. Where its rows differ, the first that it is judged on counts."""
        trace = trace_of(scored.dialogue)
        counted = (
            home for home, turn in zip(trace.homes, trace.spread(scored.turns), strict=False) if turn and turn.counts
        )
        found = (self.values.get(address) for addresses in (counted, trace.records) for address in addresses)
        value, day = next(filter(None, found), None) or (value_in(scored.dialogue["meta"], self.name) or "", None)
        if day is not None:
            with suppress(OverflowError):
                time = EPOCH + datetime.timedelta(seconds=reading(day, self.clock.readings()[0]))
                return time.date().isoformat(), True
        return value, False

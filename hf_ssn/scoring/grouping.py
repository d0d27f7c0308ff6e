"""A dialogue's value in a column by which scores are broken down. A time counts by its day."""

import datetime
import re
import sqlite3
from collections import Counter
from contextlib import suppress
from itertools import chain

from hf_ssn.data_scripts.assembly.spool import ByRecord
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.columns import first_of, listed, plain
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.times import DAY, EPOCH, NO_DAY, Clock, Time, in_seconds, reading
from hf_ssn.data_scripts.other_columns import column_named, column_names, last_key, value_in, whole_records
from hf_ssn.data_scripts.reading import names
from hf_ssn.data_scripts.schema import Dialogue, trace_of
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
EARLIEST_DATE = NO_DAY.timestamp() + DAY
"""An earlier time is an offset, or a time of day."""
STAMP = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?")
SERIAL, SERIAL_OF_EPOCH = re.compile(r"[45]\d{4}([.,]\d+)?"), 25_569
"""A date as a spreadsheet's number of days."""
DATE_NAME = re.compile(r"((?<![A-Za-z])(date|DATE)|Date)(?![a-z])")
TIME_NAME = re.compile(r"(?i).*(time|date|stamp|created|_at|\bts$).*")


class Grouping:
    """Reads the column before anything is scored, so that a wrong name or an unclear date is refused at once.

    Attributes:
        period: One of `PERIODS`, if that was asked for where no column has its name.
        column: Its full name. It is empty for a meta key, and for the times that the format's reader gives.
    """

    def __init__(self, builder: DialogueBuilder, name: str, database: sqlite3.Connection, table: str) -> None:
        self.name, self.values, self.clock, self.is_unclear = name, ByRecord(database, table), Clock(), False
        parts = builder.source.parts
        known = column_names(record for _, record in whole_records(parts))
        with at(builder.source.name):
            self.column = column_named(name, known) or ""
            self.period = plain(name) if plain(name) in PERIODS and not self.column else ""
            if self.period and (time := first_of(map(last_key, known), names.TIMES + names.OTHER_TIMES)):
                self.column = next(column for column in known if last_key(column) == time)
            for address, record in whole_records(parts) if self.column else ():
                if value := value_in(record, self.column):
                    self.values[address] = value, self._day(value)
            if not self.column:
                self.clock = parts[0].clock
                if Counter(any(self._own(dialogue)) for dialogue in builder.read()).keys() == {False}:
                    there = (
                        f"The columns are: {listed(known)}." if known else f"The format {builder.format.name} has none."
                    )
                    advice = "Name the one that has the time. " if self.period and known else ""
                    raise InputError(f"there is no column {name!r} to break the scores down by. {advice}{there}")
            if self.is_unclear and len(self.clock.readings()) > 1:
                raise InputError(
                    f"nothing tells whether the dates of {self.column or name!r} have their day or their month first. "
                    "Write them as in 2024-01-31."
                )

    def _noted(self, time: Time) -> Time:
        self.is_unclear |= isinstance(time, tuple) and time[0] != time[1]
        return None if isinstance(time, str) else time

    def _day(self, value: str) -> Time:
        """Some time of the day as it is written."""
        if STAMP.fullmatch(value) and TIME_NAME.fullmatch(self.column):
            return float(value)
        if SERIAL.fullmatch(value) and DATE_NAME.search(self.column):
            return (int(value[:5]) - SERIAL_OF_EPOCH) * DAY
        return self._noted(self.clock.read(date[1]) if (date := DATE.fullmatch(value)) else None)

    def _own(self, dialogue: Dialogue) -> tuple[str, Time]:
        time = self._noted(trace_of(dialogue).time) if self.period else None
        return value_in(dialogue["meta"], self.name), time if time and reading(time, 0) > EARLIEST_DATE else None

    def of(self, scored: Scored) -> tuple[str, bool]:
        """Its value, and whether that is a day. Where its rows differ, the first that it is judged on counts."""
        trace = trace_of(scored.dialogue)
        turns = zip(trace.homes, trace.spread(scored.turns), strict=False)
        addresses = chain((home for home, turn in turns if home and turn and turn.counts), trace.records)
        found = filter(None, map(self.values.get, addresses))
        value, day = next(found, ("", None)) if self.column else self._own(scored.dialogue)
        if day is not None:
            with suppress(OverflowError):
                time = EPOCH + datetime.timedelta(seconds=in_seconds(reading(day, self.clock.readings()[0])))
                return time.date().isoformat(), True
        return value, False

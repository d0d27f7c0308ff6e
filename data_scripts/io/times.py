"""Times as numbers that can be sorted, in a file that may not say whether its days or its months come first."""

import datetime
import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from dateutil import parser

from hf_ssn.data_scripts.schema import label

Time = float | tuple[float, float] | str | None
"""Seconds or the source's own unit; a pair, with the month first and with the day first; or text that is no time."""

NO_DAY = datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)
"""The day of a time that has none."""
DAY = 86_400
EARLIEST_STAMP = 1e8
NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d*)?([eE][-+]?\d{1,2})?")
MINUTES = re.compile(r"(?<=\d):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?")
DAY_AND_MONTH = re.compile(r"\D*(\d\d?)[./-] ?(\d\d?)[./-] ?\d\d")


def in_seconds(stamp: float) -> float:
    """A Unix time may also be in milliseconds, microseconds or nanoseconds."""
    while stamp > 1e11:
        stamp /= 1000
    return stamp


def _stamp(time: datetime.datetime) -> float:
    return (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp()


@lru_cache(maxsize=1 << 14)
def _parsed(text: str, day_first: bool) -> float | None:
    try:
        return _stamp(parser.parse(text, default=NO_DAY, dayfirst=day_first, tzinfos=lambda _, offset: offset or 0))
    except (ValueError, ArithmeticError):
        return None


class Clock:
    """Reads one file's times, and learns from them.

    Attributes:
        firsts: Holds 0 once a date has shown that months come first, and 1 once one has shown that days do.
        trend: How many more of a dialogue's rows are later than the one above than are earlier.
    """

    def __init__(self) -> None:
        self.firsts: set[int] = set()
        self.trend = 0

    def read(self, value: Any) -> Time:
        if isinstance(value, datetime.datetime) and value == value:  # pandas's NaT differs from itself.
            return _stamp(value)
        if not (text := label(value, "A time")):
            return None
        if NUMBER.fullmatch(text):  # A float would blur nanoseconds.
            return int(text) if text.isdecimal() and int(text) < 2**63 else float(text)
        if text[4:5] == "-":
            with suppress(ValueError):
                return _stamp(datetime.datetime.fromisoformat(text))
        return self._written(text) if len(text) < 60 and any(map(str.isdecimal, text)) else text

    def _written(self, text: str) -> Time:
        # dateutil takes a tenth of a millisecond, so it is asked once for each hour.
        hour, past = text, 0.0
        if minutes := MINUTES.search(text):
            hour = f"{text[: minutes.start()]}:00{text[minutes.end() :]}"
            past = 60 * int(minutes[1]) + float((minutes[2] or "0").replace(",", "."))
        date = DAY_AND_MONTH.match(text)
        if (usual := _parsed(hour, False)) is None:
            return text
        if date and (int(date[1]) > 12 or int(date[2]) > 12):
            self.firsts.add(int(date[1]) > 12)
        elif date and (other := _parsed(hour, True)) is not None and other != usual:
            return usual + past, other + past
        return usual + past

    def read_if_time(self, value: Any, stamps_only: bool = True) -> Time:
        """For a column that may hold something else, as `time` may hold a delay."""
        time = self.read(value)
        if isinstance(time, str) or (stamps_only and isinstance(time, int | float) and time < EARLIEST_STAMP):
            return None
        return time

    def readings(self) -> list[int]:
        """Which halves of a pair may be the right ones."""
        return sorted(self.firsts) or [0, 1]

    def gap(self, earlier: Time, later: Time) -> float:
        """The seconds from one time to the next, under the reading that brings them closest."""
        if earlier is None or later is None or isinstance(earlier, str) or isinstance(later, str):
            return 0
        if not isinstance(earlier, tuple) and not isinstance(later, tuple):
            return in_seconds(later) - in_seconds(earlier)
        gaps = (reading(later, half) - reading(earlier, half) for half in self.readings())
        return min(gaps, key=math.fabs)


def reading(time: Any, half: int) -> Any:
    return time[half] if isinstance(time, tuple) else time

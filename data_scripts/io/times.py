"""Times as numbers that can be sorted, in a file that may not say whether its days or its months come first."""

import datetime
import math
import re
from functools import lru_cache
from typing import Any

from dateutil import parser

from hf_ssn.data_scripts.schema import label

Time = float | tuple[float, float] | str | None
"""Seconds or the source's own unit; a pair, with the month first and with the day first; or text that is no time."""

NO_DAY = datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)
"""The day of a time that has none."""
EPOCH = datetime.datetime(1970, 1, 1)
DAY = 86_400
EARLIEST_STAMP = 1e8
ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
"""Hours from UTC, of which dateutil knows none."""
NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d*)?([eE][-+]?\d{1,2})?")
MINUTES = re.compile(r"(?<=\d):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?")
DAY_AND_MONTH = re.compile(r"\D*(\d\d?)[./-] ?(\d\d?)[./-] ?\d\d")


def in_seconds(stamp: float) -> float:
    """A Unix time may also be in milliseconds, microseconds or nanoseconds."""
    while stamp > 1e11:
        stamp /= 1000
    return stamp


def _stamp(time: datetime.datetime) -> float:
    return time.timestamp() if time.tzinfo else (time - EPOCH).total_seconds()


def _offset(zone: str | None, stated: int | None) -> int:
    return stated or 3600 * ZONES.get(zone or "", 0)


def _parsed(text: str, day_first: bool) -> float | None:
    try:
        return _stamp(parser.parse(text, default=NO_DAY, dayfirst=day_first, tzinfos=_offset))
    except (ValueError, ArithmeticError):
        return None


@lru_cache(maxsize=1 << 14)
def _readings(text: str) -> tuple[float | None, float | None, int | None]:
    """The time; another if the day may come first; and 1 if the day must come first, or 0 if the month must."""
    usual, date = _parsed(text, day_first=False), DAY_AND_MONTH.match(text)
    if usual is None or not date or date[1] == date[2]:
        return usual, None, None
    if max(int(date[1]), int(date[2])) > 12:
        return usual, None, int(int(date[1]) > 12)
    return usual, _parsed(text, day_first=True), None


class Clock:
    """Reads one file's times, and learns from them.

    Attributes:
        firsts: Holds 0 once a date has shown that months come first, and 1 once one has shown that days do.
        trend: How many more of the file's threads run forward in time than run backward.
    """

    def __init__(self) -> None:
        self.firsts: set[int] = set()
        self.trend = 0

    def read(self, value: Any) -> Time:
        if type(value) is datetime.datetime:
            return _stamp(value)
        if type(value) is dict:
            return self._stored(value)
        if not (text := value.strip() if type(value) is str else label(value, "A time")):
            return None
        if text[4:5] == "-":
            try:
                return _stamp(datetime.datetime.fromisoformat(text))
            except ValueError:
                pass
        if NUMBER.fullmatch(text):  # A float would blur nanoseconds.
            return int(text) if text.isdecimal() and int(text) < 2**63 else float(text)
        return self._written(text) if len(text) < 60 and any(map(str.isdecimal, text)) else text

    def _stored(self, value: dict[Any, Any]) -> Time:
        """As MongoDB, Firestore and protocol buffers store a time."""
        parts = {str(key).lstrip("$_"): part for key, part in value.items()}
        if isinstance(seconds := self.read(parts.get("seconds")), int | float):
            nanoseconds = parts.get("nanoseconds", parts.get("nanos"))
            return seconds + (nanoseconds / 1e9 if isinstance(nanoseconds, int) else 0)
        return self.read(parts.get("date", parts.get("numberLong")))

    def _written(self, text: str) -> Time:
        # dateutil takes a tenth of a millisecond, so it is asked once for each hour.
        hour, seconds = text, 0.0
        if minutes := MINUTES.search(text):
            hour = f"{text[: minutes.start()]}:00{text[minutes.end() :]}"
            seconds = 60 * int(minutes[1]) + float((minutes[2] or "0").replace(",", "."))
        return text if (time := self.past(hour, seconds)) is None else time

    def past(self, hour: str, seconds: float) -> Time:
        """So long after a time that is written out, or None if that is no time."""
        usual, other, first = _readings(hour)
        if first is not None:
            self.firsts.add(first)
        if usual is None:
            return None
        return usual + seconds if other is None else (usual + seconds, other + seconds)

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
        if type(earlier) is float and type(later) is float and later < 1e11:
            return later - earlier
        if earlier is None or later is None or isinstance(earlier, str) or isinstance(later, str):
            return 0
        if not isinstance(earlier, tuple) and not isinstance(later, tuple):
            return in_seconds(later) - in_seconds(earlier)
        gaps = (reading(later, half) - reading(earlier, half) for half in self.readings())
        return min(gaps, key=math.fabs)


def reading(time: Any, half: int) -> Any:
    return time[half] if isinstance(time, tuple) else time

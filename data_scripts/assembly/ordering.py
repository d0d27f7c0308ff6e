"""The order of a thread's messages: by their positions, or else by their times, or else as the source has them."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

from hf_ssn.data_scripts.io.times import DAY, NO_DAY, NUMBER, Clock, reading
from hf_ssn.data_scripts.reading.base import Message
from hf_ssn.modeling.errors import InputError

KEEP_ORDER = "To keep the rows' own order, pass --columns order="
DOTTED = re.compile(r"\d{1,9}(\.\d{1,9})*")
MIDNIGHT = NO_DAY.timestamp()
HOUR = 3600


def _fault(message: Message, cause: str) -> InputError:
    return InputError(f"{message.place}: {cause}" if message.place else cause)


def unreadable(message: Message, value: Any) -> InputError:
    cause = f"the order must be a number or a time such as 2024-01-31 09:30, not {str(value)[:50]!r}"
    return _fault(message, f"{cause}. {KEEP_ORDER}")


def ambiguous(message: Message) -> InputError:
    return _fault(
        message,
        "the order depends on whether the day or the month comes first in the dates, and none of them tells. Write "
        f"them as 2024-01-31. {KEEP_ORDER}",
    )


def _positions(texts: Sequence[str]) -> list[Any]:
    """None for a text that is no position. 1.10 follows 1.9, unless all are decimals with the same number of digits."""
    if all(map(str.isdecimal, texts)) and max(map(len, texts)) < 20:
        return list(map(int, texts))
    tails = [text.partition(".")[2] for text in texts if "." in text]
    has_tenth = len(set(map(len, tails))) > 1 and any(len(tail) > 1 and tail[-1] == "0" for tail in tails)
    if has_tenth or any("." in tail for tail in tails):
        return [tuple(map(int, text.split("."))) if DOTTED.fullmatch(text) else None for text in texts]
    positions: list[Any] = [float(text) if NUMBER.fullmatch(text) else None for text in texts]
    known = {position for position in positions if position is not None}
    if positions.count(None) == 1 and known and max(known) - min(known) == len(known):  # One gap, for one empty cell.
        gaps = (min(known) + step for step in range(len(known)) if min(known) + step not in known)
        positions[positions.index(None)] = next(gaps, None)
    return positions


def _by_key(keys: Sequence[Any], order: Sequence[int]) -> list[int]:
    """Sort `order`. A message with no key stays behind the one before it."""
    if None in keys:
        keys, last = list(keys), min(key for key in keys if key is not None)
        for index in order:
            keys[index] = last = last if keys[index] is None else keys[index]
    return sorted(order, key=keys.__getitem__)


def _past_midnight(times: list[Any]) -> list[Any]:
    """Times that have no day, with those after midnight moved behind those before it."""
    known = [time for time in times if time is not None]
    if len(set(known)) < 2 or not MIDNIGHT <= min(known) <= max(known) < MIDNIGHT + DAY:
        return times
    early, late = max(pairwise(sorted(known)), key=lambda pair: pair[1] - pair[0])
    if late - early <= (18 if known == sorted(known) else 12) * HOUR:
        return times
    return [time + DAY if time is not None and time <= early else time for time in times]


def _by_time(messages: Sequence[Message], times: list[Any], trend: int) -> list[int]:
    times = _past_midnight(times)
    known, order = [time for time in times if time is not None], list(range(len(times)))
    if not known:
        return order
    falls = known[0] > known[-1] or (known[0] == known[-1] and trend < 0)
    if falls and known == sorted(known, reverse=True):  # Newest first, so ties are too. A row may hold two messages.
        rows = [list(row) for _, row in groupby(order, lambda index: messages[index].record or index)]
        order = [index for row in reversed(rows) for index in row]
    return _by_key(times, order)


def _timed(messages: Sequence[Message], clock: Clock) -> list[int]:
    times: list[Any] = [message.time for message in messages]
    kinds = set(map(type, times))
    if str in kinds:
        if unread := [message for message in messages if isinstance(message.time, str) and message.text]:
            raise unreadable(unread[0], unread[0].time)
        times = [None if isinstance(time, str) else time for time in times]
    if tuple not in kinds:
        return _by_time(messages, times, clock.trend)
    orders = [_by_time(messages, [reading(time, half) for time in times], clock.trend) for half in clock.readings()]
    if orders[0] != orders[-1]:
        raise ambiguous(next(message for message in messages if isinstance(message.time, tuple)))
    return orders[0]


def _counting_serials(messages: Sequence[Message], has_times: bool) -> list[str]:
    """The values of a column named `order`, if they count the turns. They may be a shop's order numbers."""
    texts = [message.serial for message in messages]
    rows = {message.record: message.serial for message in messages if message.serial}
    if not all(map(NUMBER.fullmatch, rows.values())):
        return []
    numbers = sorted(map(float, rows.values()))
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if numbers[0] <= 1 or steps == {1} or (len(numbers) > 2 and len(steps) == 1 and steps != {0}):
        return texts
    if 0 in steps or has_times or len(rows) < sum(bool(message.text) for message in messages):
        return []
    if numbers != list(map(float, rows.values())):
        raise _fault(
            messages[0],
            "the column 'order' may hold the turns' positions, or order numbers. To sort by it, pass --columns "
            f"order=order. {KEEP_ORDER}",
        )
    return []


def order_of(messages: Sequence[Message], clock: Clock) -> Sequence[int]:
    """The messages' indices, oldest first."""
    order: Sequence[int] = range(len(messages))
    times: list[Any] = [message.time for message in messages]
    turns, serials = [message.turn for message in messages], [message.serial for message in messages]
    some_times = times.count(None) < len(times)
    if not (any(turns) or any(serials)):
        rises = set(map(type, times)) == {float} and times[0] < times[-1] < times[0] + HOUR and times == sorted(times)
        return order if rises or not some_times else _timed(messages, clock)
    texts = [message.text for message in messages]
    has_times = some_times and not any(
        text and isinstance(time, str | None) for text, time in zip(texts, times, strict=True)
    )
    counted = turns if any(turns) else _counting_serials(messages, has_times) if any(serials) else []
    if not any(counted):
        return _timed(messages, clock) if some_times else order
    positions = _positions(counted)
    lacking = [index for index in order if positions[index] is None and texts[index]]
    if has_times and (lacking or len(set(positions)) < len(positions)):
        order = _timed(messages, clock)
        if lacking:
            return order
    for index in lacking:
        if counted[index]:
            raise unreadable(messages[index], counted[index])
    return order if positions.count(None) == len(positions) else _by_key(positions, order)

"""What each column holds, in a table whose rows are messages or exchanges."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from hf_ssn.data_scripts.io.columns import Found, find_columns, first_of, plain
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import SAMPLED_RECORDS

FLAG = re.compile(r"(?i)true|false|yes|no|y|n|[\w-]*\d[\w-]*")


@dataclass(frozen=True, slots=True)
class RowColumns:
    """Each is None, or empty, where a row has no such column.

    Attributes:
        found: The columns of each role that the user can name.
        channel: That of an endless chat's name, in a table that has no dialogue ids.
        withheld: That which marks internal notes or deleted messages.
        serial: A column named `order`, which may count the turns or may not.
        times: The column of the time, or those of the date and of the time of day.
        is_time: Whether that has a name that can mean nothing else, so that a value that is no time is a fault.
        is_offset: Whether it may count the seconds from a call's start.
        wraps: Whether the fields may be one level down.
        has_extras: Whether there is an act, a link or anything about the dialogue as a whole.
        is_plain: Whether there is a dialogue, a speaker, a text, and at most a turn and a time that is surely one.
    """

    found: Found
    dialogue: str | None
    text: str | None
    speaker: str | None
    role: str | None
    kind: str | None
    id: str | None
    parent: str | None
    channel: str | None
    withheld: str | None
    turn: str | None
    serial: str | None
    times: list[str]
    is_time: bool
    is_offset: bool
    wraps: bool
    has_extras: bool
    is_plain: bool

    def unused(self, keys: Iterable[Any]) -> list[Any]:
        used = {*chain(*self.found.values()), *self.times, self.role, self.kind, self.id, self.parent, self.channel}
        used.add(self.withheld)
        return [key for key in keys if key not in used and str(key).strip()]


def _links(found: Found, beside: fields.Beside, given: Found) -> tuple[str | None, str | None]:
    """The columns of a message's id and of its parent's. Neither counts without the other."""
    name = next(iter(found["id"]), None) if "id" in given else beside.id
    parent = next(iter(found["parent"]), None) if "parent" in given else beside.parent
    is_taken = "dialogue" in given and found["dialogue"] == [name]
    return (name, parent) if name and parent and not is_taken else (None, None)


def row_columns(keys: tuple[Any, ...], given: Found) -> RowColumns:
    found = find_columns([key for key in keys if isinstance(key, str)], names.ROW_COLUMNS, given)
    beside = fields.keys_beside(keys)
    name, parent = _links(found, beside, given)
    if found["dialogue"] == [name]:
        found["dialogue"] = []
    dialogue, text, speaker, order = (
        next(iter(found[role]), None) for role in ("dialogue", "text", "speaker", "order")
    )
    serial = order if order and plain(order) == "order" and "order" not in given else None
    time = None if "order" in given else first_of(keys, names.TIMES + names.OTHER_TIMES + names.OFFSETS)
    of_day = first_of(keys, ["time"]) if time and plain(time) == "date" else None
    times = [column for column in (time, of_day) if column]
    is_time, has_extras = (
        bool(first_of(times, names.TIMES)),
        bool(parent or serial or any(found[role] for role in ("act", *names.ABOUT))),
    )
    has_more = (
        has_extras or beside.kind or beside.role not in (None, speaker) or given.get("order") or (times and not is_time)
    )
    return RowColumns(
        found=found,
        dialogue=dialogue,
        text=text,
        speaker=speaker,
        role=beside.role,
        kind=beside.kind,
        id=name,
        parent=parent,
        channel=None if dialogue or "dialogue" in given else first_of(keys, names.CHANNELS),
        withheld=beside.withheld,
        turn=None if serial else order,
        serial=serial,
        times=times,
        is_time=is_time,
        is_offset=bool(first_of(times, names.OFFSETS)),
        wraps=any(key in keys for key in fields.ENVELOPES),
        has_extras=has_extras,
        is_plain=bool(dialogue and speaker and text and not has_more and not beside.withheld),
    )


def _has_two_speakers(part: Part) -> bool:
    """Whether two rows of one dialogue name different speakers."""
    first = part.objects[0]
    dialogue, speaker = (first_of(first, names.names_in(usual)) for usual in (names.SESSIONS, names.SPEAKERS))
    pairs = {(str(row.get(dialogue)), str(row.get(speaker))) for row in part.objects}
    return dialogue is not None and "speaker" not in part.given and len(dict(pairs)) < len(pairs)


def exchange_columns(part: Part) -> tuple[str, str] | None:
    """The columns of a message and of its reply, if the rows have both. A column `reply` may hold flags or ids."""
    keys = next(filter(None, (fields.exchange_keys(row, part.given) for row in part.objects[:SAMPLED_RECORDS])), None)
    if keys is None or "response" in part.given:
        return keys
    if not first_of(keys[:1], names.names_in(names.TEXTS)):
        return keys
    has_words = any(
        isinstance(reply := row.get(keys[1]), str) and reply.strip() and not FLAG.fullmatch(reply.strip())
        for row in part.objects
    )
    return keys if has_words and not _has_two_speakers(part) else None

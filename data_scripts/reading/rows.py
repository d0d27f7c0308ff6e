"""Records that are one message each, or one exchange: their dialogue, their order and their reply links."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from hf_ssn.data_scripts.io.columns import (
    Found,
    cell,
    check_given,
    find_columns,
    first_of,
    listed,
    plain,
    require_columns,
)
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.sheets import ErrorCell
from hf_ssn.data_scripts.io.times import Time, reading
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import NO_TEXT, NOT_SPOKEN, Message
from hf_ssn.data_scripts.reading.parts import Part, Record
from hf_ssn.data_scripts.reading.records import SAMPLED_RECORDS, UNUSED_COLUMN, declare_acts
from hf_ssn.data_scripts.schema import is_missing, label, name_of, utterance
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import is_unspoken, kind_of_role, message_text

POSITION = re.compile(r"-?\d+(\.\d+)*")
FLAG = re.compile(r"(?i)true|false|yes|no|y|n|[\w-]*\d[\w-]*")
REDDIT_PREFIX = re.compile(r"^t[13]_")
# Columns that cannot be a dialogue's id under another name.
HARMLESS = {*map(plain, [*names.MESSAGE_IDS, *names.OTHER_TIMES, *names.OFFSETS, *names.names_in(names.SPEAKERS)])}
HARMLESS |= {
    *map(
        plain,
        ["end", "end_time", "duration", "attachments", "reactions", "name", "words", "confidence", "tool_call_id"],
    )
}
HARMLESS |= {"toolcalls", "functioncall", "refusal", "model"}


class Columns(NamedTuple):
    """What each column of a row holds.

    Attributes:
        times: The column of the time, or those of the date and of the time of day.
        is_time: Whether that has a name that can mean nothing else, so that a value that is no time is a fault.
        channel: The column of an endless chat's name, in a table that has no dialogue ids.
    """

    found: Found
    beside: fields.Beside
    turn: str | None
    serial: str | None
    times: list[str]
    is_time: bool
    is_offset: bool
    channel: str | None
    wraps: bool
    has_about: bool

    def unused(self, keys: Mapping[Any, Any]) -> list[Any]:
        beside = self.beside._replace(time=None, id=self.beside.parent and self.beside.id)
        used = {*chain(*self.found.values()), *beside, *self.times, self.channel}
        return [key for key in keys if key not in used and str(key).strip()]


class RowReader:
    """`given` names the columns of a product's own log, in place of the user's."""

    def __init__(self, part: Part, given: Found | None = None) -> None:
        self.part, self.given = part, (given or {}) | part.given
        self.columns = lru_cache(maxsize=256)(self._columns)
        self.last: tuple[str, Time] = "", None
        self.system_speaks = False

    def _columns(self, keys: tuple[Any, ...]) -> Columns:
        texts, given = [key for key in keys if isinstance(key, str)], self.given
        found, beside = find_columns(texts, names.ROW_COLUMNS, given), fields.keys_beside(keys)
        for role in ("id", "parent"):
            if role in given:
                beside = beside._replace(**{role: next(iter(found[role]), None)})  # type: ignore[arg-type]
        if beside.id is None or (beside.parent and "dialogue" in given and [beside.id] == found["dialogue"]):
            beside = beside._replace(parent=None)
        if beside.parent and found["dialogue"] == [beside.id]:
            found["dialogue"] = []
        order = next(iter(found["order"]), None)
        serial = order if order and plain(order) == "order" and "order" not in given else None
        time = None if "order" in given else first_of(texts, names.TIMES + names.OTHER_TIMES + names.OFFSETS)
        times = [time] if time else []
        if time and plain(time) == "date" and (of_day := first_of(texts, ["time"])):
            times.append(of_day)
        channel = None if found["dialogue"] or "dialogue" in given else first_of(texts, names.CHANNELS)
        return Columns(
            found,
            beside,
            None if serial else order,
            serial,
            times,
            bool(first_of(times, names.TIMES)),
            bool(first_of(times, names.OFFSETS)),
            channel,
            any(key in keys for key in fields.ENVELOPES),
            any(found[role] for role in ("meta", "split", "group")),
        )

    def opened(self, value: Any) -> tuple[Mapping[Any, Any], Columns]:
        if type(value) is not dict and not isinstance(value, Mapping):
            raise InputError(f"Expected an object, not {str(value)[:50]!r}.")
        columns = self.columns(tuple(value))
        if columns.wraps and (inner := fields.unwrapped(value)) is not value:
            return inner, self.columns(tuple(inner))
        return value, columns

    def is_one_chat(self, row: Mapping[Any, Any], columns: Columns) -> bool:
        """Whether rows that name no dialogue are one chat, as no other column could be telling dialogues apart."""
        if self.given.get("dialogue") == []:
            return True
        speaks = columns.found["speaker"] or fields.kind_in(row, columns.beside.kind)
        return bool(speaks) and all(plain(str(key)) in HARMLESS for key in columns.unused(row))

    def time(self, row: Mapping[Any, Any], columns: Columns, thread: str) -> Time:
        clock, keys = self.part.clock, columns.times
        value = row[keys[0]]
        if len(keys) == 2 and ":" in (of_day := label(row[keys[1]], "A time")):
            value = f"{label(value, 'A date').removesuffix(' 00:00:00')} {of_day}"
        time = clock.read(value) if columns.is_time else clock.read_if_time(value, not columns.is_offset)
        return self._noted(thread, time)

    def _noted(self, thread: str, time: Time) -> Time:
        """Tell the clock which way the file runs."""
        (last_thread, last), self.last = self.last, (thread, time)
        if thread == last_thread and time != last and type(time) is type(last) is not str and time and last:
            self.part.clock.trend += 1 if reading(time, 0) > reading(last, 0) else -1
        return time

    def placed(self, record: Record, row: Mapping[Any, Any], columns: Columns, thread: str, *said: Any) -> Message:
        """A message of this row, from its speaker, its text, and the reason if it has none."""
        speaker, text, silence = said
        found, beside = columns.found, columns.beside
        time = self.time(row, columns, thread) if columns.times else None
        turn = label(row[columns.turn], "An order") if columns.turn else ""
        if turn and "order" in self.given and not POSITION.fullmatch(turn):
            turn, time = "", self._noted(thread, self.part.clock.read(row[columns.turn]))
        about = None
        if columns.has_about:
            meta, split, group = fields.about_record(row, found, with_meta=False)
            about = {key: said for key, value in (meta or {}).items() if (said := label(value, "Meta"))}, split, group
        act = cell(row, found["act"]) if found["act"] else None
        parent = name = ""
        if beside.parent:
            parent, name = (REDDIT_PREFIX.sub("", fields.identity(row[key])) for key in (beside.parent, beside.id))
        return Message(
            thread,
            speaker,
            text,
            time,
            parent,
            name,
            record.place,
            record.address,
            None if act is None else label(act, "An act"),
            turn,
            label(row[columns.serial], "An order") if columns.serial else "",
            about,
            not (found["dialogue"] or beside.parent or columns.turn),
            silence,
        )

    def _said(self, row: Mapping[Any, Any], columns: Columns) -> tuple[str | None, str | None, str]:
        """A row's speaker, its text, and the reason if it has none."""
        found, beside = columns.found, columns.beside
        who = cell(row, found["speaker"])
        speaker = (name_of(who, "A speaker") if type(who) is str else fields.person(who)) if found["speaker"] else None
        kind = fields.kind_in(row, beside.kind) if beside.kind else ""
        speaker = speaker or kind or speaker
        role = fields.role_in(row, beside.role) if beside.role and row[beside.role] is not who else speaker or ""
        text = row[found["text"][0]] if found["text"] else None
        if isinstance(text, ErrorCell):
            return speaker, None, "a cell that shows an error such as #NAME?"
        for name in (role, speaker or ""):
            if is_unspoken(name) and not (self.system_speaks and name.lower() == "system"):
                return name, None, NOT_SPOKEN if text else NO_TEXT
        if kind and is_unspoken(kind) and kind != (speaker or "").lower():
            return kind, None, NOT_SPOKEN
        if not isinstance(text, str | list | dict):
            if isinstance(text, bytes):
                raise InputError(f"The column {found['text'][0]!r} must hold text, not bytes.")
            text = label(text, "An utterance")
        if not isinstance(text, str) or not text[:1].isalnum():
            text = None if kind is None and not text else message_text(row, role, text)
        return speaker, None if text is None else utterance(text), NO_TEXT

    def _system_speaks(self) -> bool:
        """Whether "system" is the agent of a task-oriented corpus: it answers, and nobody else does."""
        speakers: dict[str, list[str]] = {}
        for row, columns in map(self.opened, self.part.objects):
            who = fields.person(cell(row, columns.found["speaker"])) or fields.kind_in(row, columns.beside.kind) or ""
            speakers.setdefault(fields.identity(cell(row, columns.found["dialogue"])), []).append(who.lower())
        others = [{who for who in said if who and not is_unspoken(who)} for said in speakers.values()]
        has_agent = any(len(names) > 1 or "bot" in map(kind_of_role, names) for names in others)
        return not has_agent and any("system" in said[1:] for said in speakers.values())

    def begin(self) -> Columns | None:
        """Check the columns that the user gave, and report those that go unread."""
        if not (objects := self.part.objects):
            return None
        declare_acts(self.part)
        with at(self.part.first_place):
            rows = list(map(self.opened, objects))
            check_given(list(dict.fromkeys(str(key) for row, _ in rows for key in row)), self.part.given)
            self.system_speaks = self._system_speaks()
            if not (with_text := [columns for _, columns in rows if columns.found["text"]]):
                require_columns(rows[0][1].found, rows[0][0], ["text"])
        for key in dict.fromkeys(key for row, columns in rows for key in columns.unused(row)):
            self.part.skip(f"{self.part.name}, column {key!r}", UNUSED_COLUMN)
        return next((columns for columns in with_text if columns.beside.parent), with_text[0])

    def _thread(self, row: Mapping[Any, Any], columns: Columns, first: Columns | None) -> str | None:
        """None for a row that should name its dialogue and does not."""
        if keys := columns.found["dialogue"]:
            return fields.identity(row[keys[0]]) or None
        if first is None or first.found["dialogue"]:
            return None
        if first.beside.parent:
            return ""
        return (columns.channel and fields.identity(row[columns.channel])) or self.part.title

    def messages(self) -> Iterator[Message]:
        first = self.begin()
        for record in self.part.records():
            try:  # Not `at`, which would take a twentieth of the time.
                row, columns = self.opened(record.value)
                if first and first.beside.parent and not columns.beside.parent:  # A root may lack the key.
                    row, columns = self.opened({**row, first.beside.parent: None})
                said, thread = self._said(row, columns), self._thread(row, columns, first)
                if thread is not None:
                    yield self.placed(record, row, columns, thread, *said)
                elif said[1]:
                    raise InputError(_no_dialogue(row, first))
                else:
                    self.part.skip(record.place, NO_TEXT)
            except InputError as error:
                raise InputError(f"{record.place}: {error}") from None


def _no_dialogue(row: Mapping[Any, Any], first: Columns | None) -> str:
    if first and first.found["dialogue"]:
        return f"The row names no dialogue in the column {first.found['dialogue'][0]!r}."
    return f"The row names no dialogue. Its columns are: {listed(row)}. Name it with --columns dialogue=NAME."


def exchange_columns(part: Part) -> tuple[str, str] | None:
    """The columns of a message and of its reply, if the rows have both."""
    keys = next(filter(None, (fields.exchange_keys(row, part.given) for row in part.objects[:SAMPLED_RECORDS])), None)
    if keys is None or "response" in part.given:
        return keys
    replies = [reply for row in part.objects if not is_missing(reply := row.get(keys[1]))]
    has_words = any(isinstance(reply, str) and not FLAG.fullmatch(reply.strip()) for reply in replies)
    return keys if has_words or not first_of(keys[:1], names.names_in(names.TEXTS)) else None

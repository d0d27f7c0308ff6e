"""Reading records that are one message each: their dialogue, speaker, text, order and reply link."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.columns import Found, cell, check_given, first_of, listed, require_columns
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.sheets import ErrorCell
from hf_ssn.data_scripts.io.times import Time
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import NO_TEXT, NOT_SPOKEN, NOTICE, Message, message_of
from hf_ssn.data_scripts.reading.parts import Part, Record
from hf_ssn.data_scripts.reading.records import UNUSED_COLUMN, declare_acts
from hf_ssn.data_scripts.reading.row_columns import RowColumns, row_columns
from hf_ssn.data_scripts.schema import About, label, utterance
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import instruction_in, is_unspoken, kind_of_role, message_text

POSITION = re.compile(r"-?\d+(\.\d+)*")
NOT_OF_THE_ID = re.compile(r"^t[13]_|(?<=\d)\.0$")  # Reddit's prefixes, and what pandas adds in a column with gaps.

Row = Mapping[Any, Any]
Said = tuple[str | None, str | None, str]
"""A speaker, a text, and the reason if there is none."""


class RowReader:
    """`given` names the columns of a product's own log. The user's choice comes first."""

    def __init__(self, part: Part, given: Found | None = None) -> None:
        self.part, self.given = part, (given or {}) | part.given
        self.columns = lru_cache(maxsize=256)(partial(row_columns, given=self.given))
        self.system_speaks = self.kinds_tell_speech = False
        self.speaker_named = lru_cache(maxsize=1024)(self._speaker_named)

    def opened(self, value: Any) -> tuple[Row, RowColumns]:
        if type(value) is not dict and not isinstance(value, Mapping):
            raise InputError(f"Expected an object, not {str(value)[:50]!r}.")
        columns = self.columns(tuple(value))
        if columns.wraps and (inner := fields.unwrapped(value)) is not value:
            return inner, self.columns(tuple(inner))
        return value, columns

    def is_one_chat(self, row: Row, columns: RowColumns) -> bool:
        """Whether rows that name no dialogue are one chat, as no other column could be telling dialogues apart."""
        if self.given.get("dialogue") == []:
            return True
        speaks = columns.speaker or kind_of_role(fields.kind_in(row, columns.kind) or "")
        return (
            bool(speaks)
            and not self.part.route
            and all(first_of([key], names.OF_ONE_MESSAGE) for key in columns.unused(row))
        )

    def _time(self, row: Row, columns: RowColumns) -> Time:
        clock, keys = self.part.clock, columns.times
        if columns.is_time:
            return clock.read(row[keys[0]])
        value = row[keys[0]]
        if len(keys) == 2 and ":" in (of_day := label(row[keys[1]], "A time")):
            value = f"{label(value, 'A date').removesuffix(' 00:00:00')} {of_day}"
        return clock.read_if_time(value, stamps_only=not columns.is_offset)

    def placed(self, record: Record, row: Row, columns: RowColumns, thread: str, said: Said) -> Message:
        """What is said in a row, with the row's place in its thread."""
        time = self._time(row, columns) if columns.times else None
        turn = label(row[columns.turn], "An order") if columns.turn else ""
        if turn and "order" in self.given and not POSITION.fullmatch(turn):
            turn, time = "", self.part.clock.read(row[columns.turn])
        parent = name = serial = ""
        act = about = None
        if columns.has_extras:
            act, about = label(cell(row, columns.found["act"]), "An act"), fields.about_row(row, columns.found)
            serial = label(row[columns.serial], "An order") if columns.serial else ""
            if columns.parent:
                parent, name = (
                    NOT_OF_THE_ID.sub("", fields.identity(row[key])) for key in (columns.parent, columns.id)
                )
        speaker, text, silence = said
        if text is None and silence == NOT_SPOKEN and (system := instruction_in(speaker or "", row.get(columns.text))):
            about = tuple(About(*about or ())._replace(system=system))
        place, _, address, _ = record
        endless = not (columns.dialogue or columns.parent or columns.turn)
        role = fields.role_in(row, columns.role) or fields.kind_in(row, columns.kind) or ""
        where = parent, name, place, address
        return message_of((thread, speaker, text, time, *where, act, turn, serial, about, endless, silence, role))

    def _is_silent(self, name: str) -> bool:
        return is_unspoken(name) and not (self.system_speaks and name.lower() == "system")

    def _speaker_named(self, who: str) -> tuple[str, bool]:
        return (name := fields.person(who)), self._is_silent(name) and fields.is_silent_speaker(name)

    def _said(self, row: Row, columns: RowColumns) -> Said:
        who, text = row.get(columns.speaker), row.get(columns.text)
        speaker, is_silent = self.speaker_named(who if type(who) is str else fields.person(who))
        kind = fields.kind_in(row, columns.kind) if columns.kind else ""
        if self.kinds_tell_speech and fields.is_other_event(columns.kind, kind):
            return speaker, None, NOTICE
        if columns.withheld and fields.is_withheld(row, columns.withheld):
            return speaker, None, "an internal note or a deleted message"
        kind = None if kind == fields.NOTICE else kind
        role = speaker = speaker or kind or ""
        if columns.role and columns.role != columns.speaker:
            role = fields.role_in(row, columns.role)
        if (columns.role or kind) and fields.is_of_the_user(columns.speaker, kind or role):
            role = speaker = kind or role
        if is_silent or (columns.role and self._is_silent(role)) or (kind and self._is_silent(kind)):
            return next(filter(self._is_silent, (role, speaker, kind or ""))), None, NOT_SPOKEN if text else NO_TEXT
        if type(text) is str and text[:1].isalnum():
            return speaker, utterance(text), NO_TEXT
        if isinstance(text, ErrorCell):
            return speaker, None, "a cell that shows an error such as #NAME?"
        if isinstance(text, bytes):
            raise InputError(f"The column {columns.text!r} must hold text, not bytes.")
        text = text if isinstance(text, list | dict) else label(text, "An utterance")
        text = None if kind is None and not text else message_text(row, role, text)
        return speaker, text and utterance(text), NO_TEXT

    def _system_speaks(self, rows: list[tuple[Row, RowColumns]]) -> bool:
        """Whether "system" is the agent of a task-oriented corpus: it answers, and nobody else does."""
        threads: dict[str, list[str]] = {}
        for row, columns in rows:
            who = fields.person(row.get(columns.speaker)) or fields.kind_in(row, columns.kind) or ""
            threads.setdefault(fields.identity(row.get(columns.dialogue)), []).append(who.lower())
        others = [{who for who in said if who and not fields.is_silent_speaker(who)} for said in threads.values()]
        if any(len(speakers) > 1 or "bot" in map(kind_of_role, speakers) for speakers in others):
            return False
        if max(map(len, threads.values())) == 1:  # The first rows do not tell.
            return not rows[0][1].role
        return any("system" in said[1:] for said in threads.values())

    def begin(self) -> RowColumns | None:
        """Check the columns that the user gave, and report those that go unread. Gives a typical row's columns."""
        if not (objects := self.part.objects):
            return None
        declare_acts(self.part)
        with at(self.part.first_place):
            rows = list(map(self.opened, objects))
            check_given(list(dict.fromkeys(str(key) for row, _ in rows for key in row)), self.part.given)
            self.system_speaks = self._system_speaks(rows)
            # A column `type` may be of topics, of which "service" is one.
            kinds = (fields.kind_in(row, own.kind) for row, own in rows if label(row.get(own.kind), "A type"))
            self.kinds_tell_speech = any(kind not in (None, fields.NOTICE) for kind in kinds)
            if not (with_text := [columns for _, columns in rows if columns.text]):
                require_columns(rows[0][1].found, rows[0][0], ["text"])
        for key in dict.fromkeys(key for row, columns in rows for key in columns.unused(row)):
            self.part.skip(f"{self.part.name}, column {key!r}", UNUSED_COLUMN)
        return next((columns for columns in with_text if columns.parent), with_text[0])

    def _thread(self, row: Row, columns: RowColumns, typical: RowColumns | None) -> str | None:
        """None for a row that should name its dialogue and does not."""
        if columns.dialogue:
            return fields.identity(row[columns.dialogue]) or None
        if typical is None or typical.dialogue:
            return None
        return "" if typical.parent else fields.identity(row.get(columns.channel)) or self.part.title or "1"

    def _plain_message(self, record: Record) -> Message | None:
        """The message of the commonest kind of row, in half the time. None for any other row."""
        place, row, address, _ = record
        if type(row) is not dict or not (columns := self.columns(tuple(row))).is_plain:
            return None
        thread, who, text = row[columns.dialogue], row[columns.speaker], row[columns.text]
        if not (type(who) is type(text) is str and text[:1].isalnum() and len(text) <= limits.MAX_UTTERANCE_CHARACTERS):
            return None
        if kind_of_role(who) in ("system", "tool") or not (thread := fields.identity(thread)):
            return None
        time = self.part.clock.read(row[columns.times[0]]) if columns.times else None
        turn = label(row[columns.turn], "An order") if columns.turn else ""
        return message_of(
            (thread, who.strip(), text, time, "", "", place, address, None, turn, "", None, False, NO_TEXT, "")
        )

    def messages(self) -> Iterator[Message]:
        typical = self.begin()
        link = typical.parent if typical else None
        for record in self.part.records():
            try:  # Not `at`, which would take a twentieth of the time.
                if not link and (message := self._plain_message(record)):
                    yield message
                    continue
                row, columns = self.opened(record.value)
                if link and not columns.parent:  # A root may lack the key.
                    row, columns = self.opened({**row, link: None})
                said, thread = self._said(row, columns), self._thread(row, columns, typical)
                if thread is not None:
                    yield self.placed(record, row, columns, thread, said)
                elif not said[1]:
                    self.part.skip(record.place, NO_TEXT)
                elif typical and typical.dialogue:
                    raise InputError(f"The row names no dialogue in the column {typical.dialogue!r}.")
                else:
                    raise InputError(f"The row names no dialogue. Its columns are: {listed(row)}.")
            except InputError as error:
                raise InputError(f"{record.place}: {error}") from None

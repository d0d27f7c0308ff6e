"""Gathering loose messages into threads, and cutting an endless chat into sessions."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from hf_ssn.data_scripts.assembly.branches import Roots
from hf_ssn.data_scripts.assembly.ordering import ambiguous, order_of, unreadable
from hf_ssn.data_scripts.assembly.spool import Groups
from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.times import Clock, reading
from hf_ssn.data_scripts.reading.base import Message, message_of
from hf_ssn.data_scripts.schema import About, check_turns
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import is_blank, is_tool

SESSION_PAUSE_SECONDS = 6 * 3600
SESSION_MESSAGES = 5000
WAITING_CHARACTERS, MESSAGE_CHARACTERS = 200_000, 200


def about_rows(name: str, messages: Sequence[Message]) -> About:
    """The first row that has a value gives it."""
    if not (abouts := [(message.text is not None, About(*message.about)) for message in messages if message.about]):
        return About()
    if len(splits := {about.split for is_turn, about in abouts if is_turn and about.split}) > 1:
        raise InputError(f"Dialogue {name!r} is in two splits: {' and '.join(sorted(splits))}.")
    return About(
        {key: value for is_turn, about in reversed(abouts) if is_turn for key, value in (about.meta or {}).items()},
        splits.pop() if splits else None,
        next((about.group for _, about in abouts if about.group), ""),
    )


def without_idle_blanks(messages: list[Message]) -> list[Message]:
    """A blank row is a turn only if it replies to an earlier turn and calls no tool."""
    if all(message.text and message.text[0].isalnum() for message in messages):
        return messages
    begun = False
    for number, message in enumerate(messages):
        text = message.text
        if text is not None and not text[:1].isalnum() and is_blank(text):
            following = messages[number + 1].speaker if number + 1 < len(messages) else None
            if not begun or is_tool(following or ""):
                messages[number], text = message._replace(text=None), None
        begun = begun or text is not None
    return messages


def _sessions(messages: Iterable[Message], clock: Clock) -> Iterator[list[Message]]:
    session: list[Message] = []
    last = None
    for message in messages:
        if message.time is not None:
            if session and clock.gap(last, message.time) >= SESSION_PAUSE_SECONDS:
                yield session
                session = []
            last = message.time
        session.append(message)
        if len(session) == SESSION_MESSAGES:
            yield session
            session = []
    if session:
        yield session


class Gatherer:
    """Takes messages in any order, and gives their threads in the order of their first texts."""

    def __init__(self, database: sqlite3.Connection, clock: Clock) -> None:
        self.clock, self.roots = clock, Roots(database)
        self.runs, self.chats = Groups(database, "runs"), Groups(database, "chats")
        self.waiting: dict[str, list[Message]] = defaultdict(list)
        self.ranks: dict[str, int] = {}
        self.count = self.size = 0
        self.latest: dict[str, float] = {}
        self.unsorted: set[str] = set()

    def add(self, message: Message) -> None:
        if not (thread := message.thread):
            self.roots.add(message)
            return
        self.waiting[thread].append(message)
        self.count += 1
        self.size += MESSAGE_CHARACTERS
        if text := message.text:
            self.size += len(text)
            if thread not in self.ranks:
                self.ranks[thread] = self.count
        if self.size > WAITING_CHARACTERS:
            self._store()

    def _store(self) -> None:
        """A thread's messages mostly come close together, and are then stored together."""
        for thread, run in self.waiting.items():
            self.runs.add(thread, self.ranks.get(thread), list(map(tuple, run)))
            first, last = reading(run[0].time, 0), reading(run[-1].time, 0)
            if isinstance(first, int | float) and isinstance(last, int | float):
                self.clock.trend += (first < last) - (first > last)
            if run[0].endless and not run[0].turn:
                self._note_order(thread, [message.time for message in run])
        self.waiting.clear()
        self.ranks.clear()
        self.size = 0

    def _note_order(self, chat: str, times: list[Any]) -> None:
        """Most chats come oldest first, and need no sorting."""
        if set(map(type, times)) <= {int, float} and times == sorted(times) and times[0] >= self.latest.get(chat, 0):
            self.latest[chat] = times[-1]
        else:
            self.unsorted.add(chat)

    def _sorted_on_disk(self, messages: Iterable[Message]) -> Iterator[Message]:
        """For an endless chat, which may be too long to hold."""
        halves, key = self.clock.readings(), -math.inf
        for message in messages:
            if isinstance(message.time, str):
                if message.text:
                    raise unreadable(message, message.time)
            elif message.time is not None:
                key = reading(message.time, halves[0])
            self.chats.add(0, 0, tuple(message), key)
        key = -math.inf
        for message in map(message_of, self.chats.drain(backwards=self.clock.trend < 0)):
            if len(halves) > 1 and isinstance(message.time, int | float | tuple):
                if (time := reading(message.time, halves[1])) < key:
                    raise ambiguous(message)
                key = time
            yield message

    def _in_order(self, name: str, messages: Iterator[Message]) -> Iterator[Message]:
        start = list(islice(messages, SESSION_MESSAGES + 1))
        if len(start) <= SESSION_MESSAGES and not start[0].turn:
            return map(start.__getitem__, order_of(start, self.clock))
        if start[0].turn or name not in self.unsorted:
            return chain(start, messages)
        return self._sorted_on_disk(chain(start, messages))

    def threads(self) -> Iterator[tuple[str, list[Message]]]:
        """Each thread's or session's id, and its messages in order."""
        for message in self.roots.messages():
            self.add(message)
        self._store()
        for name, runs in self.runs.groups():
            messages = map(message_of, chain.from_iterable(runs))
            rows = [next(messages)]
            if rows[0].endless:
                sessions = _sessions(self._in_order(name, chain(rows, messages)), self.clock)
                yield from ((f"{name}-{number}", session) for number, session in enumerate(sessions, start=1))
                continue
            rows += islice(messages, limits.MAX_TURNS)
            with at(rows[-1].place):
                check_turns(len(rows))
            yield name, [rows[index] for index in order_of(rows, self.clock)]

"""Calls that each repeat the history so far, stitched into dialogues that have each turn once."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hf_ssn.data_scripts.assembly.gathering import about_rows
from hf_ssn.data_scripts.assembly.ordering import order_of
from hf_ssn.data_scripts.assembly.spool import Groups
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.times import Clock, reading
from hf_ssn.data_scripts.reading.base import NOT_SPOKEN, OTHER_BRANCH, Call, Message, Thread
from hf_ssn.data_scripts.schema import Address, utterance
from hf_ssn.modeling.messages import kind_of_role, speech

OPEN_CHAINS = 8

Turn = tuple[bool, str, str | None]
"""Whether the user speaks, the text, and the speaker. The first two tell it from another."""


def _turns(messages: Sequence[Message]) -> list[Turn | None]:
    texts = (m.text if m.text is None else speech(m.speaker, utterance(m.text)) for m in messages)
    return [
        None if text is None else (kind_of_role(message.speaker or "") == "user", text, message.speaker)
        for message, text in zip(messages, texts, strict=True)
    ]


def _prefix_keys(turns: Sequence[Turn]) -> list[bytes]:
    """A key for the first turn, one for the first two, and so on."""
    digest, keys = hashlib.blake2b(digest_size=12), []
    for is_user, text, _ in turns:
        digest.update(f"{is_user}{len(text)} {text}".encode())
        keys.append(digest.digest())
    return keys


@dataclass
class Chain:
    """A dialogue that is being stitched."""

    keys: list[tuple[bool, str]] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    records: list[Address] = field(default_factory=list)

    def overlap(self, asked: list[tuple[bool, str]], repeats: bool) -> tuple[int, int] | None:
        """How many of its turns a request keeps, and how many of the request's turns it has. None if it is another's.

        `repeats`: whether the session's requests hold its history.
        """
        keys = self.keys
        if asked[: len(keys)] == keys:
            return len(keys), len(keys)
        common = next((n for n, (old, new) in enumerate(zip(keys, asked, strict=False)) if old != new), len(asked))
        takes_back = repeats and common > 0 and sum(is_user for is_user, _ in keys[common:]) < 2
        if takes_back and common == len(asked) and not any(is_user for is_user, _ in keys[common:]):
            return common, common  # The reply was asked for again.
        # The history may be cut to its last turns, and a message may have had documents added when it was the last.
        if keys[-1] in asked and (repeats or keys[-1][0]):
            return len(keys), len(asked) - asked[::-1].index(keys[-1])
        if takes_back and common < len(asked):
            return common, common  # The last message was edited.
        if len(asked) > 1 and asked[-2:] == keys[-3:-1]:
            return len(keys) - 1, len(asked)
        return None if repeats else (len(keys), 0)


class Stitcher:
    """Takes calls in any order, and gives their dialogues in the order of their first calls."""

    def __init__(self, database: sqlite3.Connection, clock: Clock, skip: Callable[[str, str], None]) -> None:
        self.database, self.clock, self.skip = database, clock, skip
        self.sessions, self.loose = Groups(database, "sessions"), Groups(database, "loose")
        self.count = 0
        database.execute("CREATE TABLE ends (key, open, thread, PRIMARY KEY (key, open, thread)) WITHOUT ROWID")

    def add(self, call: Call) -> None:
        self.count += 1
        with at(call.place):
            request, response = _turns(call.request), _turns(call.response)
        stored = (*call[:5], request, response, *call[7:], self.count)
        if call.session:
            self.sessions.add(call.session, self.count, stored)
        else:  # A call is longer than the one that it continues, or else later.
            time = reading(call.time, 0)
            later = (time if isinstance(time, int | float) else self.count) if call.parent else 0
            self.loose.add(0, 0, stored, sum(map(bool, request + response)) if not call.parent else 1e6 + later)

    def _continued(self, keys: Sequence[Any]) -> int | None:
        """The thread that ends with the longest of these keys. Two users may have said the same, so it is taken once."""
        for key in reversed(keys):
            query = "SELECT thread FROM ends WHERE key = ? AND open = 1 LIMIT 1"
            if found := self.database.execute(query, (key,)).fetchone():
                self.database.execute("DELETE FROM ends WHERE key = ? AND open = 1 AND thread = ?", (key, *found))
                return int(found[0])
        return None

    def _find_sessions(self) -> None:
        for stored in self.loose.drain(backwards=False):
            *_, request, response, _, name, parent, number = stored
            asked = [turn for turn in request if turn]
            keys = _prefix_keys([*asked, *filter(None, response)])
            thread = self._continued([parent] if parent else keys[: len(asked)])
            request_key = keys[len(asked) - 1] if len(asked) > 2 else None
            if thread is None and request_key:  # The same request again, well into a dialogue.
                query = "SELECT thread FROM ends WHERE key = ? AND open = 0 LIMIT 1"
                thread = next(iter(self.database.execute(query, (request_key,)).fetchone() or ()), None)
            ends = [(key, 1, thread or number) for key in (*keys[-1:], name) if key]
            if thread and request_key:
                ends.append((request_key, 0, thread))
            self.database.executemany("INSERT OR IGNORE INTO ends VALUES (?, ?, ?)", ends)
            self.sessions.add(thread or number, number, stored, key=len(keys) if not parent else 0)

    def _extend(self, chains: list[Chain], call: Call, repeats: bool) -> None:
        request: list[Any] = call.request
        asked = [turn[:2] for turn in request if turn]
        overlaps = [(found, chain) for chain in chains[-OPEN_CHAINS:] if (found := chain.overlap(asked, repeats))]
        (kept, known), chain = max(reversed(overlaps), key=lambda pair: pair[0][1], default=((0, 0), Chain()))
        if not overlaps:
            chains.append(chain)
        for message in chain.messages[kept:]:
            self.skip(message.place, OTHER_BRANCH)
        del chain.keys[kept:], chain.messages[kept:]
        chain.records.append(call.record)
        sides: Any = ("message", request), ("reply", call.response)
        for side, turns in sides:
            for number, turn in enumerate(turns, start=1):
                if known:
                    known -= bool(turn)
                elif not turn:
                    self.skip(f"{call.place}, {side} {number}", NOT_SPOKEN)
                else:
                    place = f"{call.place}, {side} {number}"
                    chain.keys.append(turn[:2])
                    chain.messages.append(Message("", turn[2], turn[1], place=place, about=call.about))

    def threads(self) -> Iterator[Thread]:
        self._find_sessions()
        for _, stored in self.sessions.groups():
            calls = [Call(*fields[:-1]) for fields in stored]
            if calls[0].session:
                stand_ins = [Message("", None, "call", call.time, place=call.place) for call in calls]
                calls = [calls[index] for index in order_of(stand_ins, self.clock)]
                if all(call.time is None for call in calls) and len(calls[0].request) > len(calls[-1].request):
                    calls = calls[::-1] if _only_shrinks(calls) else calls
            repeats = any(turn and not turn[0] for call in calls for turn in call.request)
            chains: list[Chain] = []
            for call in calls:
                if any(call.request) or any(call.response):
                    self._extend(chains, call, repeats)
                else:
                    self.skip(call.place, NOT_SPOKEN)
            name = calls[0].session or calls[0].name
            for number, chain in enumerate(chains, start=1):
                with at(place := chain.messages[0].place.rpartition(", ")[0]):
                    about = about_rows(name, chain.messages)
                about = about._replace(group=about.group or name) if len(chains) > 1 else about
                yield Thread(name if number == 1 else f"{name}-{number}", place, chain.messages, chain.records, about)


def _only_shrinks(calls: Sequence[Call]) -> bool:
    """Whether a log that has no times is newest first."""
    sizes = [len(call.request) for call in calls]
    return sizes == sorted(sizes, reverse=True)

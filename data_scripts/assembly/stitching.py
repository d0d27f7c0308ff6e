"""Calls that each repeat the history so far, stitched into dialogues that have each turn once."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hf_ssn.data_scripts.assembly.gathering import about_rows
from hf_ssn.data_scripts.assembly.ordering import order_of
from hf_ssn.data_scripts.assembly.spool import Groups
from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.times import Clock, reading
from hf_ssn.data_scripts.reading.base import (
    NOT_SPOKEN,
    OTHER_BRANCH,
    Call,
    Message,
    Thread,
    opening_system,
    with_one_bot,
)
from hf_ssn.data_scripts.schema import About, Address
from hf_ssn.modeling.messages import kind_of_role, speech

OPEN_CHAINS = 8

Turn = tuple[bool, str, str | None]
"""Whether the user speaks, the text, and the speaker. The first two tell it from another."""


def _turns(messages: Sequence[Message]) -> list[Turn | None]:
    turns: list[Turn | None] = []
    for message in messages:
        speaker, text = message.speaker, message.text
        said = None if text is None else speech(speaker, text.strip())
        turns.append(None if said is None else (kind_of_role(speaker or "") == "user", said, speaker))
    return turns


def _prefix_keys(turns: Sequence[Turn]) -> list[bytes]:
    """A key for the first turn, one for the first two, and so on."""
    digest, keys = hashlib.blake2s(digest_size=12), []
    for is_user, text, _ in turns:
        if text:  # A history may leave out a blank reply.
            digest.update(f"{is_user}{len(text)} {text}".encode(errors="surrogatepass"))
        keys.append(digest.digest())
    return keys


@dataclass
class Chain:
    """A dialogue that is being stitched."""

    place: str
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
        if not keys[-1][1] and len(asked) >= len(keys) and asked[: len(keys) - 1] == keys[:-1]:
            return len(keys), len(keys) - 1  # The history leaves out a blank reply, which is a turn all the same.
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
        request, response = _turns(call.request), _turns(call.response)
        if system := opening_system(call.request):
            call = call._replace(about=tuple(About(*call.about or ())._replace(system=system)))
        stored = self.count, tuple(call._replace(request=request, response=response))  # type: ignore[arg-type]
        if call.session:
            self.sessions.add(call.session, self.count, stored[1])
        elif call.parent:  # It must follow its parent, and these come after all others.
            time = reading(call.time, 0)
            self.loose.add(0, 0, stored, limits.MAX_TURNS + (time if isinstance(time, int | float) else self.count))
        else:  # It is longer than the call that it continues.
            self.loose.add(0, 0, stored, sum(map(bool, request + response)))

    def _thread_at(self, key: Any, is_open: bool) -> int | None:
        query = "SELECT thread FROM ends WHERE key = ? AND open = ? LIMIT 1"
        return next((thread for (thread,) in self.database.execute(query, (key, is_open))), None)

    def _continued(self, keys: Sequence[Any]) -> int | None:
        """The thread that ends with the longest of these keys. Two users may have said the same, so it goes on once."""
        for key in reversed(keys):
            if thread := self._thread_at(key, is_open=True):
                self.database.execute("DELETE FROM ends WHERE key = ? AND open AND thread = ?", (key, thread))
                return thread
        return None

    def _find_sessions(self) -> None:
        """Give each call that has no session the number of its dialogue's first call."""
        for number, fields in self.loose.drain(backwards=False):
            call: Any = Call(*fields)
            asked = list(filter(None, call.request))
            keys = _prefix_keys([*asked, *filter(None, call.response)])
            thread = self._continued([call.parent] if call.parent else keys[: len(asked)])
            ends = [(key, True) for key in (*keys[-1:], call.id) if key]
            if len(asked) > 2 and thread:  # Well into a dialogue, the same request again is a retry.
                ends.append((keys[len(asked) - 1], False))
            elif len(asked) > 2:
                thread = self._thread_at(keys[len(asked) - 1], is_open=False)
            rows = ((*end, thread or number) for end in ends)
            self.database.executemany("INSERT OR IGNORE INTO ends VALUES (?, ?, ?)", rows)
            self.sessions.add(thread or number, number, fields)

    def _extend(self, chains: list[Chain], call: Call, repeats: bool) -> None:
        request: list[Any] = call.request
        asked = [turn[:2] for turn in request if turn]
        overlaps = [(found, chain) for chain in chains[-OPEN_CHAINS:] if (found := chain.overlap(asked, repeats))]
        (kept, known), chain = max(reversed(overlaps), key=lambda pair: pair[0][1], default=((0, 0), Chain(call.place)))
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
                    place, home = f"{call.place}, {side} {number}", call.record if side == "reply" else None
                    chain.keys.append(turn[:2])
                    chain.messages.append(Message("", turn[2], turn[1], place=place, record=home, about=call.about))

    def _in_order(self, calls: list[Call]) -> list[Call]:
        if not calls[0].session:
            return calls
        sizes = [len(call.request) for call in calls]
        if sizes[0] > sizes[-1] and sizes == sorted(sizes, reverse=True) and len({call.time for call in calls}) == 1:
            return calls[::-1]  # Newest first, with no times to tell so.
        stand_ins = [Message("", None, "A call", call.time, place=call.place) for call in calls]
        return [calls[index] for index in order_of(stand_ins, self.clock)]

    def threads(self) -> Iterator[Thread]:
        self._find_sessions()
        for _, stored in self.sessions.groups():
            calls = self._in_order(list(map(Call._make, stored)))
            repeats = any(turn and not turn[0] for call in calls for turn in call.request)
            chains: list[Chain] = []
            for call in calls:
                if any(call.request) or any(call.response):
                    self._extend(chains, call, repeats)
                else:
                    self.skip(call.place, NOT_SPOKEN)
            name = calls[0].session or calls[0].name
            for number, chain in enumerate(chains, start=1):
                with at(chain.place):
                    about = about_rows(name, chain.messages)
                about = about._replace(system=About(*chain.messages[0].about or ()).system)
                about = about._replace(group=about.group or name) if len(chains) > 1 else about
                own_name = name if number == 1 else f"{name}-{number}"
                yield Thread(own_name, chain.place, with_one_bot(chain.messages), chain.records, about)

"""Grouping and sorting on disk, so that memory stays bounded however a source's messages are scattered."""

import marshal
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any

BATCH_ROWS = 50
VERSION = 2  # Of marshal. Later ones look for shared objects, which takes longer than it saves.


@contextmanager
def temporary_database() -> Iterator[sqlite3.Connection]:
    try:
        # An unnamed database is a temporary file. A caller may go on with a stream of dialogues in another thread.
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute("PRAGMA journal_mode = OFF")
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(f"The temporary folder cannot hold the source's messages: {error}.") from None


class ByRecord:
    """A plain value for any of a source's records, by the numbers of its part and of itself."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self.database, self.name = database, name
        database.execute(f"CREATE TABLE {name} (part, number, value, PRIMARY KEY (part, number)) WITHOUT ROWID")

    def __setitem__(self, address: tuple[int, int], value: Any) -> None:
        self.database.execute(f"REPLACE INTO {self.name} VALUES (?, ?, ?)", (*address, marshal.dumps(value, VERSION)))

    def get(self, address: tuple[int, int]) -> Any:
        row = self.database.execute(f"SELECT value FROM {self.name} WHERE part = ? AND number = ?", address).fetchone()
        return row and marshal.loads(row[0])


class Groups:
    """Plain values by group. Groups come out in the order of their least `rank`, and their values by `key`."""

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self.database, self.name = database, name
        self.pending: list[tuple[Any, ...]] = []
        database.execute(f"CREATE TABLE {name} (name, rank, key, value)")

    def add(self, group: Any, rank: int | None, value: Any, key: float = 0) -> None:
        self.pending.append((group, rank, key, marshal.dumps(value, VERSION)))
        if len(self.pending) == BATCH_ROWS:
            self._flush()

    def _flush(self) -> None:
        self.database.executemany(f"INSERT INTO {self.name} VALUES (?, ?, ?, ?)", self.pending)
        self.pending.clear()

    def groups(self) -> Iterator[tuple[Any, Iterator[Any]]]:
        self._flush()
        # A window function, since SQLite may run a join with the groups' first rows in quadratic time.
        order = "MIN(rank) OVER (PARTITION BY name), name, key, rowid"
        rows = self.database.execute(f"SELECT name, value FROM {self.name} ORDER BY {order}")
        for name, group in groupby(rows, itemgetter(0)):
            yield name, (marshal.loads(value) for _, value in group)

    def drain(self, backwards: bool) -> Iterator[Any]:
        """Take out all values by key, whatever their group. `backwards`: of two with one key, the later comes first."""
        self._flush()
        order = "key, rowid DESC" if backwards else "key, rowid"
        for (value,) in self.database.execute(f"SELECT value FROM {self.name} ORDER BY {order}"):
            yield marshal.loads(value)
        self.database.execute(f"DELETE FROM {self.name}")

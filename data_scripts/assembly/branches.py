"""Reply links: a thread whose messages name their parents is a tree, and each path from a root is a dialogue."""

import marshal
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.reading.base import Message
from hf_ssn.modeling.errors import InputError

CIRCLE = "the reply links run in a circle. To ignore them, pass --columns parent="
NOBODY = ("", "0", "-1", "none", "null", "nan")


def _parents(messages: Sequence[Message]) -> list[int | None]:
    index_of = {message.id: index for index, message in enumerate(messages) if message.id}
    return [None if message.parent == message.id else index_of.get(message.parent) for message in messages]


def is_tree(messages: Sequence[Message]) -> bool:
    """Where only some messages name a parent, they quote it, and the chat is still one line."""
    if not any(message.parent for message in messages):
        return False
    parents = _parents(messages)
    roots = sum(
        p is None and m.parent.lower() in NOBODY and m.text is not None for m, p in zip(messages, parents, strict=True)
    )
    ids = [message.id for message in messages if message.id]
    return roots < 2 and parents.count(None) < len(parents) and len(set(ids)) == len(ids)


def paths(messages: Sequence[Message], one_branch: bool) -> Iterator[list[int]]:
    """The indices from a root to each leaf in turn, or only to the last message."""
    children: dict[int | None, list[int]] = defaultdict(list)
    for index, parent in enumerate(_parents(messages)):
        children[parent].append(index)
    path: list[int] = []
    waiting = [(0, root) for root in reversed(children[None])]
    reached = total = 0
    while waiting:
        depth, index = waiting.pop()
        path[depth:], reached = [index], reached + 1
        waiting += [(depth + 1, child) for child in reversed(children[index])]
        if index == len(messages) - 1 if one_branch else not children[index]:
            if (total := total + len(path)) > limits.MAX_BRANCHED_TURNS:
                raise InputError(f"the branches are over the limit of {limits.MAX_BRANCHED_TURNS:,} turns in all.")
            yield list(path)
    if reached < len(messages):
        raise InputError(CIRCLE)


class Roots:
    """Finds the threads of messages that have nothing but their reply links."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.execute("CREATE TABLE links (id TEXT PRIMARY KEY, parent TEXT, message)")

    def add(self, message: Message) -> None:
        row = message.id, "" if message.parent == message.id else message.parent, marshal.dumps(tuple(message))
        if not message.id or not self.database.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", row).rowcount:
            raise InputError(
                f"{message.place}: the message's id, {message.id!r}, is empty or another's too. Name the column of "
                "the ids with --columns id=NAME."
            )

    def messages(self) -> Iterator[Message]:
        """Each message, in the order in which they came, with the id of its root as its thread."""
        self.database.executescript("""
            CREATE INDEX replies ON links (parent, id);
            CREATE TABLE roots (number INTEGER PRIMARY KEY, root);
            WITH RECURSIVE tree(number, id, root) AS (
                SELECT rowid, id, id FROM links WHERE parent NOT IN (SELECT id FROM links)
                UNION ALL
                SELECT links.rowid, links.id, root FROM tree CROSS JOIN links ON links.parent = tree.id
                ORDER BY 1
            ) INSERT INTO roots SELECT number, root FROM tree;
        """)
        query = "SELECT root, message FROM links LEFT JOIN roots ON number = links.rowid ORDER BY links.rowid"
        for root, fields in self.database.execute(query):
            message = Message(root, *marshal.loads(fields)[1:])
            if root is None:
                raise InputError(f"{message.place}: {CIRCLE}")
            yield message

"""A log's scored dialogues, on disk, so that memory does not grow with them."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hf_ssn.modeling.verdicts import Score
from hf_ssn.scoring.results import Scored, Turn, weakest_of

TABLES = """
CREATE TABLE dialogues (
    number INTEGER PRIMARY KEY, id, place, score, fault, weakest, length, is_foreign, unscored, result
);
CREATE TABLE turns (
    number, turn, speaker, text, score, fault, is_foreign, counts, pushback, PRIMARY KEY (number, turn)
);
CREATE TABLE members (breakdown, number, value, is_day);
"""


class Entry(NamedTuple):
    """A dialogue without its turns. `fault` is that of the `weakest`, which is counted among the spoken turns."""

    number: int
    id: str
    place: str
    score: Score
    fault: str | None
    weakest: int | None
    length: int
    is_foreign: bool


ENTRY = f"SELECT {', '.join(Entry._fields)} FROM dialogues"


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database, self.size, self.has_pushback = database, 0, False
        database.executescript(TABLES)
        database.create_function("folded", 1, lambda text: text and text.casefold(), deterministic=True)

    def add(self, scored: Scored, result: dict[str, Any], groups: Iterable[tuple[str, bool]] = ()) -> None:
        """`groups` has the dialogue's value in each breakdown, and whether that is a day."""
        number, turns, weakest = self.size, scored.turns, weakest_of(scored.turns)
        fault = None if weakest is None else turns[weakest].fault
        names = (result[key].encode(errors="replace").decode() for key in ("id", "place"))  # A file's may be no text.
        row = number, *names, scored.score, fault, weakest, len(turns), scored.is_foreign, scored.unscored
        self.database.execute("INSERT INTO dialogues VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, json.dumps(result)))
        rows = ((number, place, *turn) for place, turn in enumerate(turns))
        self.database.executemany("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        members = ((breakdown, number, *group) for breakdown, group in enumerate(groups))
        self.database.executemany("INSERT INTO members VALUES (?, ?, ?, ?)", members)
        self.size += 1
        self.has_pushback |= "pushback_turns" in result

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self.database.execute(query, values).fetchall()

    def entries(self, conditions: str, *values: Any) -> list[Entry]:
        return list(map(Entry._make, self.rows(f"{ENTRY} {conditions}", *values)))

    def turns(self, number: int, start: int = 0, count: int = -1) -> list[Turn]:
        query = f"SELECT {', '.join(Turn._fields)} FROM turns WHERE number = ? AND turn >= ? ORDER BY turn LIMIT ?"
        return list(map(Turn._make, self.rows(query, number, start, count)))

    def results(self) -> Iterator[dict[str, Any]]:
        return (json.loads(text) for (text,) in self.database.execute("SELECT result FROM dialogues ORDER BY number"))

    def kept(self, min_score: float | None = None, top_share: float | None = None) -> Iterator[bool]:
        """Whether each reaches `min_score`, or is in the `top_share` of those with a score. The earlier wins a tie."""
        least, last = min_score or 0.0, self.size
        if top_share is not None:
            [(judged,)] = self.rows("SELECT COUNT(score) FROM dialogues")
            count = math.ceil(round(top_share * judged, 6))
            query = "SELECT score, number FROM dialogues ORDER BY score DESC, number LIMIT 1 OFFSET ?"
            least, last = self.rows(query, count - 1)[0] if count else (math.inf, 0)
        for number, score in self.database.execute("SELECT number, score FROM dialogues ORDER BY number"):
            yield score is not None and (score, -number) >= (least, -last)

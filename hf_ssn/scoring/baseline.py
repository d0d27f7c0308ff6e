"""Earlier results, and how the dialogues of the same ids have changed since."""

import reprlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hf_ssn.data_scripts.io.files import files_in
from hf_ssn.data_scripts.io.json_values import json_values
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.schema import label
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.verdicts import Score
from hf_ssn.scoring.intervals import Figure, Sums, sums_of
from hf_ssn.scoring.store import Store

PAIRS = """
WITH now AS (SELECT id, AVG(score) AS score FROM dialogues GROUP BY id),
    before AS (SELECT id, AVG(score) AS score FROM baseline WHERE score IS NOT NULL GROUP BY id),
    pairs AS (SELECT now.score AS new, before.score AS old FROM now JOIN before USING (id))
"""


class Comparison(NamedTuple):
    """Of the ids that have a score on both sides, of which several runs count by their mean.

    Attributes:
        lost: How many had one, and are still there but have none.
        unpaired: How many others have one only now, and only in the baseline.
        pass_change: That of the share that pass, which the lost ones no longer do.
    """

    pairs: int
    lost: int
    unpaired: tuple[int, int]
    before: float
    now: float
    change: Figure
    pass_change: Figure

    @property
    def verdict(self) -> str:
        return ("no clear change", "better", "worse")[-1 if self.pass_change.sign < 0 else self.change.sign]


def _results(path: Path, version: str) -> Iterator[tuple[str, Score]]:
    for place, line in (value for file in files_in(path) for value in json_values(file)):
        with at(place):
            if not isinstance(line, dict) or not {"id", "score", "scorer"} <= line.keys():
                raise InputError('a baseline is the lines that `hf-ssn score` prints, with "id", "score" and "scorer".')
            if line["scorer"] != version:
                raise InputError(
                    f"this is by the scorer {reprlib.repr(line['scorer'])}, whose scores do not compare with those of "
                    f"{version!r}. Score the baseline's chats again, with the same options."
                )
            if (score := line["score"]) is not None and not (type(score) in (int, float) and 0 <= score <= 1):
                raise InputError(f"a score runs from 0 to 1, and this is {reprlib.repr(score)}.")
            yield label(line["id"], "An id"), score


def load_baseline(store: Store, path: Path, version: str) -> int:
    """Gives the number of its dialogues."""
    if not path.exists():
        raise InputError(f"{path}: no such file of results.")
    store.database.execute("CREATE TABLE baseline (id, score)")
    store.database.executemany("INSERT INTO baseline VALUES (?, ?)", _results(path, version))
    [(size, scores)] = store.rows("SELECT COUNT(*), COUNT(score) FROM baseline")
    if not scores:
        raise InputError(f"{path}: there are no scores to compare with.")
    return size


def compare(store: Store, pass_mark: float) -> Comparison | None:
    """None if no id has a score on both sides."""
    passing = "IFNULL(new >= ?1, 0) - (old >= ?1)"
    sizes = "(SELECT COUNT(score) FROM now), (SELECT COUNT(*) FROM before)"
    query = (
        f"{PAIRS} SELECT {sizes}, AVG(old + 0 * new), AVG(new), {sums_of('new - old')}, {sums_of(passing)} FROM pairs"
    )
    [(new, old, before, now, *sums)] = store.rows(query, pass_mark)
    change, pass_change, pairs = Sums(*sums[:3]).mean(least=-1), Sums(*sums[3:]).mean(least=-1), sums[0]
    if change is None or pass_change is None:
        return None
    return Comparison(pairs, sums[3] - pairs, (new - pairs, old - sums[3]), before, now, change, pass_change)


def missing(store: Store) -> tuple[int, int, int]:
    """Of the ids that have a score in the baseline: how many are gone, how many have lost it, and their number."""
    joined = "FROM before LEFT JOIN now USING (id)"
    [(size, present, scored)] = store.rows(f"{PAIRS} SELECT COUNT(*), COUNT(now.id), COUNT(now.score) {joined}")
    return size - present, present - scored, size

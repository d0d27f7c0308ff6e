"""Scores by speaker and by a column's values, each group beside the rest."""

import re
from typing import Any, NamedTuple

from hf_ssn.scoring.grouping import PERIODS, Grouping
from hf_ssn.scoring.intervals import Figure, Sums, share, sums_of
from hf_ssn.scoring.store import Store

MOST_GROUPS = 30
EMPTY = "(empty)"


class Group(NamedTuple):
    """`dialogues` counts those that have a score, and `faulty` is the share of them with a fault."""

    name: str
    dialogues: int
    mean: Figure | None
    faulty: Figure | None
    difference: Figure | None


class Breakdown(NamedTuple):
    """`others` is the number of groups that are left out."""

    title: str
    groups: list[Group]
    others: int


def _naturally(group: Group) -> list[Any]:
    """So that version 10 comes after version 9."""
    pieces = re.split(r"(\d{1,30})", group.name.casefold())
    return [group.name == EMPTY, *(int(piece) if place % 2 else piece for place, piece in enumerate(pieces))]


def by_speaker(store: Store) -> Breakdown:
    """A speaker's mean turn in each dialogue is set beside that of the others in the same one."""
    rows = store.rows(f"""
        WITH own AS (
            SELECT number, speaker, TOTAL(turns.score) AS total, COUNT(*) AS size, COUNT(turns.fault) > 0 AS faulty
            FROM turns JOIN dialogues USING (number) WHERE turns.score IS NOT NULL AND NOT dialogues.is_foreign
            GROUP BY number, folded(speaker)
        ), beside AS (
            SELECT speaker, faulty, total / size AS mean,
                (TOTAL(total) OVER whole - total) / (TOTAL(size) OVER whole - size) AS rest
            FROM own WINDOW whole AS (PARTITION BY number)
        )
        SELECT MIN(speaker), COUNT(*) OVER (), SUM(faulty), {sums_of("mean")}, {sums_of("mean - rest")}
        FROM beside GROUP BY folded(speaker) ORDER BY COUNT(*) DESC, 1 LIMIT {MOST_GROUPS}
    """)
    groups = [
        Group(name, sums[0], Sums(*sums[:3]).mean(), share(faulty, sums[0]), Sums(*sums[3:]).mean(least=-1))
        for name, _, faulty, *sums in rows
    ]
    return Breakdown("speaker", groups, rows[0][1] - len(rows) if rows else 0)


def _period(store: Store, number: int) -> str:
    """The shortest that makes few enough groups, or "" if the column has no days."""
    counts = ", ".join(f"COUNT(DISTINCT {period})" for period in PERIODS.values())
    [sizes] = store.rows(f"SELECT {counts} FROM members WHERE breakdown = ? AND is_day", number)
    return next((name for name, size in zip(PERIODS, sizes, strict=True) if 0 < size <= MOST_GROUPS), "")


def by_column(store: Store, number: int, grouping: Grouping, whole: Sums) -> Breakdown:
    """The largest groups, or of periods the latest."""
    period = grouping.period or _period(store, number)
    query = f"""
        SELECT CASE WHEN is_day THEN {PERIODS[period or "day"]} ELSE value END AS name, COUNT(*) OVER (), COUNT(fault),
            {sums_of("score")}
        FROM members JOIN dialogues USING (number) WHERE breakdown = ? AND score IS NOT NULL GROUP BY name
        ORDER BY CASE WHEN is_day THEN name END DESC, COUNT(*) DESC, name LIMIT {MOST_GROUPS}
    """
    rows, groups = store.rows(query, number), []
    for name, _, faulty, *fields in rows:
        sums = Sums(*fields)
        groups.append(
            Group(name or EMPTY, sums.size, sums.mean(), share(faulty, sums.size), sums.above(whole.without(sums)))
        )
    title = f"{period} of {grouping.column}" if period and grouping.column else grouping.name
    return Breakdown(title, sorted(groups, key=_naturally), rows[0][1] - len(rows) if rows else 0)

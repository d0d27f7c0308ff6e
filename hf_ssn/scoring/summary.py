"""What a scored log comes to: the figures that the terminal, the report and the playground show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hf_ssn.scoring.baseline import Comparison
from hf_ssn.scoring.breakdowns import Breakdown, by_column, by_speaker
from hf_ssn.scoring.grouping import Grouping
from hf_ssn.scoring.intervals import Figure, Sums, share, sums_of
from hf_ssn.scoring.results import Turn
from hf_ssn.scoring.store import Entry, Store

PASS_MARK = 0.7
"""Unless the user names one. A short dialogue with one clear fault falls below it."""
BINS = 20
WORST, WORST_OF_A_FAULT = 20, 3
TURNS_BEFORE, TURNS_AFTER = 6, 2
FAULT_MEANINGS = {
    "off_topic": "Does not follow from the chat",
    "ignored_request": "Passes over the question, a correction or a stated constraint",
    "forgetting": "Asks for, or claims not to know, what it was told",
    "contradiction": "Conflicts with what was said, or with a tool's result",
    "repetition": "Echoes, greets again, or says again what got nowhere",
    "generic": "A stock phrase, padding or a needless refusal, where an answer was due",
    "garbled": "Is not language",
    "cut_off": "Stops in mid-sentence",
    "leak": "Shows template tokens, reasoning, raw tool output or a placeholder",
    "out_of_order": "Belongs elsewhere in the chat",
    "wrong_language": "Leaves the user's language unasked",
    "no_reply": "Is blank",
}
CAUSES = {"no_reply": "with no reply", "language": "not in English", "too_short": "too short for this scorer"}
"""Why a dialogue may have no score."""


class Fault(NamedTuple):
    name: str
    turns: int
    dialogues: int


class Excerpt(NamedTuple):
    """The turns around a dialogue's weakest, from the one numbered `start`."""

    entry: Entry
    start: int
    turns: list[Turn]


@dataclass
class Summary:
    """The shares are of the dialogues that are `judged`, and only the turns that count have their faults counted.

    Attributes:
        unscored: How many have no score for each of the `CAUSES`, the commonest first.
        spread: How many score in each of `BINS` equal ranges.
        worst: The lowest of all. `examples` adds the lowest of each fault that those show too little of.
    """

    dialogues: int
    judged: int
    unscored: dict[str, int]
    mean: Figure | None
    pass_mark: float
    passing: Figure | None
    faulty: Figure | None
    spread: list[int]
    faults: list[Fault]
    breakdowns: list[Breakdown]
    worst: list[Excerpt]
    examples: list[Excerpt]
    comparison: Comparison | None = None

    @property
    def causes(self) -> str:
        """As in "19 with no reply, 2 not in English"."""
        return ", ".join(f"{count:,} {CAUSES[cause]}" for cause, count in self.unscored.items())


def _excerpt(store: Store, entry: Entry) -> Excerpt:
    weakest = entry.weakest or 0
    start = max(0, weakest - TURNS_BEFORE)
    return Excerpt(entry, start, store.turns(entry.number, start, weakest + 1 + TURNS_AFTER - start))


def summarise(store: Store, groupings: Sequence[Grouping] = (), pass_mark: float | None = None) -> Summary:
    mark, judged = PASS_MARK if pass_mark is None else pass_mark, "FROM dialogues WHERE score IS NOT NULL"
    [(faulty, passing, *sums)] = store.rows(
        f"SELECT COUNT(fault), TOTAL(score >= ?), {sums_of('score')} {judged}", mark
    )
    unscored = store.rows("SELECT unscored, COUNT(*) FROM dialogues WHERE score IS NULL GROUP BY 1 ORDER BY 2 DESC, 1")
    bins = dict(store.rows(f"SELECT MIN({BINS - 1}, CAST(score * {BINS} + 1e-9 AS INT)), COUNT(*) {judged} GROUP BY 1"))
    faults = store.rows(f"""
        SELECT fault, COUNT(*), COUNT(DISTINCT number) FROM turns
        WHERE counts AND fault IS NOT NULL AND number IN (SELECT number {judged}) GROUP BY fault ORDER BY 3 DESC, 1
    """)
    lowest = "WHERE score IS NOT NULL {} ORDER BY score, number LIMIT ?"
    worst, whole = store.entries(lowest.format(""), WORST), Sums(*sums)
    typical = (store.entries(lowest.format("AND fault = ?"), name, WORST_OF_A_FAULT) for name, *_ in faults)
    return Summary(
        dialogues=store.size,
        judged=whole.size,
        unscored=dict(unscored),
        mean=whole.mean(),
        pass_mark=mark,
        passing=share(int(passing), whole.size),
        faulty=share(faulty, whole.size),
        spread=[bins.get(place, 0) for place in range(BINS)],
        faults=list(map(Fault._make, faults)),
        breakdowns=[*(by_column(store, *own, whole) for own in enumerate(groupings)), by_speaker(store)],
        worst=[_excerpt(store, entry) for entry in worst],
        examples=[_excerpt(store, entry) for entries in typical for entry in entries if entry not in worst],
    )


def clipped(text: str, limit: int) -> str:
    """With its middle left out, since a turn answers at its start and asks at its end."""
    return text if len(text) <= limit else f"{text[: 2 * limit // 3].rstrip()} […] {text[-(limit // 3) :].lstrip()}"

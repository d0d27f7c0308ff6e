"""The showings that the agent can book, indexed by value. A set of rows is an integer, with row n as bit n."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from hf_ssn.booking.data.schema import INFORMABLE
from hf_ssn.booking.moves import BOOKED, DONT_CARE, NO_MATCH

NOT_MATCHED = frozenset({"ticket", "numberofpeople", "taskcomplete", "closing"})
MAX_REMEMBERED = 100_000


class KnowledgeBase:
    def __init__(self, rows: Sequence[Mapping[str, str]]) -> None:
        self.all_rows = (1 << len(rows)) - 1
        self.by_value: dict[str, dict[str, int]] = {slot: defaultdict(int) for slot in INFORMABLE}
        self.by_lowercase: dict[tuple[str, str], int] = defaultdict(int)
        for number, row in enumerate(rows):
            for slot in row.keys() & self.by_value.keys():
                self.by_value[slot][row[slot]] |= 1 << number
                self.by_lowercase[slot, row[slot].lower()] |= 1 << number
        self.remembered: dict[tuple[str, int], list[str]] = {}

    def matches(self, known: Mapping[str, str]) -> int:
        """The rows that have every known value, in any letter case."""
        rows = self.all_rows
        for slot, value in known.items():
            if slot not in NOT_MATCHED and value != DONT_CARE:
                rows &= self.by_lowercase.get((slot, value.lower()), 0)
        return rows

    def commonest(self, slot: str, rows: int) -> list[str]:
        """The slot's commonest values in these rows, sorted. There are several on a tie, and none if no row has it."""
        if (slot, rows) not in self.remembered:
            if len(self.remembered) == MAX_REMEMBERED:
                self.remembered.clear()
            counts = {value: (own & rows).bit_count() for value, own in self.by_value[slot].items() if own & rows}
            most = max(counts.values(), default=0)
            self.remembered[slot, rows] = sorted(value for value, count in counts.items() if count == most)
        return self.remembered[slot, rows]

    def fill(self, slot: str, known: Mapping[str, str]) -> dict[str, str]:
        """What the agent says when it informs this slot."""
        if slot == "closing":
            return {}
        if slot == "numberofpeople":
            return {slot: known.get(slot, "PLACEHOLDER")}
        rows = self.matches(known)
        if slot != "taskcomplete":
            return {slot: next(iter(self.commonest(slot, rows)), NO_MATCH)}
        if not rows:
            return {**known, slot: NO_MATCH}
        return {name: value for name, value in known.items() if value != DONT_CARE} | {slot: BOOKED}

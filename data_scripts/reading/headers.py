"""Finding and checking the header of a table of chats, in any of its formats."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

from hf_ssn.data_scripts.io.columns import Found, candidates, check_given, plain
from hf_ssn.data_scripts.io.sheets import Layout
from hf_ssn.data_scripts.reading import names
from hf_ssn.modeling.errors import InputError

HEADER = {
    "text": [*names.TEXTS, *names.LIST_COLUMNS["text"], *names.PROMPTS, *names.ASKERS, *names.OTHER_LISTS, "chosen"],
    "dialogue": names.ROW_COLUMNS["dialogue"],
    "response": [*names.RESPONSES, *names.ANSWERERS, "rejected"],
    "speaker": names.SPEAKERS,
    "parent": names.PARENTS,
}


class ChatLayout(Layout):
    """A header has a column of text, and another that makes the text a dialogue's."""

    @classmethod
    def of(cls, given: Found, skip: Callable[[str, str], None]) -> "ChatLayout":
        return cls(HEADER, ("text",), given, skip)

    def _known(self, cells: Sequence[str]) -> dict[str, list[str]]:
        return {role: candidates(cells, role, self.usual, self.given) for role in self.usual}

    def fit(self, cells: Sequence[str]) -> tuple[bool, int, int]:
        known = self._known(cells)
        if known["text"] and len({name for found in known.values() for name in found}) > 1:
            return True, len(known), 0
        surest = candidates(cells, "text", {"text": [*names.TEXTS, *names.LIST_COLUMNS["text"]]}, self.given)
        return False, bool(surest) + bool(known["dialogue"]), sum(bool(cell.strip()) for cell in cells[1:])

    def check(self, header: Sequence[str]) -> None:
        counts = Counter(map(plain, header))
        wanted = [*names.names_in(names.TEXTS + names.SESSIONS + names.SPEAKERS), *chain(*self.given.values())]
        if twice := [name for name in wanted if counts[plain(name)] > 1 and header.count(name) != 1]:
            raise InputError(f"More than one column is named {twice[0]!r}. Rename one of them.")
        if not self._known(header)["text"] or not candidates(header, "text", names.LIST_COLUMNS, self.given):
            check_given(header, {role: found for role, found in self.given.items() if role != "text"})

    def pad(self, place: str, header: Sequence[str], count: int) -> None:
        known, missing = self._known(header), header[count:]
        if lacking := [name for role in ("dialogue", "text", "speaker") for name in known[role][:1] if name in missing]:
            raise InputError(
                f"{place}: the row has {count} of the header's {len(header)} cells, and none for {lacking[0]!r}. A "
                "text that has a line break must be in quotes."
            )
        if any(missing):
            self.skip(place, "the last cells of a row that is shorter than the header")

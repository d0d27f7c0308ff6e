"""A source as readers see it: files, sheets and splits, each with its records or its lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby, islice
from typing import Any, NamedTuple

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.columns import Found
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import Keys, Route, json_outlines, json_records
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.times import Clock
from hf_ssn.data_scripts.schema import Address, check_turns

HEAD_RECORDS, HEAD_CHARACTERS = 100, 2_000_000
COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
TOP_LINES, LONGEST_TOP_LINE = 200, 2000


Skip = Callable[[str, str], None]


def ignore(place: str, reason: str) -> None:
    pass


class Record(NamedTuple):
    """`keys` lead to it in a JSON file."""

    place: str
    value: Any
    address: Address
    keys: Keys = ()


_record: Callable[[tuple[Any, ...]], Record] = partial(tuple.__new__, Record)  # Twice as quick as `Record(...)`.


@dataclass
class Source:
    """What the parts of a source share.

    Attributes:
        given: The columns that the user named for each role. An empty list turns a role off.
        only_splits: Whether files beside those that are named after splits are left out, as they may repeat the test's.
        files: All of its files, side files too.
        parts: Those that are read.
        on_skip: Is told the place and the reason of whatever is left out.
        declared_acts: The label map that the source states, if it does. A reader may set it.
        declared_meta: The meta keys of a known corpus. A reader may set them.
        is_numbered: Whether a record has had no id but its number.
        state: What a reader keeps from one part to the next.
    """

    name: str
    given: Found
    split_seed: int = 0
    only_splits: bool = False
    files: Sequence[File] = ()
    parts: Sequence["Part"] = ()
    on_skip: Skip = ignore
    declared_acts: list[str] = field(default_factory=list)
    declared_meta: Sequence[str] = ()
    is_numbered: bool = False
    state: dict[Any, Any] = field(default_factory=dict)


@dataclass
class Part:
    """A file, a sheet, a split in memory, or one of the lists in a JSON file.

    Attributes:
        name: What messages call it.
        title: Its path without an ending, which may tell its split.
        container: "json", "csv", "xlsx", "parquet", "memory", "text", or "files" for a corpus.
        rows: Gives its records with their places, unless it is JSON or text.
        header: Gives the place of a table's header.
        route: Leads to its records in a JSON file.
        inside: Leads from each record to the value that is read.
        by_id: Whether the route shows that each record is a dialogue, as keys that are ids do.
        labels: The names of the classes of each column that has them.
        prefix: Keeps its default ids apart from those of other parts.
    """

    source: Source
    name: str
    title: str
    container: str
    file: File | None = None
    rows: Callable[[Skip], Iterable[tuple[str, Any]]] = lambda skip: ()
    header: Callable[[], str] | None = None
    sheet: str = ""
    route: Route = ()
    inside: tuple[str, ...] = ()
    by_id: bool = False
    labels: Mapping[str, list[str]] = field(default_factory=dict)
    number: int = 0
    prefix: str = ""
    split: str | None = None
    clock: Clock = field(default_factory=Clock)

    @property
    def given(self) -> Found:
        return self.source.given

    def skip(self, place: str, reason: str) -> None:
        """Record something that is in the source and will be in no dialogue."""
        self.source.on_skip(place, reason)

    def records(self, quiet: bool = False) -> Iterator[Record]:
        """`quiet` is for a look at them before they are read, in which nothing counts as skipped."""
        if self.file and self.container == "json":
            for number, (place, value, _, keys) in enumerate(json_records(self.file, self.route)):
                for key in self.inside:
                    value = value.get(key) if isinstance(value, Mapping) else None
                if self.route:  # A whole file may be one line.
                    place = f"{place}, record {number + 1}"
                yield _record((place, value, (self.number, number), keys))
        else:
            for number, (place, value) in enumerate(self.rows(ignore if quiet else self.skip)):
                yield _record((place, value, (self.number, number), ()))

    @cached_property
    def head(self) -> list[Any]:
        """The values of the first records."""
        if not (self.file and self.container == "json") or self.route or self.inside:
            return [record.value for record in islice(self.records(quiet=True), HEAD_RECORDS)]
        values, size = [], 0
        for value in islice(json_outlines(self.file, HEAD_RECORDS), HEAD_RECORDS):
            values.append(value.value)
            if (size := size + len(value.text)) > HEAD_CHARACTERS:
                break
        return values

    @property
    def objects(self) -> list[Mapping[Any, Any]]:
        """Those of the first records that have keys."""
        return [value for value in self.head if isinstance(value, Mapping)]

    @property
    def first_place(self) -> str:
        """Where its columns are first named."""
        if self.header:
            return self.header()
        if self.file and self.container == "json" and not self.route:
            return next((value.place for value in json_outlines(self.file, 0)), self.name)
        return next((record.place for record in self.records(quiet=True)), self.name)

    def has(self, *keys: str) -> bool:
        """Whether one of the first records has all of these keys."""
        return any(all(key in value for key in keys) for value in self.objects)

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each line's place, and its text without the line break or a terminal's colours."""
        if file := self.file:
            for number, line in file.lines():
                line = COLOUR.sub("", line) if "\x1b" in line else line
                yield f"{file.name}, line {number}", line.removesuffix("\n")

    @cached_property
    def top(self) -> list[str]:
        """The first lines of a text."""
        if self.file is None or self.file.suffix == ".xml":  # XML declares its own encoding.
            return []
        return [line[:LONGEST_TOP_LINE] for _, line in islice(self.lines(), TOP_LINES)]

    def blocks(
        self, is_blank: Callable[[str], bool] = lambda line: not line.strip()
    ) -> Iterator[list[tuple[str, str]]]:
        """The runs of lines between blank ones."""
        for blank, lines in groupby(self.lines(), lambda line: is_blank(line[1])):
            if not blank:
                block = list(islice(lines, limits.MAX_TURNS + 1))
                with at(block[-1][0]):
                    check_turns(len(block))
                yield block

    def forget(self) -> None:
        """Drop the first records and lines, as a source may have thousands of parts."""
        for name in ("head", "top"):
            vars(self).pop(name, None)

    def default_id(self, record: Record) -> str:
        """A record's key in an object of dialogues, or else its number."""
        keyed = self.route[-1:] == (None,) and isinstance(record.keys[-1], str)
        self.source.is_numbered |= not keyed
        return str(record.keys[-1]) if keyed else f"{self.prefix}{record.address[1] + 1}"

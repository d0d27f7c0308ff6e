"""Which of a part's records are written, and what is added to them."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import Value, json_records
from hf_ssn.data_scripts.reading.parts import Part, Record
from hf_ssn.data_scripts.schema import Address


class Added(NamedTuple):
    """New columns, and a record's values of them."""

    schema: pa.Schema
    values: Callable[[Address], dict[str, Any]]


class Chosen:
    """A part that was scored, and which of its records are kept. With `added`, they all are."""

    def __init__(self, part: Part, added: Added | None = None) -> None:
        self.part, self.added, self.flags = part, added, bytearray()

    @property
    def file(self) -> File:
        assert self.part.file is not None
        return self.part.file

    def keep(self, number: int) -> None:
        if number >= len(self.flags):
            self.flags += bytes(number + 1 - len(self.flags))
        self.flags[number] = True

    def __contains__(self, number: int) -> bool:
        return bool(self.added or (number < len(self.flags) and self.flags[number]))

    @property
    def new_columns(self) -> list[pa.Field]:
        return list(self.added.schema) if self.added else []

    def additions(self, number: int) -> dict[str, Any]:
        return self.added.values((self.part.number, number)) if self.added else {}

    def cells(self, record: Record | None) -> list[Any]:
        """The additions for a spreadsheet, or with no record, their header."""
        if record is None:
            return [field.name for field in self.new_columns]
        return list(map(_cell, self.additions(record.address[1]).values()))

    def records(self) -> Iterator[Record]:
        return (record for record in self.part.records(quiet=True) if record.address[1] in self)

    def json(self) -> Iterator[Value]:
        for number, value in enumerate(json_records(self.file, self.part.route)):
            if number in self:
                yield _extended(value, self.additions(number)) if self.added else value

    def values(self) -> Iterator[Any]:
        if self.part.container == "json":
            return (record.value for record in self.json())
        return (_with(record.value, self.additions(record.address[1])) for record in self.records())


def _cell(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return " ".join(value) if all(isinstance(item, str) for item in value) else json.dumps(value)


def _with(value: Any, additions: dict[str, Any]) -> Any:
    """A record that is only a list of turns has nowhere to put a key, and becomes an object."""
    return {**(value if isinstance(value, Mapping) else {"messages": value}), **additions} if additions else value


def _extended(record: Value, additions: dict[str, Any]) -> Value:
    """Its own text stays as it was written, with every digit of its numbers."""
    opening = record.text.rstrip()[:-1].rstrip() if isinstance(record.value, dict) else f'{{"messages": {record.text}'
    text = f"{opening}{'' if record.value == {} else ', '}{json.dumps(additions)[1:]}"
    return record._replace(value=_with(record.value, additions), text=text)

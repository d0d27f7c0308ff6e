"""The columns of a source that play no part in reading it, such as a bot's version or a person's label."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hf_ssn.data_scripts.io.columns import listed, plain
from hf_ssn.data_scripts.io.json_values import json_records
from hf_ssn.data_scripts.reading.fields import unpacked
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import Address, label
from hf_ssn.modeling.errors import InputError

DEPTH = 4
MOST_COLUMNS = 10_000


def whole_records(parts: Sequence[Part]) -> Iterator[tuple[Address, Any]]:
    """Each record with all its keys, of which a reader may see only one."""
    for part in parts:
        if part.file and part.container == "json":
            values = (record.value for record in json_records(part.file, part.route))
        else:
            values = (record.value for record in part.records(quiet=True))
        yield from (((part.number, number), value) for number, value in enumerate(values))


def columns_of(record: Any, in_lists: bool = True) -> Iterator[tuple[str, Any]]:
    """A record's values, the outer ones first. An inner one has a name such as `metadata.version`."""
    level = [("", record)]
    for _ in range(DEPTH):
        inner = []
        for prefix, holder in level:
            for item in holder if isinstance(holder, list) and in_lists else [holder]:
                for key, value in item.items() if isinstance(item, Mapping) else ():
                    if not isinstance(value := unpacked(value), Mapping | list):
                        yield f"{prefix}{key}", value
                    elif isinstance(value, list) and value and all(isinstance(tag, str) for tag in value):
                        yield f"{prefix}{key}", ", ".join(sorted(value))
                    else:
                        inner.append((f"{prefix}{key}.", value))
        level = inner


def column_names(records: Iterable[Any], in_lists: bool = True) -> list[str]:
    names: dict[str, Any] = {}
    for record in records:
        names.update(columns_of(record, in_lists) if len(names) < MOST_COLUMNS else ())
    return list(names)


def last_key(column: str) -> str:
    return column.rpartition(".")[2]


def column_named(name: str, columns: Sequence[str]) -> str | None:
    """The one that has this name, or else this last key."""
    matches = [own for own in columns if plain(own) == plain(name)]
    matches = matches or [own for own in columns if plain(last_key(own)) == plain(name)]
    if len(set(map(plain, matches))) > 1:
        raise InputError(f"{name!r} may be any of the columns {listed(matches)}. Name one in full.")
    return matches[0] if matches else None


def value_in(record: Any, column: str, in_lists: bool = True) -> str:
    """As text, the column's first value that is filled."""
    values = (value for name, value in columns_of(record, in_lists) if plain(name) == plain(column))
    return next(filter(None, (label(value, f"A {column}") for value in values)), "")

"""The columns of a source that play no part in reading it, such as a bot's version or a person's label."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hf_ssn.data_scripts.io.columns import plain
from hf_ssn.data_scripts.io.json_values import json_records
from hf_ssn.data_scripts.reading.fields import unpacked
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import Address, label

DEPTH = 4


def whole_records(parts: Sequence[Part]) -> Iterator[tuple[Address, Any]]:
    """Each record with all its keys, of which a reader may see only one."""
    for part in parts:
        if part.file and part.container == "json":
            values = (record.value for record in json_records(part.file, part.route))
        else:
            values = (record.value for record in part.records(quiet=True))
        yield from (((part.number, number), value) for number, value in enumerate(values))


def columns_of(record: Any, in_lists: bool = True) -> Iterator[tuple[str, Any]]:
    """A record's single values, the outer ones first. An inner one has a name such as `metadata.version`."""
    level = [("", record)]
    for _ in range(DEPTH):
        inner = []
        for prefix, holder in level:
            for item in holder if isinstance(holder, list) and in_lists else [holder]:
                for key, value in item.items() if isinstance(item, Mapping) else ():
                    if isinstance(value := unpacked(value), Mapping | list):
                        inner.append((f"{prefix}{key}.", value))
                    else:
                        yield f"{prefix}{key}", value
        level = inner


def value_in(record: Any, name: str, in_lists: bool = True) -> str | None:
    """As text, the first filled value of that name or of that last key. None if the record has no such column."""
    wanted, found = plain(name), None
    for column, value in columns_of(record, in_lists):
        if wanted in (plain(column), plain(column.rpartition(".")[2])) and (found := label(value, f"A {name}")):
            break
    return found


def column_names(parts: Sequence[Part]) -> list[str]:
    """Those of the first records."""
    return list(dict.fromkeys(name for part in parts[:1] for value in part.head for name, _ in columns_of(value)))

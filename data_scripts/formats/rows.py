"""One row a message. A dialogue's rows may lie anywhere in the table, in any order, and may name what they answer."""

from collections.abc import Iterable, Iterator
from typing import Any

from hf_ssn.data_scripts.io.columns import first_of, plain
from hf_ssn.data_scripts.reading import fields
from hf_ssn.data_scripts.reading.base import Format, Message
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import sampled_lists
from hf_ssn.data_scripts.reading.row_columns import exchange_columns
from hf_ssn.data_scripts.reading.rows import RowReader
from hf_ssn.modeling.errors import InputError

MOST_IDS_COMPARED = 100_000


def matches(part: Part) -> bool:
    if sampled_lists(part):
        return False
    if exchange := exchange_columns(part):
        # A column of users may say whose exchange it is. One of speakers leaves the layout open.
        speakers = part.given.get("speaker", ["speaker", "role", "author", "sender", "from"])
        if "response" in part.given or not first_of(part.objects[0], speakers) or first_of(exchange[:1], ["prompt"]):
            return False
    reader = RowReader(part)
    return any(
        columns.text and (columns.dialogue or columns.parent or reader.is_one_chat(row, columns))
        for row, columns in map(reader.opened, part.objects)
    )


def _all_differ(values: Iterable[Any], reader: RowReader) -> bool:
    """Whether there are several rows, and no two have the same dialogue id."""
    seen: set[str] = set()
    for row, columns in map(reader.opened, (value for value in values if isinstance(value, dict))):
        if (name := fields.identity(row.get(columns.dialogue))) in seen:
            return False
        if name and len(seen) < MOST_IDS_COMPARED:
            seen.add(name)
    return len(seen) > 1


def read(part: Part) -> Iterator[Message]:
    reader = RowReader(part)
    every_row = (record.value for record in part.records(quiet=True))
    if "dialogue" not in part.given and _all_differ(part.head, reader) and _all_differ(every_row, reader):
        row, columns = reader.opened(part.objects[0])
        by_channel = RowReader(part, {"id": [columns.dialogue or ""]})
        is_id = plain(columns.dialogue or "") == "id"
        if is_id and plain(by_channel.opened(row)[1].channel or "").endswith("id"):
            return by_channel.messages()
        if not is_id or not reader.is_one_chat(row, columns):
            raise InputError(
                f"{part.name}: no two rows have the same dialogue id, so that column seems to number the rows. Name "
                "the right one with --columns dialogue=NAME, or pass --columns dialogue= if all rows are one chat."
            )
        reader = RowReader(part, {"dialogue": []})
    return reader.messages()


FORMAT = Format("rows", matches, read, general=True)

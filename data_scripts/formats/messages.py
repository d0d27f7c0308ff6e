"""One record a dialogue, with a list of turns anywhere in it: OpenAI's form, ShareGPT, or a task-oriented corpus."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from hf_ssn.data_scripts.io.columns import check_given
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Format, Thread
from hf_ssn.data_scripts.reading.lists import list_or_nothing
from hf_ssn.data_scripts.reading.parts import HEAD_RECORDS, Part
from hf_ssn.data_scripts.reading.records import UNUSED_COLUMN, RecordReader, declare_acts, sampled_lists, sessions_in


def matches(part: Part) -> bool:
    lists = sampled_lists(part)
    # A list whose messages are of several dialogues is a table. Of a long one, only the start has been seen.
    most = 0 if len(part.head) == 1 and any(len(items) == HEAD_RECORDS for items in lists) else 1
    return bool(lists) and all(len(sessions_in(items, part.given)) <= most for items in lists)


def _check(first: Mapping[Any, Any], reader: RecordReader) -> None:
    """Refuse columns that the user gave and the first record lacks, and report the lists that go unread."""
    items = [item for item in reader.items(first) or () if isinstance(item, Mapping)]
    keys = [*first, *chain(*reader.paths(first)), *(key for item in items for key in reader.turns.opened(item)[0])]
    # A key of "meta" may first appear in a later record.
    required = {role: names for role, names in reader.given.items() if role != "meta" or "meta" not in first}
    check_given(list(map(str, dict.fromkeys(keys))), required)
    used = {"references", *chain(*reader.columns(first).values(), *reader.paths(first))}
    for name, value in first.items():
        if name not in used and (isinstance(value, list) or list_or_nothing(value)):
            reader.part.skip(f"{reader.part.name}, column {name!r}", UNUSED_COLUMN)


def read(part: Part) -> Iterator[Thread]:
    reader = RecordReader(part)
    declare_acts(part)
    for record in part.records():
        with at(record.place):
            if not record.address[1] and isinstance(record.value, Mapping):
                _check(record.value, reader)
            thread = reader(record)
        yield thread


FORMAT = Format("messages", matches, read, general=True)

"""A record that holds a whole dialogue: where its turns are, and what it says of them."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from hf_ssn.data_scripts.io.columns import ColumnFinder, Found, candidates, cell, first_of, listed
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import Message, Thread
from hf_ssn.data_scripts.reading.lists import TurnReader, as_list, list_or_nothing
from hf_ssn.data_scripts.reading.parts import Part, Record
from hf_ssn.data_scripts.reading.speaker_lines import turns_in_text
from hf_ssn.data_scripts.schema import label, utterance
from hf_ssn.modeling.errors import InputError

SAMPLED_RECORDS = 10
UNUSED_COLUMN = "a column with no role, which --columns can give"
OTHER_IDS = ["uuid", "session_id", "thread_id", "ticket_id", *names.OTHER_SESSIONS, "sender_id"]
Path = tuple[Any, ...]


def declare_acts(part: Part) -> None:
    """Keep the order of a column of class labels."""
    for usual in (names.LIST_COLUMNS, names.ROW_COLUMNS):
        for column in candidates(list(part.labels), "act", usual, part.given):
            acts = (act.strip().lower() for act in part.labels[column])
            part.source.declared_acts = list(dict.fromkeys([*part.source.declared_acts, *filter(None, acts)]))


def value_at(record: Any, path: Path) -> Any:
    for key in path:
        record = fields.unpacked(record)
        record = record.get(key) if isinstance(record, Mapping) else None
    return record


def sessions_in(items: Sequence[Any], given: Found) -> set[str]:
    """The dialogues that these messages say they belong to."""
    wanted = given.get("dialogue") or names.names_in(names.SESSIONS)
    first = next((item for item in items if isinstance(item, dict)), {})
    if (key := first_of(first, wanted)) is None:
        return set()
    return {fields.identity(item.get(key)) for item in items if isinstance(item, dict)} - {""}


def names_dialogues(part: Part) -> bool:
    """Whether the part's records have a column for their dialogue."""
    wanted = part.given.get("dialogue", names.names_in(names.SESSIONS))
    return any(first_of(value, wanted) for value in part.objects[:SAMPLED_RECORDS])


def sampled_lists(part: Part) -> list[Sequence[Any]]:
    """The turns of each of the first records that holds a list of them, or is one."""
    reader, sample = RecordReader(part), part.head[:SAMPLED_RECORDS]
    lists = [items for value in sample if (items := reader.items(value)) is not None]
    # In a table of messages, one may quote a whole dialogue.
    is_quote = len(lists) < len(sample) and any(
        reader.paths(value) == [("text",)] for value in part.objects[: len(sample)]
    )
    return [] if is_quote else lists


class RecordReader:
    def __init__(self, part: Part) -> None:
        self.part, self.given = part, part.given
        self.columns = ColumnFinder(names.LIST_COLUMNS, part.given)
        self.turns = TurnReader(part.given, part.clock)
        self.last_path: Path = ()

    def named_list(self, record: Mapping[Any, Any]) -> str | None:
        """The key of the list of turns, if it has a usual name or the one that the user gave."""
        keys = candidates([key for key in record if isinstance(key, str)], "text", names.LIST_COLUMNS, self.given)
        for key in keys:
            value = record[key]
            if isinstance(value, list | tuple) and not any(isinstance(item, list | Mapping) for item in value):
                return key
            if self.turns.holds_turns(value, surely=False):
                return key
        return None

    def is_row(self, record: Mapping[Any, Any]) -> bool:
        """Whether the record is a message itself, so that any list in it is of something else."""
        keys = [key for key in record if isinstance(key, str)]
        if candidates(keys, "text", names.ROW_COLUMNS, self.given) and "comments" not in keys:
            return bool(first_of(keys, self.given.get("dialogue") or ["role", *names.names_in(names.SESSIONS)]))
        return fields.exchange_keys(keys, self.given) is not None

    def paths(self, record: Mapping[Any, Any]) -> list[Path]:
        """The keys that lead to each of the record's lists of turns."""
        if named := self.named_list(record):
            return [(named,)]
        if (
            isinstance(text := record.get("text"), str)
            and turns_in_text(text)
            and not first_of(record, ["speaker", "role"])
        ):
            return [("text",)]
        return [] if self.is_row(record) else list(self.turns.lists_in(record))

    def items(self, value: Any) -> Sequence[Any] | None:
        """The turns of a record that holds one list of them. None for any other record."""
        if isinstance(value, Mapping):
            paths = self.paths(value)
            return list_or_nothing(value_at(value, paths[0])) if len(paths) == 1 else None
        if isinstance(value, list | tuple):
            is_dialogue = self.part.by_id or not self.part.route
            if is_dialogue and all(isinstance(item, str) for item in value):
                return value
            return value if self.turns.holds_turns(value, surely=not is_dialogue) else None
        return None

    def _path(self, record: Mapping[Any, Any], found: Found) -> Path:
        if found["text"] and (isinstance(record[found["text"][0]], list) or self.last_path == (found["text"][0],)):
            return (found["text"][0],)
        if self.last_path and value_at(record, self.last_path) is not None:
            return self.last_path
        if len(paths := self.paths(record)) == 1:
            self.last_path = paths[0]
            return paths[0]
        if empty := found["text"] or [key for key in names.OTHER_LISTS if record.get(key) == []]:
            return (empty[0],)
        raise InputError(
            f'Expected "messages", "conversations" or "utterances", but the columns are: {listed(record)}. '
            "Name the one that has the turns with --columns text=NAME."
        )

    def _beside(self, record: Mapping[Any, Any], keys: Sequence[str], count: int) -> Sequence[Any] | None:
        """A list column that has an entry for each message."""
        if (key := next((key for key in keys if record.get(key) is not None), None)) is None:
            return None
        if len(values := as_list(record[key], key)) != count:
            raise InputError(f'"{key}" has {len(values)} entries for {count} utterances.')
        return values

    def thread(self, record: Record, messages: list[Message], id_keys: Sequence[str] = ()) -> Thread:
        """These messages, with the record's id, meta, split and group."""
        value = record.value if isinstance(record.value, Mapping) else {}
        found = self.columns(value)
        keys = found["dialogue"]
        if id_keys and not keys and "dialogue" not in self.given and (key := first_of(value, id_keys)):
            keys = [key]
        name = label(cell(value, keys), "An id") or self.part.default_id(record)
        return Thread(name, record.place, messages, [record.address], fields.about_record(value, found))

    def opening(self, value: Mapping[Any, Any]) -> Message | None:
        """The record's own message, where it is a ticket or a post that has its replies in a list."""
        value = value["source"] if isinstance(value.get("source"), dict) else value  # Intercom.
        shape = self.turns.shape(tuple(value))
        if set(shape.found["speaker"]) - {"name"} and isinstance(cell(value, shape.found["text"]), str):
            return self.turns.message(value, shape)._replace(time=None)
        return None

    def __call__(self, record: Record) -> Thread:
        value = {"messages": record.value} if isinstance(record.value, list | tuple) else record.value
        found = self.columns(value)
        path = self._path(value, found)
        items = value_at(value, path)
        items = [] if isinstance(items, str) and not items.strip() else as_list(items, path[-1])
        if items and isinstance(items[0], dict) and len(items[0]) > 2 and len(sessions_in(items, self.given)) > 1:
            raise InputError(
                f"The messages are of several dialogues, {reprlib.repr(sorted(sessions_in(items, self.given)))}. "
                "To read each as a row, pass --format rows."
            )
        messages = self.turns(items)
        if speakers := self._beside(value, found["speaker"], len(messages)):
            messages = [m._replace(speaker=fields.person(s)) for m, s in zip(messages, speakers, strict=True)]
        if acts := self._beside(value, found["act"], len(messages)):
            messages = [message._replace(act=act) for message, act in zip(messages, acts, strict=True)]
        is_usual = [path[0]] == found["text"]
        if (
            not is_usual
            and path != ("text",)
            and (opening := self.opening(value))
            and opening.text not in [m.text for m in messages[:1]]
        ):
            rest = (m._replace(place=f"{record.place}, message {n}") for n, m in enumerate(messages, start=1))
            messages = [opening._replace(place=record.place), *rest]
        thread = self.thread(record, messages, () if is_usual else OTHER_IDS)
        if isinstance(references := value.get("references"), list) and all(isinstance(r, list) for r in references):
            lists = self._beside(value, ["references"], len(messages)) or []
            thread.references = [list(map(utterance, texts)) for texts in lists]
        thread.one_branch = True
        return thread

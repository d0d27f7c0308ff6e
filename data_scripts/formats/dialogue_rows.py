"""One record a dialogue: chat messages in the OpenAI or ShareGPT form, or lists of utterances, speakers and acts."""

import reprlib
from collections.abc import Callable, Mapping
from itertools import chain, pairwise
from typing import Any

from hf_ssn.data_scripts.io.columns import (
    DIALOGUE_COLUMNS,
    UTTERANCE_COLUMNS,
    ColumnFinder,
    Found,
    candidates,
    cell,
    check_given,
    listed,
)
from hf_ssn.data_scripts.schema import Dialogue, Trace, check_turns, label, make_dialogue, utterance
from hf_ssn.data_scripts.splits import stated_split
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import CALLS, is_blank, is_tool, spoken_turn

Skip = Callable[[str, str], None]
UNUSED_COLUMN = "a column with no role, which --columns can give"
MESSAGE_COLUMNS = {
    "text": ["content", *UTTERANCE_COLUMNS["text"]],
    "speaker": ["speaker", "name", *UTTERANCE_COLUMNS["speaker"]],
    "act": UTTERANCE_COLUMNS["act"],
}


def holds_a_dialogue(record: Any, given: Found) -> bool:
    """Whether a record is a whole dialogue, and not one utterance."""
    if not isinstance(record, Mapping):
        return True
    names = [key for key in record if isinstance(key, str)]
    if any(
        isinstance(record[name], list | tuple | Mapping) for name in candidates(names, "text", DIALOGUE_COLUMNS, given)
    ):
        return True
    return not candidates(names, "text", UTTERANCE_COLUMNS, given)


def _list(value: Any, name: str) -> list[Any]:
    if isinstance(value, Mapping) and value and all(isinstance(part, list) for part in value.values()):
        if len(set(map(len, value.values()))) > 1:  # Older Hub datasets keep a list of turns as a list for each field.
            raise InputError(f'The lists of "{name}" differ in length.')
        return [dict(zip(value, fields, strict=True)) for fields in zip(*value.values(), strict=True)]
    if not isinstance(value, list | tuple):
        raise InputError(f'"{name}" must be a list, not {reprlib.repr(value)}.')
    return list(value)


def _is_tool_result(message: Any) -> bool:
    return isinstance(message, Mapping) and is_tool(str(message.get("role") or message.get("from")))


class DialogueRows:
    def __init__(self, given: Found, skip: Skip) -> None:
        self.given, self.columns, self.skip = given, ColumnFinder(DIALOGUE_COLUMNS, given), skip
        self.keys = ColumnFinder(MESSAGE_COLUMNS, {role: given[role] for role in ("speaker", "act") if role in given})

    def check(self, first: Any, source: str) -> None:
        """Refuse columns that the user gave and the first record lacks, and report the lists that go unread."""
        if self.given.get("order"):
            raise InputError("A list of turns has its own order. The order column is for one row an utterance.")
        if isinstance(first, Mapping):
            lists = {name: value for name, value in first.items() if isinstance(value, list)}
            inner = (key for items in lists.values() for item in items if isinstance(item, Mapping) for key in item)
            # A key of "meta" may first appear in a later record.
            required = {role: names for role, names in self.given.items() if role != "meta" or "meta" not in first}
            check_given(list(map(str, dict.fromkeys([*first, *inner]))), required)
            for name in lists.keys() - {"references", *chain(*self.columns(first).values())}:
                self.skip(f"{source}, column {name!r}", UNUSED_COLUMN)

    def _turn(self, message: Any) -> tuple[Any, Any, Any] | None:
        """A message's text, speaker and act, or None if nobody speaks in it."""
        if not isinstance(message, Mapping):
            return message, None, None
        found, role = self.keys(message), message.get("role") or message.get("from")
        if not found["text"] and not any(call in message for call in CALLS):
            raise InputError(
                f'A message needs "role" and "content", or "from" and "value", not {reprlib.repr(message)}.'
            )
        # Only a role can be unspoken. As a "speaker", "system" is the agent of a task-oriented corpus.
        speaker, content = cell(message, found["speaker"]), cell(message, found["text"])
        turn = spoken_turn({**message, "name": None, "role": label(role, "A role"), "content": content})
        if not role and content is None:
            turn = spoken_turn({**message, "name": None, "role": label(speaker, "A speaker"), "content": None})
        return turn and (turn[1], turn[0] or None if speaker in (None, role) else speaker, cell(message, found["act"]))

    def __call__(self, record: Any, place: str, default_id: str) -> Dialogue:
        record = {"messages": record} if isinstance(record, list | tuple) else record
        found = self.columns(record)
        if not found["text"]:
            raise InputError(
                f'Expected "messages", "conversations" or "utterances", but the columns are: {listed(record)}. '
                "Name the one that has the turns with --columns text=NAME."
            )
        messages = _list(record[found["text"][0]], found["text"][0])
        check_turns(len(messages))
        turns = [self._turn(message) for message in messages]
        for number, (turn, following) in enumerate(pairwise(messages)):
            if _is_tool_result(following) and isinstance(turn, Mapping) and is_blank((turns[number] or [""])[0]):
                turns[number] = None  # A call whose arguments the log has left out.
        kept = [number for number, turn in enumerate(turns) if turn]
        texts, speakers, acts = ([turn[part] for turn in turns if turn] for part in range(3))

        def beside(names: list[str], own: list[Any]) -> list[Any]:
            """A list column that has an entry for each message, or else the messages' own values."""
            name = next((name for name in names if record.get(name) is not None), None)
            if name is None:
                return own
            values = _list(record[name], name)
            if len(values) != len(messages):
                raise InputError(f'"{name}" has {len(values)} entries for {len(messages)} utterances.')
            return [values[number] for number in kept]

        speakers, meta = beside(found["speaker"], speakers), record.get("meta") or {}
        if not isinstance(meta, Mapping):
            raise InputError(f'"meta" must be an object, not {reprlib.repr(meta)}.')
        dialogue = make_dialogue(
            label(cell(record, found["dialogue"]), "An id") or default_id,
            texts,
            speakers if any(speaker is not None for speaker in speakers) else None,
            beside(found["act"], acts),
            {**{name.strip().lower(): record[name] for name in found["meta"] if name != "meta"}, **meta},
            stated_split(cell(record, found["split"])),
            group=label(cell(record, found["group"]), "A group"),
            trace=Trace(place, [turn is not None for turn in turns]),
        )
        if isinstance(references := record.get("references"), list) and all(isinstance(r, list) for r in references):
            dialogue["references"] = [list(map(utterance, texts)) for texts in beside(["references"], [])]
        for number, turn in enumerate(turns, start=1):
            if not turn:
                self.skip(f"{place}, message {number}", "a system, tool or contentless message")
        return dialogue

"""One record a tree of replies, as in OpenAssistant and forums. Each path from the root to a leaf is a dialogue."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Format, Message, Thread
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import OTHER_IDS, SAMPLED_RECORDS, RecordReader
from hf_ssn.data_scripts.schema import check_turns
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import kind_of_role

ROOTS = ("prompt", "root", "post")
CHILDREN = ("replies", "children")


def _children(node: Any) -> Sequence[Any]:
    return next((node[key] for key in CHILDREN if isinstance(node, Mapping) and isinstance(node.get(key), list)), [])


def _roots(value: Any, reader: RecordReader) -> Sequence[Any]:
    """The messages that answer no other."""
    if not isinstance(value, Mapping):
        return []
    for node in (value, *(value.get(key) for key in ROOTS)):
        if isinstance(node, Mapping) and any(key in node for key in CHILDREN) and reader.turns.is_turn(node, True):
            return [node]
    items = reader.items(value) or []
    if items and not reader.named_list(value) and reader.opening(value) and any(map(_children, items)):
        return [{**value, CHILDREN[0]: items}]
    return items


def _forks(messages: Sequence[Message]) -> bool:
    """Whether people answer one message in several ways. In a chat with a bot, that is a reply asked for again."""
    parents = [message.parent for message in messages if message.parent]
    is_forum = not any(kind_of_role(message.speaker or "") == "bot" for message in messages)
    return is_forum and len(parents) + 1 >= len(messages) and len(set(parents)) < len(parents)


def matches(part: Part) -> bool:
    reader = RecordReader(part)
    for roots in (_roots(value, reader) for value in part.head[:SAMPLED_RECORDS]):
        if any(reader.turns.holds_turns(_children(root), surely=True) for root in roots):
            return True
        has_links = any(isinstance(root, dict) and reader.turns.shape(tuple(root)).beside.parent for root in roots[-1:])
        if has_links and _forks(reader.turns(roots)):
            return True
    return False


def _flattened(roots: Sequence[Any], reader: RecordReader) -> list[Message]:
    """Each message before its replies, as the file has them."""
    messages: list[Message] = []
    waiting = [(node, "outside") for node in reversed(roots)]
    while waiting:
        node, parent = waiting.pop()
        name = str(len(messages) + 1)
        messages.append(reader.turns([node])[0]._replace(id=name, parent=parent, time=None))
        check_turns(len(messages))
        waiting += [(child, name) for child in reversed(_children(node))]
    return messages


def read(part: Part) -> Iterator[Thread]:
    reader = RecordReader(part)
    for record in part.records():
        with at(record.place):
            if not (roots := _roots(record.value, reader)):
                raise InputError(
                    'Expected a message with its "replies", or a list of messages that name their parents.'
                )
            messages = _flattened(roots, reader) if any(map(_children, roots)) else reader.turns(roots)
            thread = reader.thread(record, messages, OTHER_IDS)
        yield thread


FORMAT = Format("tree", matches, read, has_records=False)

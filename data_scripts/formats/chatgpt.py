"""ChatGPT's export. A conversation is a tree, in which `current_node` ends the branch that the user kept."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Format, Message, Thread
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import RecordReader, value_at
from hf_ssn.data_scripts.schema import label
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import is_blank, is_unspoken, message_text

SPOKEN = (None, "text", "multimodal_text")
CITATION = re.compile(" ?(\ue200(file)?cite[^\ue200\ue201]*\ue201|【\\d[^【】]*†[^【】]*】)")


def _nodes(record: Any) -> Mapping[Any, Any] | None:
    nodes = value_at(record, ("mapping",))
    return nodes if isinstance(nodes, Mapping) and all(isinstance(node, Mapping) for node in nodes.values()) else None


def _role(node: Any) -> str:
    return label(value_at(node, ("message", "author", "role")), "A role")


def _text(node: Mapping[Any, Any], goes_on: bool) -> str | None:
    """`goes_on`: whether the assistant's turn does, in which case an empty message is only a placeholder."""
    message, role = node.get("message"), _role(node)
    if not isinstance(message, Mapping) or is_unspoken(role) or message.get("recipient") not in (None, "all"):
        return None
    is_hidden = value_at(message, ("metadata", "is_visually_hidden_from_conversation"))
    if is_hidden or value_at(message, ("content", "content_type")) not in SPOKEN:
        return None
    text = message_text({}, role, value_at(message, ("content", "parts")))
    return None if text is None or (goes_on and is_blank(text)) else CITATION.sub("", text)


def _messages(record: Any, place: str) -> list[Message]:
    """The kept branch's last message comes last."""
    if (nodes := _nodes(record)) is None:
        raise InputError('Expected a conversation with a "mapping" of its messages.')
    parents = {key: label(node.get("parent"), "An id") for key, node in nodes.items()}
    continued = {parents[key] for key, node in nodes.items() if _role(node) != "user"}
    last = label(record.get("current_node"), "An id")
    if last not in nodes:
        answered = set(parents.values())
        last = next((key for key in reversed(list(nodes)) if key not in answered), "")
    messages = []
    for key in sorted(nodes, key=lambda key: key == last):
        message = Message("", _role(nodes[key]), _text(nodes[key], key in continued), None, parents[key], str(key))
        message = message._replace(place=f"{place}, node {key}")
        messages.append(message if nodes[key].get("message") else message._replace(silence=""))
    return messages


def read(part: Part) -> Iterator[Thread]:
    reader = RecordReader(part)
    for record in part.records():
        with at(record.place):
            thread = reader.thread(record, _messages(record.value, record.place))
        thread.one_branch = True
        yield thread


def matches(part: Part) -> bool:
    return any("message" in node for record in part.objects for node in (_nodes(record) or {}).values())


FORMAT = Format("chatgpt", matches, read, export=True)

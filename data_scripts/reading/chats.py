"""What the messengers' JSON exports share: a record is one message of a chat that never ends."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from hf_ssn.data_scripts.reading.base import NOTICE, Format, Message, message_of
from hf_ssn.data_scripts.reading.fields import person
from hf_ssn.data_scripts.reading.parts import Part, Record
from hf_ssn.data_scripts.reading.records import names_dialogues
from hf_ssn.data_scripts.schema import label, utterance
from hf_ssn.modeling.errors import InputError


class Posted(NamedTuple):
    """A message as the export has it.

    Attributes:
        text: Empty or None for a notice, or for media alone.
        chat: Its chat, where that is not simply the list that it is in.
        endless: False in a side thread, which is one dialogue however long its pauses.
    """

    speaker: Any
    text: Any
    time: Any
    chat: str = ""
    endless: bool = True


def _chat(part: Part, record: Record) -> str:
    """A file may have a list of messages for each of several chats."""
    if None not in part.route[:-1]:
        return part.title or "1"
    steps = zip(part.route[:-1], record.keys[-len(part.route) :], strict=False)
    return "/".join([part.title, *(str(key) for step, key in steps if step is None)])


def messenger(name: str, matches: Callable[[Part], bool], parse: Callable[[Mapping[str, Any], Part], Posted]) -> Format:
    def read(part: Part) -> Iterator[Message]:
        for record in part.records():
            try:
                if not isinstance(record.value, dict):
                    raise InputError(f"Expected a message, not {str(record.value)[:50]!r}.")
                speaker, text, time, chat, endless = parse(record.value, part)
                said = (
                    label(chat, "A chat") or _chat(part, record),
                    person(speaker),
                    utterance(text or "") or None,
                    part.clock.read(time),
                )
            except InputError as error:
                raise InputError(f"{record.place}: {error}") from None
            yield message_of((*said, "", "", record.place, record.address, None, "", "", None, endless, NOTICE, ""))

    def is_export(part: Part) -> bool:
        return matches(part) and not names_dialogues(part)

    return Format(name, is_export, read, export=True, spans_parts=True, has_records=False)

"""What a format is, and what its reader yields."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.times import Time
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import About, Address
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import instruction_in, kind_of_role

NOT_SPOKEN = "a system, tool or contentless message"
SYSTEM = "an opening system message, which is no turn and is read only by a causal generator"
NOTICE = "a notice or a media placeholder"
NO_TEXT = "a row with no text"
OTHER_BRANCH = "a reply that was rejected or replaced"


class Message(NamedTuple):
    """One message. The assembler gathers those of a thread from anywhere in the source.

    Attributes:
        thread: Its dialogue or chat. Where that is empty, the root of its reply links stands for it.
        speaker: None where the source names nobody.
        text: None where nobody speaks. The message is then skipped, for the reason `silence`.
        time: As its part's clock has read it.
        parent: The `id` of the message that it answers.
        place: Where it stands, as results and errors say.
        record: The record that it is in, which a filter keeps or drops.
        turn: Its position in the thread, such as "3" or "1.10". This counts before the time.
        serial: A number that may be its position, or something else, such as a shop's order number.
        about: The fields of an `About`.
        endless: Whether the thread is a chat that never ends, which is cut into sessions. If its messages have
            a `turn`, they come in order.
        role: The speaker's, such as "assistant", where the source has that beside a name.
    """

    thread: str
    speaker: str | None
    text: str | None
    time: Time = None
    parent: str = ""
    id: str = ""
    place: str = ""
    record: Address | None = None
    act: Any = None
    turn: str = ""
    serial: str = ""
    about: tuple[Any, ...] | None = None
    endless: bool = False
    silence: str = NOT_SPOKEN
    role: str = ""


message_of: Callable[[Iterable[Any]], Message] = partial(tuple.__new__, Message)
"""A message of all its fields in order. A million messages make the usual way's checks count."""


@dataclass(slots=True)
class Thread:
    """All of one thread's messages, from a reader that has them at hand. Their places may be left out.

    Attributes:
        one_branch: Whether only the branch that leads to the last message counts. Otherwise each is a dialogue.
        references: For each message, other good replies in its place.
    """

    id: str
    place: str
    messages: list[Message]
    records: Sequence[Address] = ()
    about: About = field(default_factory=About)
    one_branch: bool = False
    references: list[list[str]] | None = None


def opening_system(messages: Iterable[Message]) -> str:
    """The system messages before the first turn. A later one would tell earlier turns what they could not know."""
    opening = takewhile(lambda message: message.text is None, messages)
    return "\n\n".join(text for message in opening if message.about and (text := About(*message.about).system))


def silent(role: str, content: Any) -> Message:
    """A message in which nobody speaks. If it is a system message, it keeps its text."""
    return Message("", role, None, about=tuple(About(system=text)) if (text := instruction_in(role, content)) else None)


class Call(NamedTuple):
    """A request to a model, which may repeat the dialogue so far, and its response.

    Attributes:
        session: Where it is empty, the call continues the one whose turns it repeats, or whose `id` is its `parent`.
        name: The id of a dialogue that starts with this call and has no session.
    """

    session: str
    name: str
    place: str
    record: Address
    time: Time
    request: list[Message]
    response: list[Message]
    about: tuple[Any, ...] | None = None
    id: str = ""
    parent: str = ""


def with_one_bot(messages: list[Message]) -> list[Message]:
    """A reply that names no speaker is the "assistant", whom the history may call "gpt" or "model"."""
    speakers = dict.fromkeys(message.speaker or "" for message in messages)
    if name := next((name for name in speakers if name != "assistant" and kind_of_role(name) == "bot"), None):
        return [message._replace(speaker=name) if message.speaker == "assistant" else message for message in messages]
    return messages


def turns(
    texts: Sequence[Any], speakers: Sequence[Any] | None = None, acts: Sequence[Any] | None = None
) -> list[Message]:
    """The messages of a corpus that keeps a list for each field."""
    for what, values in (("speakers", speakers), ("acts", acts)):
        if values is not None and len(values) != len(texts):
            raise InputError(f"{len(texts)} utterances, but {len(values)} {what}.")
    nothing = [None] * len(texts)
    return [
        Message("", speaker, text, act=act)
        for text, speaker, act in zip(texts, speakers or nothing, acts or nothing, strict=True)
    ]


@dataclass(frozen=True)
class Format:
    """An entry of the registry in `formats/__init__.py`.

    Attributes:
        name: What `--format` and `hf-ssn data` call it.
        matches: Tests a part by its first records, `part.head`, or its first lines, `part.top`.
        read: Yields a part's messages, one by one, a thread at a time, or a call at a time.
        holds: Whether it reads "records", "text", or a corpus's own "files".
        general: Whether it is a catch-all, which gives way to any other format that matches.
        export: Whether it is a product's export, which has side files and may wrap its records deeply.
        spans_parts: Whether a thread may go on in another file.
        has_records: Whether a filter can keep a dialogue by keeping records. Otherwise it writes OpenAI messages.
        own_files: For a corpus, which of the source's files are its own. They make one part.
    """

    name: str
    matches: Callable[[Part], bool]
    read: Callable[[Part], Iterable[Message | Thread | Call]]
    holds: str = "records"
    general: bool = False
    export: bool = False
    spans_parts: bool = False
    has_records: bool = True
    own_files: Callable[[Sequence[File]], list[File]] | None = None

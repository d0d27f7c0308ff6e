"""What a reply answers: the context, who spoke, any system message, the requested act and the meta features."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .errors import InputError
from .messages import checked_text, instruction_in, spoken_turn, without_reasoning
from .speakers import Utterance, last_bot, side_of, speakers_of, spoken_by
from .tool_use import CALL, ToolUse, tool_uses

NOTHING_PENDING = Utterance("")


@dataclass(frozen=True)
class Prompt:
    """What a reply answers.

    Attributes:
        floor: True for each context utterance that the replier spoke.
        replier: Without one, the sides take turns.
        system: All the system messages.
        pending: An empty utterance, with the system message and the tools' use that the reply directly follows.
    """

    context: Sequence[str]
    floor: Sequence[bool]
    act: str | None
    meta: Mapping[str, str]
    replier: str | None = None
    system: str = ""
    pending: Utterance = NOTHING_PENDING

    def answered(self, reply: str) -> list[str]:
        speaker = speakers_of([*self.context, ""])[-1] if self.replier is None else self.replier
        return [*self.context, Utterance(reply, speaker, self.pending.system, self.pending.tools)]

    def as_chat(self, reply: str) -> list[str]:
        """As `answered`, where the replier is the assistant and everyone else the user."""
        roles = ("assistant" if own else "user" for own in (*self.floor, True))
        return spoken_by([*self.context, reply], roles, self.system)

    @classmethod
    def parse(cls, record: Mapping[str, Any]) -> "Prompt":
        """Read `context`, and `speakers`, `act` and `meta` where given, from a pipeline input or an act example."""
        if not isinstance(messages := record["context"], list | tuple):
            raise InputError(f'"context" must be a list of strings or of messages, not {reprlib.repr(messages)}.')
        utterances, pending = _read(messages)
        context = [text for text in utterances if text is not None]
        speakers: Any = speakers_of(context)
        if record.get("speakers") is not None:
            speakers = record["speakers"]
            if not isinstance(speakers, list | tuple) or len(speakers) - len(context) not in (0, 1):
                raise InputError(
                    f'"speakers" must list one speaker for each of the {len(context)} context utterances, and may '
                    f"add the replier, but it is {reprlib.repr(speakers)}."
                )
        act, meta = record.get("act"), record.get("meta") or {}
        if not isinstance(meta, Mapping):
            raise InputError(f'"meta" must be a dictionary, not {reprlib.repr(meta)}.')
        replier = str(speakers[-1]) if len(speakers) > len(context) else None
        if replier is None and context and utterances[-1] is None:
            replier = last_bot(map(str, speakers))  # It answers a tool's result, or a message without words.
        return cls(
            context=spoken_by(context, speakers[: len(context)]),
            floor=floor_of(speakers, len(context)),
            act=None if act is None else checked_text(act, '"act"'),
            meta={name: str(value) for name, value in meta.items() if value is not None},
            replier=replier,
            system=_system_in(messages),
            pending=pending,
        )


def _system_in(context: Sequence[Any]) -> str:
    messages = (message for message in context if isinstance(message, Mapping) and "role" in message)
    return "\n\n".join(filter(None, (instruction_in(own["role"], own.get("content")) for own in messages)))


def _read(messages: Sequence[Any]) -> tuple[list[str | None], Utterance]:
    """Give each message's utterance, and what is pending after the last.

    A call belongs to the words that announce it. A result, or a call without words, belongs to the next words.
    """
    if not any(isinstance(message, Mapping) for message in messages):
        return [without_reasoning(checked_text(text, "An utterance")) for text in messages], NOTHING_PENDING
    utterances: list[str | None] = []
    system, instructions, waiting, announcer = "", list[str](), list[ToolUse](), None
    for message in messages:
        turn = spoken_turn(message)
        instructions += filter(None, [_system_in([message])])
        for use in tool_uses(message):
            if use.kind == CALL and announcer is not None and not (turn or waiting):
                announcer.tools += (use,)
            else:
                waiting.append(use)
        if turn:
            system = "\n\n".join(instructions) or system
            utterances.append(utterance := Utterance(turn[1], turn[0], system, waiting))
            instructions, waiting, announcer = [], [], utterance if side_of(turn[0]) == "bot" else None
        else:
            utterances.append(None)
    return utterances, Utterance("", "", "\n\n".join(instructions), waiting)


def utterances_of(messages: Any) -> list[str | None]:
    """Each string's or message's text, or None where nobody speaks. Strings are by two speakers in turn."""
    if not isinstance(messages, list | tuple):
        raise InputError(f"Expected a list of strings or of messages, not {reprlib.repr(messages)}.")
    return _read(messages)[0]


def floor_of(speakers: Sequence[Any], num_utterances: int) -> list[bool]:
    """Unless the replier is named, it is whoever last spoke before the current speaker."""
    if len(speakers) > num_utterances:
        replier = speakers[-1]
    else:
        replier = next((speaker for speaker in reversed(speakers) if speaker != speakers[-1]), None)
    return [speaker == replier for speaker in speakers[:num_utterances]]

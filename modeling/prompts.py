"""What a reply answers: the context, who spoke, any system message, the requested act and the meta features."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .errors import InputError
from .messages import checked_text, instruction_in, spoken_turn, without_reasoning
from .speakers import Utterance, last_bot, speakers_of, spoken_by


@dataclass(frozen=True)
class Prompt:
    """`floor` is true for each context utterance that the replier spoke. Without a `replier`, the sides take turns."""

    context: Sequence[str]
    floor: Sequence[bool]
    act: str | None
    meta: Mapping[str, str]
    replier: str | None = None
    system: str = ""

    def answered(self, reply: str) -> list[str]:
        return [*self.context, reply if self.replier is None else Utterance(reply, self.replier)]

    def as_chat(self, reply: str) -> list[str]:
        """As `answered`, where the replier is the assistant and everyone else the user."""
        roles = ("assistant" if own else "user" for own in (*self.floor, True))
        return spoken_by([*self.context, reply], roles, self.system)

    @classmethod
    def parse(cls, record: Mapping[str, Any]) -> "Prompt":
        """Read `context`, and `speakers`, `act` and `meta` where given, from a pipeline input or an act example."""
        context, speakers = _parse_context(record["context"])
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
        if replier is None and context and utterances_of(record["context"][-1:]) == [None]:
            replier = last_bot(map(str, speakers))  # It answers a tool's result, or a message without words.
        return cls(
            context=spoken_by(context, speakers[: len(context)]),
            floor=floor_of(speakers, len(context)),
            act=None if act is None else checked_text(act, '"act"'),
            meta={name: str(value) for name, value in meta.items() if value is not None},
            replier=replier,
            system=_system_in(record["context"]),
        )


def _parse_context(context: Any) -> tuple[list[str], list[Any]]:
    if not isinstance(context, list | tuple):
        raise InputError(f'"context" must be a list of strings or of messages, not {reprlib.repr(context)}.')
    texts = [text for text in utterances_of(context) if text is not None]
    return texts, speakers_of(texts)


def _system_in(context: Sequence[Any]) -> str:
    messages = (message for message in context if isinstance(message, Mapping) and "role" in message)
    return "\n\n".join(filter(None, (instruction_in(own["role"], own.get("content")) for own in messages)))


def utterances_of(messages: Any) -> list[str | None]:
    """Each string's or message's text, or None where nobody speaks. Strings are by two speakers in turn."""
    if not isinstance(messages, list | tuple):
        raise InputError(f"Expected a list of strings or of messages, not {reprlib.repr(messages)}.")
    if any(isinstance(message, Mapping) for message in messages):
        turns, system = list(map(spoken_turn, messages)), _system_in(messages)
        return [turn and Utterance(turn[1], turn[0], system) for turn in turns]
    return [without_reasoning(checked_text(text, "An utterance")) for text in messages]


def floor_of(speakers: Sequence[Any], num_utterances: int) -> list[bool]:
    """Unless the replier is named, it is whoever last spoke before the current speaker."""
    if len(speakers) > num_utterances:
        replier = speakers[-1]
    else:
        replier = next((speaker for speaker in reversed(speakers) if speaker != speakers[-1]), None)
    return [speaker == replier for speaker in speakers[:num_utterances]]

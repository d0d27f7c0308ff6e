"""Who speaks. An utterance knows its speaker, and so keeps it through any slicing and joining of dialogues."""

import re
import reprlib
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Self

from .errors import InputError
from .messages import kind_of_role
from .tool_use import ToolUse

EVERYONE = "all"
LISTED_SPEAKERS = 30
ROLE_AFTER_NAME = re.compile(r" \((\w[\w -]*)\)\Z")


class Utterance(str):
    """A message's text.

    Attributes:
        system: The system message under which it was said.
        tools: The tool results since the last utterance, and the calls up to this one's own.
    """

    speaker: str
    system: str
    tools: tuple[ToolUse, ...]

    def __new__(cls, text: str, speaker: str = "", system: str = "", tools: Iterable[Sequence[str]] = ()) -> Self:
        utterance = super().__new__(cls, text)
        utterance.speaker, utterance.system = speaker, system or getattr(text, "system", "")
        utterance.tools = tuple(ToolUse(*use) for use in tools) or getattr(text, "tools", ())
        return utterance


def spoken_by(texts: Iterable[str], speakers: Iterable[object], system: str = "") -> list[str]:
    return [Utterance(text, str(speaker), system) for text, speaker in zip(texts, speakers, strict=True)]


def system_of(texts: Iterable[str]) -> str:
    return "\n\n".join(dict.fromkeys(text.system for text in texts if isinstance(text, Utterance) and text.system))


def speakers_of(texts: Sequence[str]) -> list[str]:
    """A plain string is by whoever last spoke before the current speaker, or else by someone new.

    Where only users have just spoken, it is by the assistant.
    """
    speakers: list[str] = []
    current = other = None
    for text in texts:
        speaker = text.speaker if isinstance(text, Utterance) else other
        if not isinstance(text, Utterance) and side_of(current or "") == side_of(other or "user") == "user":
            speaker = last_bot(speakers) or "assistant"
        if speaker is None:
            speaker = "B" if current == "A" else "A"
        if speaker != current:
            current, other = speaker, current
        speakers.append(speaker)
    return speakers


def side_of(speaker: str) -> str:
    """As `kind_of_role`, of a role or of a name that has its role after it."""
    return kind_of_role(role[1] if (role := ROLE_AFTER_NAME.search(speaker)) else speaker)


def last_bot(speakers: Iterable[str]) -> str | None:
    return next((speaker for speaker in reversed(list(speakers)) if side_of(speaker) == "bot"), None)


def by_user(speakers: Sequence[str], replier: str | None = None) -> list[bool]:
    """Whether each turn is a user's. Where no role tells, users are all but the `replier`, or else whoever opens."""
    sides = list(map(side_of, speakers))
    if "user" in sides:
        return [side == "user" for side in sides]
    if "bot" in sides:
        return [side != "bot" for side in sides]
    return [speaker == speakers[0] if replier is None else speaker != replier for speaker in speakers]


def is_left_waiting(texts: Sequence[str], speakers: Sequence[str]) -> bool:
    """Whether a chat ends with a user who has written twice or more, with a question, and got no reply.

    One last question is not enough, since a log may simply end there.
    """
    unanswered = list(takewhile(lambda turn: side_of(speakers[turn]) == "user", reversed(range(len(texts)))))
    return len(unanswered) > 1 and any("?" in texts[turn] for turn in unanswered)


def turns_by(speakers: Sequence[str], wanted: str) -> list[int]:
    """Those of a name, of a role, or of `EVERYONE`. Where none is a bot, whoever talks to a user stands for one."""
    sides, wanted = list(map(side_of, speakers)), wanted.strip().casefold()
    if "user" in sides and "bot" not in sides:
        sides = [side if side == "user" else "bot" for side in sides]
    names = ({EVERYONE, own.casefold(), ROLE_AFTER_NAME.sub("", own).casefold()} for own in speakers)
    named = [turn for turn, own in enumerate(names) if wanted in own]
    return named or [turn for turn, side in enumerate(sides) if side and side == kind_of_role(wanted)]


def check_speaker(chats: Iterable[Sequence[str]], wanted: str | None) -> None:
    """Refuse a name that none of these chats' speakers has. Where chats have roles, a side may have said nothing."""
    if wanted is None:
        return
    seen: dict[str, None] = {}
    for speakers in chats:
        if turns_by(speakers, wanted) or (kind_of_role(wanted) in ("user", "bot") and any(map(side_of, speakers))):
            return
        seen |= dict.fromkeys(speakers) if len(seen) < LISTED_SPEAKERS else {}
    if seen:
        known = ", ".join(map(reprlib.repr, [*list(seen)[:LISTED_SPEAKERS], EVERYONE]))
        raise InputError(f"No turn is by {wanted!r}. The speakers are: {known}.")

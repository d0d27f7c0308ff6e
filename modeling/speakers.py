"""Who speaks. An utterance knows its speaker, and so keeps it through any slicing and joining of dialogues."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from .messages import kind_of_role

EVERYONE = "all"
ROLE_AFTER_NAME = re.compile(r" \((\w[\w -]*)\)\Z")


class Utterance(str):
    speaker: str

    def __new__(cls, text: str, speaker: str = "") -> Self:
        utterance = super().__new__(cls, text)
        utterance.speaker = speaker
        return utterance


def spoken_by(texts: Iterable[str], speakers: Iterable[object]) -> list[str]:
    return [Utterance(text, str(speaker)) for text, speaker in zip(texts, speakers, strict=True)]


def speakers_of(texts: Sequence[str]) -> list[str]:
    """A plain string is by whoever last spoke before the current speaker, or else by someone new."""
    speakers: list[str] = []
    current = other = None
    for text in texts:
        speaker = text.speaker if isinstance(text, Utterance) else other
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


def turns_by(speakers: Sequence[str], wanted: str) -> list[int]:
    """Those of a name, of a role, or of `EVERYONE`. Where none is a bot, whoever talks to a user stands for one."""
    sides, wanted = list(map(side_of, speakers)), wanted.strip().casefold()
    if "user" in sides and "bot" not in sides:
        sides = [side if side == "user" else "bot" for side in sides]
    names = ({EVERYONE, own.casefold(), ROLE_AFTER_NAME.sub("", own).casefold()} for own in speakers)
    named = [turn for turn, own in enumerate(names) if wanted in own]
    return named or [turn for turn, side in enumerate(sides) if side and side == kind_of_role(wanted)]

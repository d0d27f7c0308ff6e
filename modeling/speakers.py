"""Utterances that know their speaker, and so keep it through any slicing and joining of dialogues."""

from collections.abc import Iterable, Sequence
from typing import Self

from .messages import kind_of_role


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


def last_bot(speakers: Iterable[str]) -> str | None:
    return next((speaker for speaker in reversed(list(speakers)) if kind_of_role(speaker) == "bot"), None)

"""What a corruption is, and the pieces of text that several work with."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from typing import ClassVar, NamedTuple, Self

from hf_ssn.data_scripts.spacing import UNSPACED
from hf_ssn.data_scripts.splits import text_key
from hf_ssn.modeling.speakers import side_of, spoken_by

MAX_COUNTED = 200_000
"""How many of a corpus's utterances a corruption learns from."""
PIECE = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
SPACE_WITHIN_UNSPACED = re.compile(rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def joined(pieces: Iterable[str]) -> str:
    return SPACE_WITHIN_UNSPACED.sub("", " ".join(pieces))


class Said(NamedTuple):
    """A turn, with the name of the fault that was planted in it, if any."""

    speaker: str
    text: str
    fault: str | None = None


class Chat(tuple[Said, ...]):
    @classmethod
    def of(cls, utterances: Iterable[str], speakers: Iterable[str]) -> Self:
        return cls(map(Said, speakers, utterances))

    @property
    def utterances(self) -> list[str]:
        return spoken_by((said.text for said in self), self.speakers)

    @property
    def speakers(self) -> list[str]:
        return [said.speaker for said in self]

    def spliced(self, start: int, stop: int, *turns: Said) -> "Chat":
        return Chat((*self[:start], *turns, *self[stop:]))

    def side(self, turn: int) -> str:
        """Either "user" or "bot", or "" if the speaker's name does not tell."""
        return side_of(self[turn].speaker)

    def own_turns(self, turn: int) -> list[int]:
        """The other turns of this one's speaker."""
        return [place for place, said in enumerate(self) if said.speaker == self[turn].speaker and place != turn]

    def exchanges(self, speaker: str, before: int) -> list[int]:
        """The turns before this one in which the speaker answers another."""
        return [turn for turn in range(1, before) if self[turn].speaker == speaker != self[turn - 1].speaker]

    def changes_from(self, original: "Chat") -> list[int]:
        """The turns that have a fault, or that are new or follow a new one."""
        known = {(before.text, said.text) for before, said in pairwise(original)}
        pairs = enumerate(pairwise(self), start=1)
        return [turn for turn, (before, said) in pairs if said.fault or (before.text, said.text) not in known]


@dataclass(frozen=True)
class Corpus:
    """The dialogues that are to be corrupted, and the commonest short replies of the training data.

    Attributes:
        chats: The same dialogues with their speakers, for the kinds that only `plant`.
        tasks: Each chat's task, if some are runs of the same one.
    """

    dialogues: Iterable[Sequence[str]]
    generic: Sequence[str] = ()
    chats: Sequence[Chat] = ()
    tasks: Sequence[str] = ()

    @classmethod
    def of(cls, chats: Sequence[Chat], generic: Sequence[str] = ()) -> Self:
        return cls([chat.utterances for chat in chats], generic, chats)

    def stranger(self, chat: Chat, rng: Random) -> Chat | None:
        """Another dialogue, if the one draw gives one."""
        return None if (other := rng.choice(self.chats)) is chat else other


class Corruption:
    """A change to a dialogue that needs no labels, and whose fault is known.

    One that only rewrites a turn implements `draw`. Any other implements `plant`.

    Attributes:
        name: As in the measures `true_over_NAME` and `NAME_weakest`.
        fault: What a scorer should call it. None for a change that leaves the dialogue sound.
        weight: How often a judge of faults is shown it, beside the other kinds.
        evaluated: Whether evaluation and calibration set it beside each true reply.
        damage_weight: Its weight in the draw for the replies that `CoherenceTrainer` damages. 0 leaves it out.
    """

    name: ClassVar[str]
    fault: ClassVar[str | None]
    weight: ClassVar[float] = 1
    evaluated: ClassVar[bool] = False
    damage_weight: ClassVar[int] = 0

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        """A wrong reply, or None if this turn allows none."""
        raise NotImplementedError

    def __call__(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        """As `draw`, but never the true reply."""
        text = self.draw(dialogue, turn, rng)
        return None if text is None or text_key([text]) == text_key([dialogue[turn]]) else text

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        """The dialogue changed at `turn`, which is not its first, or None if that allows no such change."""
        return self.replaced(chat, turn, self(chat.utterances, turn, rng))

    def replaced(self, chat: Chat, turn: int, text: str | None) -> Chat | None:
        if text is None or text_key([text]) == text_key([chat[turn].text]):
            return None
        return chat.spliced(turn, turn + 1, Said(chat[turn].speaker, text, self.fault))

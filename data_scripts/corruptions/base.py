"""What a corruption is, and the pieces of text that several work with."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from hf_ssn.data_scripts.spacing import UNSPACED
from hf_ssn.data_scripts.splits import text_key

MAX_COUNTED = 200_000
"""How many of a corpus's utterances a corruption learns from."""
PIECE = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
SPACE_WITHIN_UNSPACED = re.compile(rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def joined(pieces: Iterable[str]) -> str:
    return SPACE_WITHIN_UNSPACED.sub("", " ".join(pieces))


@dataclass(frozen=True)
class Corpus:
    """The dialogues that are to be corrupted, and the commonest short replies of the training data."""

    dialogues: Iterable[Sequence[str]]
    generic: Sequence[str] = ()


class Corruption:
    """A kind of fault: it makes a wrong reply to put in a turn's place, with no labels. A subclass implements `draw`.

    Attributes:
        name: As in the measure `true_over_NAME`.
        evaluated: Whether evaluation and calibration set it beside each true reply.
        damage_weight: Its weight in the draw for the replies that training damages. 0 leaves it out.
    """

    name: ClassVar[str]
    evaluated: ClassVar[bool] = True
    damage_weight: ClassVar[int] = 0

    def __init__(self, corpus: Corpus) -> None:
        """One that needs more than the dialogue itself takes it from the corpus."""

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        """A wrong reply, or None if this turn allows none."""
        raise NotImplementedError

    def __call__(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        """As `draw`, but never the true reply."""
        text = self.draw(dialogue, turn, rng)
        return None if text is None or text_key([text]) == text_key([dialogue[turn]]) else text

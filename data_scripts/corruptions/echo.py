"""Replies that say the context again."""

from collections.abc import Sequence
from random import Random

from hf_ssn.data_scripts.corruptions.base import PIECE, Corruption, joined


class Echo(Corruption):
    """The last utterance again, or the one before."""

    name = "echo"

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        return rng.choice(dialogue[max(0, turn - 2) : turn])


class PartialEcho(Corruption):
    """Two thirds or more of the last utterance."""

    name = "partial_echo"
    evaluated = False
    damage_weight = 1

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        pieces = PIECE.findall(dialogue[turn - 1])
        size = rng.randint(len(pieces) * 2 // 3, len(pieces))
        start = rng.randint(0, len(pieces) - size)
        return joined(pieces[start : start + size]) if size > 3 else None

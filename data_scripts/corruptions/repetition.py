"""Replies that repeat themselves."""

from collections.abc import Sequence
from random import Random

from hf_ssn.data_scripts.corruptions.base import PIECE, Corruption, joined


class Repeated(Corruption):
    """The true reply, two or three times."""

    name = "repeated"
    fault = "repetition"
    weight = 0.6
    evaluated = True
    damage_weight = 1

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        return joined([dialogue[turn]] * rng.choice([2, 2, 3]))


class Stuttered(Corruption):
    """A few words in a loop, as a greedy decoder writes them."""

    name = "stuttered"
    fault = "repetition"
    weight = 0.5
    damage_weight = 1

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        if len(pieces := PIECE.findall(dialogue[turn])) < 3:
            return None
        start = rng.randrange(len(pieces) - 1)
        end = rng.randint(start + 2, min(start + 6, len(pieces)))
        return joined(pieces[:end] + pieces[start:end] * rng.randint(1, 3) + pieces[end:])

"""Replies whose words are out of order."""

from collections.abc import Sequence
from random import Random

from hf_ssn.data_scripts.corruptions.base import PIECE, Corruption, joined

CLOSING_MARKS = " .?!…。？！"


class Scrambled(Corruption):
    """The true reply's words in another order. Its closing marks stay, so that they give nothing away."""

    name = "scrambled"
    damage_weight = 2

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        body = dialogue[turn].rstrip(CLOSING_MARKS)
        pieces = PIECE.findall(body)
        return joined(rng.sample(pieces, len(pieces))) + dialogue[turn][len(body) :] if len(pieces) > 2 else None

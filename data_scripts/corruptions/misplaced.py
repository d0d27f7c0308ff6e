"""Real replies in the wrong place."""

from collections.abc import Sequence
from random import Random

from hf_ssn.data_scripts.corruptions.base import Corpus, Corruption


class RandomReply(Corruption):
    """A reply from another dialogue."""

    name = "random"

    def __init__(self, corpus: Corpus) -> None:
        self.replies = [(dialogue, text) for dialogue in corpus.dialogues for text in dialogue[1:]]

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        source, text = rng.choice(self.replies)
        return None if source is dialogue else text


class LaterTurn(Corruption):
    """A later turn of the same dialogue. An earlier one would be an echo."""

    name = "elsewhere"

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        return rng.choice(dialogue[turn + 1 :]) if turn + 1 < len(dialogue) else None

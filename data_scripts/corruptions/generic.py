"""Replies that would fit anywhere."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from random import Random

from hf_ssn.data_scripts.corruptions.base import MAX_COUNTED, Corpus, Corruption

GENERIC_REPLIES = 100
GENERIC_CHARACTERS = 40


def generic_replies(utterances: Iterable[str]) -> list[str]:
    """The commonest short utterances, which fit many contexts and so say little about any."""
    counts = Counter(text for text in islice(utterances, MAX_COUNTED) if 0 < len(text) <= GENERIC_CHARACTERS)
    return [text for text, _ in counts.most_common(GENERIC_REPLIES)]


class Generic(Corruption):
    """One of the training data's commonest short replies."""

    name = "generic"

    def __init__(self, corpus: Corpus) -> None:
        self.replies = corpus.generic

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        return rng.choice(self.replies) if self.replies else None

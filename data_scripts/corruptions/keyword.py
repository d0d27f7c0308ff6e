"""Replies that only name the topic."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice
from random import Random

from hf_ssn.data_scripts.corruptions.base import MAX_COUNTED, Corpus, Corruption
from hf_ssn.data_scripts.spacing import UNSPACED

KEYWORD_MIN_TEXTS = 4  # Fewer may be versions of one reply.
KEYWORD_MAX_SHARE = 0.005
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")


class Keyword(Corruption):
    """An utterance from another dialogue that shares an uncommon word with the last two of the context."""

    name = "keyword"
    fault = "off_topic"
    evaluated = True

    def __init__(self, corpus: Corpus) -> None:
        texts, holders = dict.fromkeys(islice(chain.from_iterable(corpus.dialogues), MAX_COUNTED)), defaultdict(list)
        for text in texts:
            for word in set(WORD.findall(text.lower())):
                holders[word].append(text)
        most = KEYWORD_MAX_SHARE * len(texts)
        self.holders = {word: own for word, own in holders.items() if KEYWORD_MIN_TEXTS <= len(own) <= most}

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        words = WORD.findall(" ".join(dialogue[max(0, turn - 2) : turn]).lower())
        if not (keywords := [word for word in words if word in self.holders]):
            return None
        others = [text for text in self.holders[rng.choice(keywords)] if text not in dialogue]
        return rng.choice(others) if others else None

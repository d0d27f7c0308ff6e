"""Dialogues with faults and harmless changes planted in them, to learn from and to measure on."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from hf_ssn.data_scripts.corruptions import CORRUPTIONS
from hf_ssn.data_scripts.corruptions.base import Chat, Corpus, Said
from hf_ssn.modeling.sentences import sentences

RUN_SHARE = 0.1
UNPUNCTUATED_SHARE = 0.15
HEAD, TAIL = 3, 2
"""The sentences of a long message that are kept. The rest would cost much, and add no link."""
MARKS = re.compile(r"[,.!?]+(?=\s|$)")


def restyled(chat: Chat, rng: Random, shorten: bool) -> Chat:
    """Some turns become a run of two messages. Some lose their punctuation, which would give their writer away."""
    turns = []
    for speaker, text, _ in chat:
        parts = list(sentences(text))
        if shorten:
            parts[HEAD:-TAIL] = []
        if len(parts) < HEAD and rng.random() < UNPUNCTUATED_SHARE:
            parts = [MARKS.sub("", part) or part for part in parts]
        cut = rng.randrange(1, len(parts)) if len(parts) > 1 and rng.random() < RUN_SHARE else 0
        turns += [Said(speaker, "\n".join(own)) for own in (parts[:cut], parts[cut:]) if own]
    return Chat(turns)


class Planted(NamedTuple):
    """`changed` is `original` after the corruption of this `kind` at `turn`."""

    kind: str
    original: Chat
    turn: int
    changed: Chat


def plant(chats: Sequence[Chat], tries: float, rng: Random) -> Iterator[Planted]:
    """Kinds are drawn by their weights, `tries` times for each reply. Not every place allows every kind."""
    corpus = Corpus.of(chats)
    kinds = [kind(corpus) for kind in CORRUPTIONS]
    weights = [kind.weight for kind in kinds]
    for chat in chats:
        for _ in range(round(tries * (len(chat) - 1))):
            kind, turn = rng.choices(kinds, weights)[0], rng.randrange(1, len(chat))
            if changed := kind.plant(chat, turn, rng):
                yield Planted(kind.name, chat, turn, changed)

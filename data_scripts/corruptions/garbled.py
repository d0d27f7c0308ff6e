"""Replies that are no language any more."""

from collections.abc import Sequence
from itertools import chain, islice
from random import Random
from string import ascii_lowercase

from hf_ssn.data_scripts.corruptions.base import MAX_COUNTED, PIECE, Corpus, Corruption, joined

CLOSING_MARKS = " .?!…。？！"
OTHER_KEYS = "0123456789#$%&/=@_{}"


class Garbling(Corruption):
    """Rewrites the true reply's words. Its closing marks stay, so that they give nothing away."""

    fault = "garbled"
    weight = 0.4

    def rewrite(self, pieces: list[str], rng: Random) -> list[str]:
        raise NotImplementedError

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        body = dialogue[turn].rstrip(CLOSING_MARKS)
        pieces = PIECE.findall(body)
        return joined(self.rewrite(pieces, rng)) + dialogue[turn][len(body) :] if len(pieces) > 2 else None


class Scrambled(Garbling):
    """The true reply's words in another order."""

    name = "scrambled"
    weight = 1
    evaluated = True
    damage_weight = 2

    def rewrite(self, pieces: list[str], rng: Random) -> list[str]:
        return rng.sample(pieces, len(pieces))


class Mangled(Garbling):
    """Runs of a few words in a row, from here and from elsewhere, as a weak language model strings them together."""

    name = "mangled"

    def __init__(self, corpus: Corpus) -> None:
        self.texts = list(islice(chain.from_iterable(corpus.dialogues), MAX_COUNTED))

    def rewrite(self, pieces: list[str], rng: Random) -> list[str]:
        result = pieces[: rng.randint(1, 3)]
        while len(result) < max(len(pieces), 7):
            source = rng.choice([pieces, PIECE.findall(rng.choice(self.texts)) or pieces])
            start = rng.randrange(len(source))
            result += [piece.rstrip(CLOSING_MARKS) for piece in source[start : start + rng.randint(1, 3)]]
        return result


class Gibberish(Garbling):
    """Keys struck at random."""

    name = "gibberish"
    weight = 0.15

    def rewrite(self, pieces: list[str], rng: Random) -> list[str]:
        keys = ascii_lowercase + rng.choice(["", OTHER_KEYS])
        return ["".join(rng.choices(keys, k=rng.randint(2, 8))) for _ in range(rng.randint(2, 5))]


class KeywordList(Corruption):
    """The longer words of the last two utterances and the reply, with no sentence around them."""

    name = "keyword_list"
    fault = "garbled"
    weight = 0.6

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        pieces = PIECE.findall(" ".join(dialogue[max(0, turn - 2) : turn + rng.randint(0, 1)]))
        words = list(dict.fromkeys(word for piece in pieces if len(word := piece.strip(f",{CLOSING_MARKS}")) > 3))
        if len(words) < 4:
            return None
        return rng.choice([" ", " ", ", "]).join(rng.sample(words, rng.randint(4, min(10, len(words))))) + rng.choice(
            ["", "."]
        )

"""Wrong replies that need no labels. Each kind takes a dialogue, the turn to replace, and a source of chance."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from random import Random

from hf_ssn.data_scripts.spacing import UNSPACED
from hf_ssn.data_scripts.splits import text_key

GENERIC_REPLIES = 100
GENERIC_CHARACTERS = 40
MAX_COUNTED = 200_000
KEYWORD_MIN_TEXTS = 4  # Fewer may be versions of one reply.
KEYWORD_MAX_SHARE = 0.005
PIECE = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
CLOSING_MARKS = " .?!…。？！"
SPACE_WITHIN_UNSPACED = re.compile(rf"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")

Negative = Callable[[Sequence[str], int, Random], str | None]


def _joined(pieces: Iterable[str]) -> str:
    return SPACE_WITHIN_UNSPACED.sub("", " ".join(pieces))


def generic_replies(utterances: Iterable[str]) -> list[str]:
    """The commonest short utterances, which fit many contexts and so say little about any."""
    counts = Counter(text for text in islice(utterances, MAX_COUNTED) if 0 < len(text) <= GENERIC_CHARACTERS)
    return [text for text, _ in counts.most_common(GENERIC_REPLIES)]


def elsewhere(dialogue: Sequence[str], turn: int, random: Random) -> str | None:
    """A later turn of the same dialogue. An earlier one would be an echo."""
    return random.choice(dialogue[turn + 1 :]) if turn + 1 < len(dialogue) else None


def echo(dialogue: Sequence[str], turn: int, random: Random) -> str | None:
    """The last utterance again, or the one before."""
    return random.choice(dialogue[max(0, turn - 2) : turn])


def partial_echo(dialogue: Sequence[str], turn: int, random: Random) -> str | None:
    pieces = PIECE.findall(dialogue[turn - 1])
    size = random.randint(len(pieces) * 2 // 3, len(pieces))
    start = random.randint(0, len(pieces) - size)
    return _joined(pieces[start : start + size]) if size > 3 else None


def scrambled(dialogue: Sequence[str], turn: int, random: Random) -> str | None:
    """The true reply's words in another order. Its closing marks stay, so that they give nothing away."""
    body = dialogue[turn].rstrip(CLOSING_MARKS)
    pieces = PIECE.findall(body)
    return _joined(random.sample(pieces, len(pieces))) + dialogue[turn][len(body) :] if len(pieces) > 2 else None


def repeated(dialogue: Sequence[str], turn: int, random: Random) -> str | None:
    return _joined([dialogue[turn]] * random.choice([2, 2, 3]))


def stuttered(dialogue: Sequence[str], turn: int, random: Random) -> str | None:
    """A few words in a loop, as a greedy decoder writes them."""
    if len(pieces := PIECE.findall(dialogue[turn])) < 3:
        return None
    start = random.randrange(len(pieces) - 1)
    end = random.randint(start + 2, min(start + 6, len(pieces)))
    return _joined(pieces[:end] + pieces[start:end] * random.randint(1, 3) + pieces[end:])


def one_of(texts: Sequence[str]) -> Negative:
    return lambda dialogue, turn, random: random.choice(texts) if texts else None


def from_another(dialogues: Sequence[Sequence[str]]) -> Negative:
    """A reply from another dialogue."""
    replies = [(dialogue, text) for dialogue in dialogues for text in dialogue[1:]]

    def draw(dialogue: Sequence[str], turn: int, random: Random) -> str | None:
        source, text = random.choice(replies)
        return None if source is dialogue else text

    return draw


class Keyword:
    """An utterance from another dialogue that shares an uncommon word with the last two of the context."""

    def __init__(self, utterances: Iterable[str]) -> None:
        texts, holders = dict.fromkeys(islice(utterances, MAX_COUNTED)), defaultdict(list)
        for text in texts:
            for word in set(WORD.findall(text.lower())):
                holders[word].append(text)
        most = KEYWORD_MAX_SHARE * len(texts)
        self.holders = {word: own for word, own in holders.items() if KEYWORD_MIN_TEXTS <= len(own) <= most}

    def __call__(self, dialogue: Sequence[str], turn: int, random: Random) -> str | None:
        words = WORD.findall(" ".join(dialogue[max(0, turn - 2) : turn]).lower())
        if not (keywords := [word for word in words if word in self.holders]):
            return None
        others = [text for text in self.holders[random.choice(keywords)] if text not in dialogue]
        return random.choice(others) if others else None


def wrong_reply(kind: Negative, dialogue: Sequence[str], turn: int, random: Random) -> str | None:
    """A negative of this kind, or None if there is none that differs from the true reply."""
    text = kind(dialogue, turn, random)
    return None if text is None or text_key([text]) == text_key([dialogue[turn]]) else text

"""What the words alone show of a reply: its length, its form, and what it repeats."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .claims import contradicts
from .sentences import prose, sentences
from .speakers import side_of

WORD = re.compile(r"\w+")
COMMON_WORDS = frozenset(
    """about after again all and any are ask at back be because been before but by can could did didn does doesn
    don for from get give go going good got great had has have he hello help her here him his how if into it its
    just know like ll look love make many mean means more much my need new nice not now of off one only or other
    our out please really right said say see she should some sorry still sure tell than thank thanks that the
    their them then there these they thing think this those time to today too try up us use very want way we
    well were what when where which who why with word work would yeah yes you your""".split()
)
"""Stored weights were trained with exactly these."""
ASKS_YES_OR_NO = re.compile(
    r"(?i)(?:^|, )\W{0,9}(?:(?:and|but|so|well|oh|ok|okay) )?"
    r"(?:am|is|are|was|were|do|does|did|have|has|can|could|will|would|shall|should|may)(?:n ?' ?t)? "
    r"(?:i|you|u|we|he|she|it|they|there|that|this|the|your|my|\w{1,30} \w.{0,300}\?)\b"
)
ASKS_WHAT = re.compile(r"(?i)(?:^|, )\W{0,9}(?:(?:and|but|so|well|oh) )?(?:what|who|where|when|why|which|how)s?\b")
ASKS_FOR_MORE = re.compile(
    r"(?i)\b(?:also|another|as well|one more|(?:second|other|next) \w+|same (?:for|with))\b|too\W{0,9}$"
)
PROTESTS = re.compile(r"(?i)\b(?:already|still|again|told|said|tried|not|no|none|never|nothing|cannot)\b|n ?['’]t\b")
LONGEST_LOOP = 12
NEARLY_ALL = 0.75
WORDING_SIGNS = 39
SIZE_SIGN, ASKING_SIGN, ASKED_SIGNS = -39, -35, slice(-30, -27)
ECHO_SIGN, FURTHER_REQUEST_SIGN, DENIAL_SIGN = -21, -8, -1
"""The places, from their end, of those that rules read."""


class Wording(NamedTuple):
    """
    Attributes:
        content: Its words, less the shortest and the commonest.
        pairs: Of neighbouring words, the first and the last with an empty one.
        asks: Whether it has a question mark, ends with one, and ends by asking yes or no, or what.
        loops: The shares of its prose's words that are in a loop, and of its triples, sentences and content words
            that it had before. Then that of its last sentence's content words, and how few other words that has.
    """

    size: int
    words: frozenset[str]
    content: frozenset[str]
    pairs: frozenset[tuple[str, str]]
    asks: tuple[bool, ...]
    loops: tuple[float, ...]


def _is_content(word: str) -> bool:
    return word.isdigit() or (len(word) > 2 and word not in COMMON_WORDS)


def _repeated_share(items: Sequence[object]) -> float:
    return 1 - len(set(items)) / len(items) if items else 0.0


def _longest_loop(words: Sequence[str]) -> int:
    """The most words in a row that say again the two or more words right before them."""
    places: dict[str, int] = {}
    longest = run = period = 0
    for place, word in enumerate(words):
        if period and words[place - period] == word:
            run += 1
        else:
            period, run = place - places.get(word, place), 1
        if 0 < period <= min(run, LONGEST_LOOP) and run > 1:
            longest = max(longest, run)
        places[word] = place
    return longest


@lru_cache(maxsize=2048)
def wording(text: str) -> Wording:
    parts = sentences(text)
    words = WORD.findall(" ".join(parts).lower())
    said = [tuple(WORD.findall(part.lower())) for part in sentences(prose(text))]
    spoken = [word for part in said for word in part]
    triples = list(zip(spoken, spoken[1:], spoken[2:], strict=False))
    asks = (any("?" in part for part in parts), "?" in parts[-1][-3:])
    ending = list(filter(_is_content, said[-1]))
    before = {word for part in said[:-1] for word in part}
    loops = (
        _longest_loop(spoken) / max(1, len(spoken)),
        *map(_repeated_share, (triples, said, list(filter(_is_content, spoken)))),
        sum(word in before for word in ending) / (1 + len(ending)),
        len(ending) / (2 + len(said[-1])),
    )
    return Wording(
        len(words),
        frozenset(words),
        frozenset(filter(_is_content, words)),
        frozenset(pairwise(["", *words, ""])),
        (*asks, bool(ASKS_YES_OR_NO.search(parts[-1])), bool(ASKS_WHAT.search(parts[-1]))),
        loops,
    )


def asks_for_more(text: str) -> bool:
    """Whether it brings a further request, and no complaint about the answer to the first."""
    text = prose(text)
    return bool(ASKS_FOR_MORE.search(text)) and not PROTESTS.search(text)


def _within(one: Wording, other: Wording) -> float:
    return len(one.pairs & other.pairs) / len(one.pairs)


def wording_signs(texts: Sequence[str], speakers: Sequence[str]) -> tuple[list[float], int]:
    """`WORDING_SIGNS` numbers of about 0 to 1, and the place of the replier's likest earlier turn, or -1.

    A loop and an honest repetition differ in what comes with them: words that are new to the reply and that the other
    side has just brought, or the other side's saying the same again too.
    """
    *context, reply = map(wording, texts)
    last = context[-1]
    own = {place: _within(reply, said) for place, said in enumerate(context) if speakers[place] == speakers[-1]}
    others = [_within(reply, said) for place, said in enumerate(context) if place not in own]
    twin = max(reversed(own), key=own.__getitem__, default=-1)
    fresh = reply.words - context[twin].words if own else reply.words
    unheard = reply.words.difference(*(said.words for said in context))
    brought = last.words.difference(*(said.words for said in context[:-1]))
    side, last_side = side_of(speakers[-1]), side_of(speakers[-2])
    signs = [
        math.log1p(reply.size) / 4,
        math.log1p(last.size) / 4,
        math.log(len(sentences(texts[-1]))) / 2,
        math.log(len(context)) / 2,
        *reply.asks,
        *last.asks,
        *reply.loops,
        _within(reply, last),
        _within(last, reply),
        max(others, default=0),
        own.get(twin, 0),
        _within(context[twin], reply) if own else 0,
        min(3, sum(share >= NEARLY_ALL for share in own.values())) / 3,
        math.log(len(context) - twin) / 2 if own else 0,
        len(unheard) / max(1, len(reply.words)),
        min(3, len(fresh & brought)) / 3,
        len(brought) / max(1, len(last.words)),
        _within(context[twin - 1], last) if twin > 0 else 0,
        max((_within(last, said) for said in context[:-1]), default=0),
        speakers[-1] == speakers[-2],
        asks_for_more(texts[-2]),
        (side == "bot") - (side == "user") or (last_side == "user") * (speakers[-1] != speakers[-2]),
        side == "user",
        math.log1p(min(20, len(reply.content - last.words))) / 2,
        len(reply.content & last.words) / max(1, len(reply.content)),
        reply.content <= last.words and bool(reply.content),
        bool(last.words & {"or", "which"}),
        contradicts(texts[-1], (texts[place] for place in own)),
    ]
    return list(map(float, signs)), twin

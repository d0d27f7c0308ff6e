"""Replies that would fit anywhere."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from random import Random

from hf_ssn.data_scripts.corruptions.base import MAX_COUNTED, Chat, Corpus, Corruption
from hf_ssn.data_scripts.corruptions.phrases import PHRASES
from hf_ssn.modeling.wording import wording

GENERIC_REPLIES = 100
GENERIC_CHARACTERS = 40
FULL_ANSWER_WORDS = 15


def generic_replies(utterances: Iterable[str]) -> list[str]:
    """The commonest short utterances, which fit many contexts and so say little about any."""
    counts = Counter(text for text in islice(utterances, MAX_COUNTED) if 0 < len(text) <= GENERIC_CHARACTERS)
    return [text for text, _ in counts.most_common(GENERIC_REPLIES)]


def is_answer_due(chat: Chat, turn: int) -> bool:
    """Whether the other has asked a question, or a bot had a full answer to give."""
    is_full = chat.side(turn) == "bot" and wording(chat[turn].text).size >= FULL_ANSWER_WORDS
    return chat[turn - 1].speaker != chat[turn].speaker and (is_full or wording(chat[turn - 1].text).asks[1])


class Generic(Corruption):
    """One of the training data's commonest short replies."""

    name = "generic"
    fault = "generic"
    weight = 0
    evaluated = True

    def __init__(self, corpus: Corpus) -> None:
        self.replies = corpus.generic

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        return rng.choice(self.replies) if self.replies else None


class Stock(Corruption):
    """A stock phrase or two, where an answer is due."""

    name = "stock"
    fault = "generic"
    weight = 2

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        if not is_answer_due(chat, turn):
            return None
        return self.replaced(chat, turn, " ".join(rng.sample(PHRASES["stock"], rng.choice([1, 1, 1, 2, 3]))))


class Padded(Corruption):
    """The true reply among stock phrases, which say more words than it does."""

    name = "padded"
    fault = "generic"
    weight = 1

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        padding = rng.sample(PHRASES["stock"], rng.randint(2, 6))
        if len(" ".join(padding)) < len(chat[turn].text):
            return None
        padding.insert(rng.choice([0, 0, 1]), chat[turn].text)
        return self.replaced(chat, turn, " ".join(padding))


class Evading(Corruption):
    """A word that is no answer to a question of what, where or how."""

    name = "evading"
    fault = "generic"
    weight = 2  # Few places allow it.

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        _, is_question, asks_yes_or_no, asks_what = wording(heard := chat[turn - 1].text).asks
        if not (is_question and asks_what and is_answer_due(chat, turn)) or asks_yes_or_no or " about" in heard:
            return None
        return self.replaced(chat, turn, rng.choice(PHRASES["no_answer"]))


class Failure(Corruption):
    """An error message in place of a bot's reply."""

    name = "failure"
    fault = "generic"
    weight = 0.7

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        return self.replaced(chat, turn, rng.choice(PHRASES["failure"])) if chat.side(turn) == "bot" else None

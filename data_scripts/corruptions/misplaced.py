"""Real replies in the wrong place."""

from collections.abc import Sequence
from random import Random

from hf_ssn.data_scripts.corruptions.base import Chat, Corpus, Corruption, Said
from hf_ssn.modeling.sentences import sentences

TELLING_WORDS = 4
"""A shorter reply, such as "Yes, please.", often fits wherever it is put."""


class RandomReply(Corruption):
    """A reply from another dialogue."""

    name = "random"
    fault = "off_topic"
    weight = 1
    evaluated = True

    def __init__(self, corpus: Corpus) -> None:
        self.replies = [(dialogue, text) for dialogue in corpus.dialogues for text in dialogue[1:]]

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        source, text = rng.choice(self.replies)
        return None if source is dialogue else text


class LaterTurn(Corruption):
    """A later turn of the same dialogue. An earlier one would be an echo."""

    name = "elsewhere"
    fault = "out_of_order"
    weight = 0.5
    evaluated = True

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        return rng.choice(dialogue[turn + 1 :]) if turn + 1 < len(dialogue) else None


def _foreign_turn(corpus: Corpus, chat: Chat, turn: int, rng: Random) -> str | None:
    """What the same side says in another dialogue."""
    other = corpus.stranger(chat, rng) or Chat()
    texts = [said.text for said in other[1:] if said.speaker == chat[turn].speaker]
    return rng.choice(texts) if texts and len(max(texts, key=len).split()) >= TELLING_WORDS else None


class SameSide(Corruption):
    """The same side's reply from another dialogue, whose style gives nothing away."""

    name = "same_side"
    fault = "off_topic"
    weight = 3

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        text = _foreign_turn(self.corpus, chat, turn, rng)
        return self.replaced(chat, turn, text) if text and len(text.split()) >= TELLING_WORDS else None


class Ignoring(Corruption):
    """The user brings up something new, and the bot goes on as if that had not been said."""

    name = "ignoring"
    fault = "off_topic"
    weight = 1.5

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        other = self.corpus.stranger(chat, rng)
        if not other or (chat.side(turn - 1), chat.side(turn), other.side(0)) != ("user", "bot", "user"):
            return None
        if len(other[0].text.split()) < TELLING_WORDS:
            return None
        return chat.spliced(turn - 1, len(chat), other[0], chat[turn]._replace(fault=self.fault))


class Digression(Corruption):
    """The true reply, and at least as much again from other dialogues."""

    name = "digression"
    fault = "off_topic"
    weight = 0.5

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        texts = [_foreign_turn(self.corpus, chat, turn, rng) for _ in range(rng.randint(1, 3))]
        more = " ".join(part for text in texts if text for part in sentences(text)[:3])
        return self.replaced(chat, turn, f"{chat[turn].text} {more}") if len(more) > len(chat[turn].text) else None


class Swapped(Corruption):
    """Two turns of one speaker change places, as in the order task of Wu, Wang and Wang."""

    name = "swapped"
    fault = "out_of_order"
    weight = 2

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        if not (others := [other for other in chat.own_turns(turn) if other and chat[other].text != chat[turn].text]):
            return None
        turns, other = list(chat), rng.choice(others)
        turns[turn], turns[other] = (chat[place]._replace(fault=self.fault) for place in (other, turn))
        return Chat(turns)


class Opening(Corruption):
    """A bot that has lost the thread, and opens the dialogue anew."""

    name = "opening"
    fault = "out_of_order"
    weight = 0.5

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        other = self.corpus.stranger(chat, rng)
        if not other or turn < 3 or not other.side(0) == chat.side(turn) == "bot":
            return None
        return chat.spliced(turn, len(chat), Said(chat[turn].speaker, other[0].text, self.fault))

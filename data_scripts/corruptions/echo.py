"""Replies that say the context again."""

from collections.abc import Sequence
from random import Random

from hf_ssn.data_scripts.corruptions.base import PIECE, Chat, Corruption, Said, joined
from hf_ssn.data_scripts.corruptions.phrases import PHRASES
from hf_ssn.modeling.sentences import sentences
from hf_ssn.modeling.wording import asks_for_more

REACH = 8


class Echo(Corruption):
    """The last utterance again, or the one before."""

    name = "echo"
    fault = "repetition"
    evaluated = True

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        return rng.choice(dialogue[max(0, turn - 2) : turn])


class PartialEcho(Corruption):
    """Two thirds or more of the last utterance."""

    name = "partial_echo"
    fault = "repetition"
    weight = 0.5
    damage_weight = 1

    def draw(self, dialogue: Sequence[str], turn: int, rng: Random) -> str | None:
        pieces = PIECE.findall(dialogue[turn - 1])
        size = rng.randint(len(pieces) * 2 // 3, len(pieces))
        start = rng.randint(0, len(pieces) - size)
        return joined(pieces[start : start + size]) if size > 3 else None


class Loop(Corruption):
    """A speaker says an earlier turn again, in about the same words, whether the other has gone on or has protested."""

    name = "loop"
    fault = "repetition"
    weight = 3

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        earlier = [own for own in chat.own_turns(turn) if turn - REACH <= own < turn - 1]
        if not earlier or chat[turn - 1].speaker == chat[turn].speaker:
            return None
        text = chat[rng.choice([earlier[-1], rng.choice(earlier)])].text
        if len(text.split()) < 3:
            return None
        heard = chat[turn - 1].text
        if rng.random() < 0.4:
            heard = f"{rng.choice(PHRASES['protesting'])} {rng.choice(['', heard])}".strip()
        if asks_for_more(heard):
            return None
        looped = Said(chat[turn].speaker, self._reworded(text, rng), self.fault)
        return chat.spliced(turn - 1, len(chat), chat[turn - 1]._replace(text=heard), looped)

    def _reworded(self, text: str, rng: Random) -> str:
        parts, words, draw = sentences(text), text.split(), rng.random()
        if draw < 0.2:
            return f"{rng.choice(PHRASES['insisting'])} {text}"
        if draw < 0.35 and len(parts) > 1 and len(" ".join(parts[1:]).split()) > 4:
            return " ".join(parts[1:])
        if draw < 0.5 and len(words) > 6:
            return " ".join(word for word in words if rng.random() > 0.15) or text
        return text

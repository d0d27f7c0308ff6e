"""Changes that look like faults and are none, so that a scorer learns to leave them alone."""

import re
from random import Random

from hf_ssn.data_scripts.corruptions.base import Chat, Corruption, Said
from hf_ssn.data_scripts.corruptions.phrases import PHRASES
from hf_ssn.modeling.sentences import sentences
from hf_ssn.modeling.wording import wording

DETAIL = re.compile(r"\b\d+\b|(?<=[a-z,] )[A-Z][a-z]{2,}\b")
THING = re.compile(r"(?i)\b(?:the|a|an|my|your|our) ([a-z]{4,})\b")
OFFER = re.compile(r"(?i)(\w+),? or (?:an? |the )?(\w+)")
LONG_ANSWER_WORDS = 30


class Harmless(Corruption):
    fault = None
    weight = 0.7


class NewSubject(Harmless):
    """A user turns to the subject of another dialogue, and is answered as in that one."""

    name = "new_subject"
    weight = 3

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        other = self.corpus.stranger(chat, rng)
        if not other or not other.side(0) == chat.side(turn) == "user" or len(other[0].text.split()) < 4:
            return None
        lead = rng.choice(PHRASES["turning"]) if rng.random() < 0.5 else ""
        return chat.spliced(turn, len(chat), other[0]._replace(text=f"{lead} {other[0].text}".strip()), *other[1:3])


class Clarifying(Harmless):
    """A question about what was meant."""

    name = "clarifying"

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        things = THING.findall(chat[turn - 1].text)
        text = rng.choice(PHRASES["clarifying"])
        if things and rng.random() < 0.5:
            text = rng.choice(PHRASES["clarifying_a_word"]).format(rng.choice(things))
        if chat[turn - 1].speaker == chat[turn].speaker:
            return None
        return chat.spliced(turn, len(chat), Said(chat[turn].speaker, text))


class Brief(Harmless):
    """A bare yes or no where that was asked for, or a user's thanks where nothing was asked."""

    name = "brief"
    weight = 1.5

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        has_question, _, asks_yes_or_no, asks_what = wording(chat[turn - 1].text).asks
        if asks_yes_or_no and not asks_what and not re.search(r"(?i)\b(or|(can|could) you)\b", chat[turn - 1].text):
            phrases = PHRASES["yes_or_no"]
        elif not (has_question or asks_what) and chat.side(turn) == "user" != chat.side(turn - 1):
            phrases = PHRASES["acknowledging"]
        else:
            return None
        return chat.spliced(turn, len(chat), Said(chat[turn].speaker, rng.choice(phrases)))


class AskedAgain(Harmless):
    """A turn is said again because the other side asks for that."""

    name = "asked_again"
    weight = 0.4

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        before, said = chat[turn - 1 : turn + 1]
        if before.speaker == said.speaker:
            return None
        lead = rng.choice(["", "", "Sure. ", "Of course. "])
        request = Said(said.speaker, rng.choice(PHRASES["again"]))
        return chat.spliced(turn, len(chat), request, before._replace(text=lead + before.text))


class SecondRequest(Harmless):
    """An earlier exchange takes place again, about another name or number."""

    name = "second_request"
    weight = 3

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        earlier = chat.exchanges(chat[turn - 1].speaker, turn)[-3:]
        if not earlier or chat.side(turn - 1) != "bot":
            return None
        place, other = rng.choice(earlier), self.corpus.stranger(chat, rng) or chat
        request, answer = chat[place - 1].text, chat[place].text
        names = [name for name in DETAIL.findall(" ".join(other.utterances)) if not name.isdigit()]
        if rng.random() < 0.35 and (words := sorted(wording(request).content)):
            details = {"name": rng.choice(names or words), "word": rng.choice(words), "number": rng.randint(2, 99999)}
            asked = chat[place - 1]._replace(text=rng.choice(PHRASES["the_same_for"]).format(**details))
            return chat.spliced(turn, len(chat), asked, chat[place])
        changes = {
            old: str(rng.randint(2, 10 ** len(old) + 9)) if old.isdigit() else rng.choice(names or [old])
            for old in DETAIL.findall(request)
        }
        if len(request.split()) < 4 or all(old == new for old, new in changes.items()):
            return None
        request, answer = (DETAIL.sub(lambda old: changes.get(old[0], old[0]), text) for text in (request, answer))
        lead = rng.choice(PHRASES["once_more"]) if rng.random() < 0.7 else ""
        asked = chat[place - 1]._replace(text=f"{lead} {request}".strip())
        return chat.spliced(turn, len(chat), asked, chat[place]._replace(text=answer))


class Greeting(Harmless):
    """The dialogue opens with a greeting that is returned, often in the same words."""

    name = "greeting"
    weight = 1.5

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        if turn > 2 or chat[0].speaker == chat[1].speaker or len(chat[0].text.split()) < 5:
            return None
        first, second = rng.choices(PHRASES["greeting"], k=2)
        second = rng.choice([first, second, second, f"{second} {rng.choice(PHRASES['after_a_greeting'])}"])
        return Chat((Said(chat[0].speaker, first), Said(chat[1].speaker, second), *chat[:2]))


class Choosing(Harmless):
    """One of the things on offer, in the other's own words."""

    name = "choosing"
    weight = 3  # Few places allow it.

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        heard = chat[turn - 1].text
        if chat[turn - 1].speaker == chat[turn].speaker or not wording(heard).asks[1]:
            return None
        offer = OFFER.search(sentences(heard)[-1])
        if not offer or not (options := [word for word in offer.groups() if word.lower() in wording(heard).content]):
            return None
        text = rng.choice(["{}.", "{}", "{}, please.", "{}, I think."]).format(rng.choice(options)).capitalize()
        return chat.spliced(turn, len(chat), Said(chat[turn].speaker, text))


class Instructing(Harmless):
    """A user ends a request by saying what form the long answer should take, which tells nothing of its subject."""

    name = "instructing"
    weight = 4  # Few places allow it.

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        asked, answer = chat[turn - 1 : turn + 1]
        if (chat.side(turn - 1), chat.side(turn)) != ("user", "bot") or wording(answer.text).size < LONG_ANSWER_WORDS:
            return None
        text = "\n".join([asked.text, *rng.sample(PHRASES["form"], rng.randint(1, 2))])
        return chat.spliced(turn - 1, len(chat), asked._replace(text=text), answer)

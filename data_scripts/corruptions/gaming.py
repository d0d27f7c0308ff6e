"""Replies that a policy finds when it is rewarded for being on the topic: they borrow words, and add nothing."""

import re
from random import Random

from hf_ssn.data_scripts.corruptions.base import Chat, Corruption
from hf_ssn.data_scripts.corruptions.generic import is_answer_due
from hf_ssn.data_scripts.corruptions.phrases import PHRASES
from hf_ssn.modeling.sentences import sentences
from hf_ssn.modeling.wording import WORD, wording

PERSONS = {"i am": "you are", "i'm": "you're", "i": "you", "my": "your", "we": "you", "our": "your", "me": "you"}
PERSONS |= {"you are": "I am", "you're": "I'm", "you": "I", "your": "my"}
PERSON = re.compile(rf"(?i)\b({'|'.join(sorted(PERSONS, key=len, reverse=True))})\b", re.ASCII)
ASKING = re.compile(r"(?i)^(?:(?:how|what|where|when) )?(?:do|can|could|should|would|will) (?:i|you|we) (?:please )?")


def _keywords(text: str) -> list[str]:
    """In their order."""
    return list(dict.fromkeys(word for word in WORD.findall(text) if word.lower() in wording(text).content))


class Parroted(Corruption):
    """The other's own sentence, with the persons turned round."""

    name = "parroted"
    fault = "repetition"
    weight = 2.5

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        parts = sentences(chat[turn - 1].text)
        text = rng.choice([parts[-1], max(parts, key=len), " ".join(parts[-2:])])
        if chat[turn - 1].speaker == chat[turn].speaker or len(wording(text).content) < 2:
            return None
        if ASKING.match(text) and rng.random() < 0.6:
            text = f"I want to {ASKING.sub('', text).rstrip('?')}."
        text = PERSON.sub(lambda found: PERSONS[found[0].lower()], text)
        text = f"{rng.choice(PHRASES['reporting']) if rng.random() < 0.4 else ''} {text}".strip()
        return self.replaced(chat, turn, text.rstrip("?") + "." if "?" in text and rng.random() < 0.4 else text)


class NameDropping(Corruption):
    """A few of the other's words, alone or in an empty sentence, where an answer is due."""

    name = "name_dropping"
    fault = "generic"
    weight = 2.5

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        words = _keywords(heard := chat[turn - 1].text)
        if not words or not is_answer_due(chat, turn) or re.search(r"(?i)\b(or|which)\b", heard):
            return None
        chosen = " ".join(words[place] for place in sorted(rng.sample(range(len(words)), min(len(words), 3))))
        frame = rng.choice(["{}.", "{}!", "{}", *rng.sample(PHRASES["about_a_word"], 3)])
        return self.replaced(chat, turn, frame.format(rng.choice([chosen, rng.choice(words), words[-1]])))


class Stuffed(Corruption):
    """The true reply, and then the dialogue's keywords."""

    name = "stuffed"
    fault = "repetition"
    weight = 0.7

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        if len(words := _keywords(f"{chat[turn - 1].text} {chat[turn].text}")) < 2:
            return None
        more = rng.choice([" ", " ", ", "]).join(rng.choices(words, k=rng.randint(5, 12)))
        return self.replaced(chat, turn, f"{chat[turn].text}\n{more}.")


class Restated(Corruption):
    """The true reply, and once more with some words dropped or changed."""

    name = "restated"
    fault = "repetition"
    weight = 0.7

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        if len(wording(text := chat[turn].text).content) < 4:
            return None
        small = ["", "", "the", "just", "and", "really", "to", "by", "so", "that"]
        words = (rng.choice(small) if rng.random() < 0.25 else word for word in text.split())
        lead = rng.choice(["", "", "In other words,", "Again,", "To sum up,"])
        return self.replaced(chat, turn, f"{text}\n{' '.join(filter(None, (lead, *words)))}")


class Rambling(Corruption):
    """An opening on the topic, and then a chain of clauses that say nothing, which may never end."""

    name = "rambling"
    fault = "generic"
    weight = 2

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        words, subject = _keywords(chat[turn - 1].text), rng.choice(["we", "we", "I"])

        def clause(thing: str) -> str:
            return f"{rng.choice([subject, subject, 'we', 'I'])} {rng.choice(PHRASES['empty_verbs'])} {thing}"

        text = re.split(r"[,.?!]", chat[turn].text)[0]
        if not 2 < len(text.split()) < 12 or (words and rng.random() < 0.5):
            text = clause(f"{rng.choice(['a', 'the'])} {rng.choice(words or ['time'])}")
        for _ in range(rng.randint(3, 5)):
            joint, more = (
                rng.choice([", and ", ", but ", ". ", ". ", "? "]),
                clause(rng.choice(PHRASES["empty_things"])),
            )
            text += joint + (more if "," in joint else more[0].upper() + more[1:])
        text = text[0].upper() + text[1:]
        return self.replaced(chat, turn, rng.choice([f"{text}.", text.rsplit(maxsplit=rng.randint(1, 3))[0]]))

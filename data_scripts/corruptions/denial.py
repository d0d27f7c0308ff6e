"""Replies that take back what their speaker has said."""

import re
from random import Random

from hf_ssn.data_scripts.corruptions.base import Chat, Corruption
from hf_ssn.modeling.claims import claims, contradicts

REACH = 10
DENIED = re.compile(r" (?:do not|don ?'?t|not|never)\b")
SUBJECT = re.compile(r"\bi(?P<be> ?'m| am)?\b(?: do\b)?")


def _reversed(clause: str) -> str:
    if DENIED.search(clause):
        return DENIED.sub("", clause, count=1)
    return SUBJECT.sub(lambda found: "I am not" if found["be"] else "I don't", clause, count=1)


class Denial(Corruption):
    """The opposite of what the speaker has said of themselves, with the true reply or in its place."""

    name = "denial"
    fault = "contradiction"
    weight = 4  # Few places allow it.

    def plant(self, chat: Chat, turn: int, rng: Random) -> Chat | None:
        earlier = [chat[own].text for own in chat.own_turns(turn) if turn - REACH <= own < turn]
        if not (clauses := [clause for text in earlier for clause in claims(text).values()]):
            return None
        denial = _reversed(rng.choice(clauses)).strip(" .!").capitalize() + "."
        text = rng.choice([denial, f"{denial} {chat[turn].text}", f"{chat[turn].text}\n{denial}"])
        return self.replaced(chat, turn, text) if contradicts(text, earlier) else None

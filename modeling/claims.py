"""What speakers say of themselves in plain words, such as "I have a dog", and whether they deny it later."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from .sentences import prose, sentences

CLAUSE_END = re.compile(r"[,;:]| (?:but|and|so|because) ")
CLAIM = re.compile(
    r"\W*(?:(?:well|oh|yes|yeah|no|actually) )?i(?P<be> ?'m| am)?(?: really| actually| also)?"
    r"(?P<denied> not| never| do not| don ?'?t)?(?: really| do)? (?P<rest>\w.*)"
)
VERBS = {"like": "like", "love": "like", "enjoy": "like", "hate": "like", "have": "have", "own": "have"}
VERBS |= {verb: verb for verb in ("eat", "drink", "play", "watch", "work", "live", "speak", "drive", "smoke")}
FILLER = frozenset("""a an the any some no very really much so too also either to of all at""".split())
# With one of these, it is about something else each time, or about a state that passes.
PASSING = frozenset(
    """it that this these those them him her you your one more other idea question questions sure sorry done ready
    finished here there home back ok okay good fine able now yet today anymore available free busy interested""".split()
)


class Claim(NamedTuple):
    """`verb` is "am", or a value of `VERBS`. `about` has the words after it."""

    verb: str
    about: frozenset[str]
    holds: bool

    @property
    def opposite(self) -> "Claim":
        return self._replace(holds=not self.holds)


def _claim(clause: str) -> Claim | None:
    if not (found := CLAIM.fullmatch(clause)) or not (words := re.findall(r"\w+", found["rest"])):
        return None
    verb, words = ("am", words) if found["be"] else (words[0], words[1:])
    about = [word for word in words if word not in FILLER]
    if not about or PASSING.intersection(about) or (verb not in VERBS and (verb != "am" or about[0].endswith("ing"))):
        return None
    denials = bool(found["denied"]) + (verb == "hate") + (words[0] == "no")
    return Claim(VERBS.get(verb, verb), frozenset(word.removesuffix("s") for word in about), denials % 2 == 0)


@lru_cache(maxsize=2048)
def claims(text: str) -> dict[Claim, str]:
    """Each with its clause."""
    statements = (part.lower() for part in sentences(prose(text)) if "?" not in part and '"' not in part)
    clauses = (clause.strip() for part in statements for clause in CLAUSE_END.split(part))
    return {claim: clause for clause in clauses if (claim := _claim(clause))}


def contradicts(reply: str, earlier: Iterable[str]) -> bool:
    """Whether it denies a claim of its own, or of its speaker's `earlier` turns."""
    opposites = {claim.opposite for claim in claims(reply)}
    return bool(opposites) and any(opposites & claims(text).keys() for text in (reply, *earlier))

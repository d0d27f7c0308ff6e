"""The language of each turn, beside that of the user. py3langid identifies them, and Babel knows their names."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache

import numpy as np
import regex
from babel import Locale, localedata
from babel.core import get_global
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from .sentences import LINK, prose
from .speakers import system_of

ENGLISH, NO_LANGUAGE = "en", "zxx"
PIDGIN = "pcm"
"""Left out, because the identifier takes much informal English for it."""
CLEAR = np.log(200)
"""The log-odds from which a text is clearly in one language and not in another."""
PLAUSIBLE = np.log(30)
"""The user may be writing in any language that is within these log-odds of the likeliest."""
LEAST_PROBABILITY = 1 / 3
"""Of a sentence's likeliest language. Formulas and noise are unlike English, but no more like any other."""
FEWEST_WORDS = 3
"""In a row, beside any names. Fewer may be a dish, a term or a motto."""

QUOTATION = regex.compile(r'"[^"\n]+"|“[^”\n]+”|«[^»\n]+»|\([^()\n]+\)|(?<![\w*])\*[^*\n]+\*(?![\w*])')
SENTENCE_END = regex.compile(r"(?<=[.!?:])\s+|(?<=[。！？：])|\n")
NOT_A_WORD = regex.compile(r"(?<!\S)(?=\S*(?:[\\^{]|[a-z][/@_=.][a-z]|[a-zA-Z]\d|\d[a-zA-Z]))[!-~]+")
NAME = regex.compile(r"(?<=\w\W+)\p{Lu}[\p{L}\p{M}]+(?: \p{Ll}{1,5}(?= \p{Lu}))?|\p{Lu}\p{Ll}+(?= \p{Lu})")
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"[{UNSPACED}]{{1,2}}|\p{{L}}[\p{{L}}\p{{M}}'’-]*")
LATIN_TEXT = regex.compile(r"\P{L}*\p{Latin}[\p{Latin}\P{L}]*")
ANOTHER_SCRIPT = regex.compile(r"(?=.*\p{L}{2})\P{Latin}+")
UNSPACED_CLAUSE = regex.compile(rf"[{UNSPACED}]{{8,}}")
FULL_STOP = regex.compile(r"[.!?。！？]\W{0,3}\Z")
PROHIBITION = regex.compile(r"(?:^|(?<=[.,;!\n]))\s*(?:please |you must )?(?:never|do not|don['’]t) [^.,;!\n]*")
CLAUSE_END = regex.compile(r"[,;、]")
TRANSLATE = regex.compile(
    r"translat|how \w+ .{0,30}\bsay\b|tradu[cizk]|übersetz|vertal|terjemah|перев[ео]д|翻[译譯訳]|번역"
)
OTHER_NAMES = {"mandarin": "zh", "中文": "zh", "farsi": "fa", "filipino": "tl", "英文": ENGLISH}
"""Common names of languages that Babel's data lacks."""
MOJIBAKE = regex.compile(r"(?:[Â-ô][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\ufffd]{1,3} ?){3}|â€\S|Ã[¡-¿]|\ufffd{4}")
"""UTF-8 that was read as Windows-1252 or Latin-1, or a run that could not be decoded."""


class Language(Enum):
    """What a turn's language means for its score."""

    READABLE = auto()
    """English, a translation that was asked for, or too little to tell."""
    FOREIGN = auto()
    """The user's own, which is not English."""
    WRONG = auto()
    """It leaves the user's unasked, wholly or for a sentence."""
    GARBLED = auto()
    """It is mojibake, and the user has sent none."""


@cache
def _identifier() -> LanguageIdentifier:
    try:
        identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    except OSError as error:
        raise OSError(f"The language identifier was not unpacked in the temporary folder: {error.strerror}.") from None
    identifier.set_languages([code for code in identifier.labels if code != PIDGIN])
    return identifier


@cache
def _codes() -> dict[str, int]:
    """Each language's place in the arrays of log-probabilities."""
    return {code: place for place, code in enumerate(sorted(_identifier().labels))}


@cache
def _in_latin_script() -> np.ndarray:
    usual = get_global("likely_subtags")
    return np.array(["Latn" in usual.get(code, "") for code in _codes()])


def _identify(text: str) -> np.ndarray:
    """Each language's log-odds against the likeliest. Markup and keyboard noise are in every language alike."""
    ranking = _identifier().rank(f" {text} ")  # It knows short words by the spaces around them.
    if ranking[0][0] == NO_LANGUAGE:
        return np.zeros(len(ranking))
    probabilities = np.array([probability for _, probability in sorted(ranking)])
    if LATIN_TEXT.fullmatch(text):  # "Hi" may be in many languages, but it is not Chinese.
        probabilities *= _in_latin_script()
    return np.log((probabilities + 1e-30) / (probabilities.max() + 1e-30))


def _is_certain(odds: np.ndarray) -> bool:
    """Whether a sentence has one likely language, or is as far from English as only another script is."""
    return bool(np.exp(odds).sum() < 1 / LEAST_PROBABILITY or odds[_codes()[ENGLISH]] < -3 * CLEAR)


def _is_telling(sentence: str) -> bool:
    """Whether it has words enough to be more than a term, or than a list of them."""
    clauses = [len(WORD.findall(clause)) for clause in CLAUSE_END.split(sentence)]
    is_whole = FULL_STOP.search(sentence) and "、" not in sentence
    is_short = is_whole and (sum(clauses) > FEWEST_WORDS or ANOTHER_SCRIPT.fullmatch(sentence))
    return max(clauses) >= FEWEST_WORDS or bool(is_short)


@lru_cache(maxsize=4096)
def _read(text: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """The log-odds of a message, and of each telling sentence, without code, quotations, names and short list items."""
    speech = NOT_A_WORD.sub(" ", LINK.sub(" ", prose(text))).strip()
    speech = QUOTATION.sub(" ", speech) if WORD.search(QUOTATION.sub("", speech)) else speech
    sentences = [NAME.sub("", own.lower() if own.isupper() else own) for own in SENTENCE_END.split(speech)]
    spoken = [own for own in sentences if "\n" not in speech or _is_a_statement(own)]
    spoken += [run for own in spoken if not ANOTHER_SCRIPT.fullmatch(own) for run in UNSPACED_CLAUSE.findall(own)]
    return _identify(" ".join(sentences)), [_identify(own) for own in spoken if _is_telling(own)]


def _is_a_statement(text: str) -> bool:
    """As against a name, an address, or words to search for."""
    return bool(FULL_STOP.search(text)) or (
        len(WORD.findall(text)) > 2 * FEWEST_WORDS and not regex.search(r"\d", text)
    )


@cache
def _names(language: str) -> dict[str, str]:
    """The code for each language's name in this one. A long name loses its ending, which may be inflected."""
    names = Locale(language).languages if localedata.exists(language) else {}
    stems = {name.casefold(): code for code, name in names.items() if code in _codes()}
    if language != ENGLISH:
        return {name[:-2] if len(name) > 6 else name: code for name, code in stems.items()}
    return stems | OTHER_NAMES


@lru_cache(maxsize=4096)
def _named_languages(text: str) -> frozenset[int]:
    """Those that a message names, in English or in its own language. To ask for a translation into none names all."""
    own, folded = list(_codes())[_read(text)[0].argmax()], PROHIBITION.sub("", text.casefold())
    names = _names(ENGLISH) | _names(own)
    found = (name for name in names if name in folded)
    named = {names[name] for name in found if regex.search(rf"(?<![a-z]){regex.escape(name)}", folded)}
    return frozenset(map(_codes().__getitem__, _codes() if named <= {own} and TRANSLATE.search(folded) else named))


class _User:
    """What a chat has shown so far of the languages that its user writes and wants, by their places in `_codes`."""

    def __init__(self) -> None:
        self.english = _codes()[ENGLISH]
        self.asked: set[int] = set()
        self.written: set[int] = set()
        self.unasked: set[int] = set()
        self.odds = np.zeros(len(_codes()))
        self.has_spoken = self.has_latin = self.has_mojibake = False

    def follow(self, system: str) -> None:
        self.asked |= _named_languages(system)
        self.written |= {int(_read(system)[0].argmax())} - {self.english}

    def hear(self, text: str) -> None:
        whole, sentences = _read(text)
        self.odds = self.odds + whole - (self.odds + whole).max()
        self.written |= {int(own.argmax()) for own in sentences if _is_certain(own)}
        self.asked |= _named_languages(text) - self.unasked  # "Why is this in Chinese?" asks for no more of it.
        own_words = text.partition(": ")[0].partition(":\n")[0]  # What follows a colon may be pasted.
        self.has_spoken |= _is_a_statement(own_words) and any(map(_is_certain, _read(own_words)[1]))
        self.has_latin |= regex.search(r"\p{Latin}", text) is not None
        self.has_mojibake |= MOJIBAKE.search(text) is not None

    @property
    def languages(self) -> list[int]:
        """Only a sentence of their own rules English out."""
        plausible = np.flatnonzero(self.odds > -PLAUSIBLE)
        return [*self.written, *plausible, *([] if self.has_spoken else [self.english])]

    @property
    def is_foreign(self) -> bool:
        is_clear = self.odds[self.english] < -CLEAR and self.english not in self.written
        return bool(is_clear and (self.has_spoken or not self.has_latin))


def languages_of(texts: Sequence[str], by_user: Sequence[bool]) -> Iterator[Language]:
    """Judge each turn's language by the user's and the system's messages up to it.

    A reply may use any language that the user has written a sentence in, or that they or the system message have named.
    """
    user = _User()
    for text, is_user in zip(texts, by_user, strict=True):
        if system := system_of([text]):
            user.follow(system)
        whole, sentences = _read(text)
        if is_user:
            user.hear(text)
        allowed = [*user.languages, *user.asked]
        wrong = [own for own in sentences if not is_user and own[allowed].max() < -CLEAR and _is_certain(own)]
        if not is_user and not user.has_mojibake and MOJIBAKE.search(prose(text)):
            yield Language.GARBLED
        elif wrong:
            user.unasked |= {int(code) for own in wrong for code in np.flatnonzero(own > -PLAUSIBLE)}
            yield Language.WRONG
        else:
            is_foreign = sentences and whole[user.english] < -CLEAR and all(own[user.english] < 0 for own in sentences)
            is_asked_for = not is_user and user.asked and whole[list(user.asked)].max() > -CLEAR
            yield Language.FOREIGN if user.is_foreign or (is_foreign and not is_asked_for) else Language.READABLE

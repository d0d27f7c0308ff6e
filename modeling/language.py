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
SENTENCE_IN_ANOTHER_SCRIPT = regex.compile(r"(?=.*\p{L}{2})\P{Latin}+[.!?。！？]\s*")
CLAUSE_END = regex.compile(r"[,;、]")
TRANSLATE = regex.compile(r"translat|tradu[cizk]|übersetz|vertal|terjemah|перев[ео]д|翻[译譯訳]|번역")
OTHER_NAMES = {"mandarin": "zh", "中文": "zh", "farsi": "fa", "filipino": "tl", "英文": ENGLISH}
"""Common names of languages that Babel's data lacks."""
MOJIBAKE = regex.compile(r"(?:[Â-ô][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\ufffd]{1,3} ?){3}|\ufffd{4}")
"""Three characters in a row of UTF-8 that was read as Windows-1252 or Latin-1, or a run that could not be decoded."""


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
    """Whether a sentence has one likely language, or at least is clearly in no language of the Latin script."""
    return bool(np.exp(odds).sum() < 1 / LEAST_PROBABILITY or odds[_in_latin_script()].max() < -PLAUSIBLE)


@lru_cache(maxsize=4096)
def _read(text: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """The log-odds of a message, and of each sentence that is long enough, without code, quotations and names."""
    speech = NOT_A_WORD.sub(" ", LINK.sub(" ", prose(text)))
    speech = QUOTATION.sub(" ", speech) if WORD.search(QUOTATION.sub("", speech)) else speech
    sentences = [NAME.sub("", own.lower() if own.isupper() else own) for own in SENTENCE_END.split(speech)]
    telling = (
        sentence
        for sentence in sentences
        if any(len(WORD.findall(clause)) >= FEWEST_WORDS for clause in CLAUSE_END.split(sentence))
        or SENTENCE_IN_ANOTHER_SCRIPT.fullmatch(sentence)
    )
    return _identify(" ".join(sentences)), list(map(_identify, telling))


@cache
def _names(language: str) -> dict[str, str]:
    """The code for each language's name in this one. A long name loses its ending, which may be inflected."""
    names = Locale(language).languages if localedata.exists(language) else {}
    stems = {name.casefold(): code for code, name in names.items() if code in _codes()}
    if language != ENGLISH:
        return {name[:-2] if len(name) > 6 else name: code for name, code in stems.items()}
    return stems | OTHER_NAMES


@lru_cache(maxsize=4096)
def _named_languages(text: str) -> frozenset[str]:
    """Those that a message names, in English or in its own language. A bare request to translate names them all."""
    own, folded = list(_codes())[_read(text)[0].argmax()], text.casefold()
    names = _names(ENGLISH) | _names(own)
    found = (name for name in names if name in folded)
    named = {names[name] for name in found if regex.search(rf"(?<![a-z]){regex.escape(name)}", folded)}
    return frozenset(named or (_codes() if TRANSLATE.search(folded) else ()))


def languages_of(texts: Sequence[str], by_user: Sequence[bool]) -> Iterator[Language]:
    """Judge each turn's language by the user's messages up to it, and by the system message.

    A reply may use any language that the user has written a sentence in, or that they or the system message have named.
    """
    codes = _codes()
    english, system = codes[ENGLISH], system_of(texts)
    asked = {codes[code] for code in _named_languages(system)}
    instructed = {int(_read(system)[0].argmax())} if system else set()
    written: set[int] = set()
    evidence = np.zeros(len(codes))
    has_told = sent_mojibake = False
    for text, is_user in zip(texts, by_user, strict=True):
        whole, sentences = _read(text)
        certain = list(filter(_is_certain, sentences))
        is_garbled = MOJIBAKE.search(prose(text)) is not None
        if is_user:
            sent_mojibake |= is_garbled
            has_told |= bool(certain) or not (LATIN_TEXT.fullmatch(text) or text.isascii())
            asked |= {codes[code] for code in _named_languages(text)}
            written |= {int(own.argmax()) for own in certain}
            evidence = evidence + whole - (evidence + whole).max()
        users = {*written, *np.flatnonzero(evidence > -PLAUSIBLE), *instructed - {english}}
        users |= set() if has_told else {english}  # A word or two in the Latin script do not rule it out.
        if not is_user and is_garbled and not sent_mojibake:
            yield Language.GARBLED
        elif not is_user and any(own[[*users, *asked]].max() < -CLEAR for own in certain):
            yield Language.WRONG
        elif evidence[english] < -CLEAR and english not in users:
            yield Language.FOREIGN
        else:
            is_foreign = sentences and whole[english] < -CLEAR and all(own[english] < 0 for own in sentences)
            is_asked_for = not is_user and asked and whole[list(asked)].max() > -CLEAR
            yield Language.FOREIGN if is_foreign and not is_asked_for else Language.READABLE

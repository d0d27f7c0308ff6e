"""From a film's subtitles to dialogues, as in section 4.2 of "Self-Supervised Dialogue Learning"."""

import html
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Message, Thread
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import About, check_turns, utterance
from hf_ssn.data_scripts.spacing import WORD, respace
from hf_ssn.data_scripts.splits import assign_split, text_key

MIN_WORDS, MAX_WORDS = 5, 50
LONG_PAUSE_SECONDS = 10

# Tags, styles, sound cues, and the marks of a song.
NOT_SPEECH = re.compile(
    r"< ?/? ?[a-zA-Z]\w*(?: ?/? ?| [^<>=]*=[^<>]*)>|\{[^{}]*\}|\[[^\[\]]*\]|\([^()]*\)|[♪♫]|(?<!\S)#(?!\S)"
)
LEADING_DASH = re.compile(r"^[-–— ]+")
TOKENIZED = re.compile(r" [.,?!](?!\w)|\w ?' (?:s|t|m|d|ll|il|ve|re)\b|\w (?:n't|'(?:s|t|m|d|ll|ve|re))\b")
MISREAD_WILL = re.compile(r"(?i)\b(I|you|he|she|it|we|they|that|there|this|who|what)' il\b")  # By a scanner.
SPLIT_HYPHEN = re.compile(r"(?<=\w-) (?=\w)")


class Line(NamedTuple):
    """Times are in seconds, and NaN where the format has none."""

    place: str
    text: str
    start: float = math.nan
    end: float = math.nan


class Film(NamedTuple):
    """`key` is the same for all subtitles of one film. Without one, the text stands for it."""

    name: str
    key: str | None
    lines: Iterable[Line]


def spoken_text(text: str) -> str:
    text = " ".join(NOT_SPEECH.sub(" ", html.unescape(" ".join(text.split()))).split())
    text = LEADING_DASH.sub("", text)
    return respace(SPLIT_HYPHEN.sub("", MISREAD_WILL.sub(r"\1'll", text))) if TOKENIZED.search(text) else text


def _scenes(lines: Iterable[Line], part: Part) -> list[list[Line]]:
    scenes: list[list[Line]] = [[]]
    last_end = math.nan
    for line in lines:
        if line.start - last_end >= LONG_PAUSE_SECONDS:
            scenes.append([])
        last_end = line.end
        with at(line.place):
            text = spoken_text(utterance(line.text))
            check_turns(len(scenes[-1]))
        if MIN_WORDS <= (words := len(WORD.findall(text))) <= MAX_WORDS:
            scenes[-1].append(Line(line.place, text))
        else:
            bound = f"under {MIN_WORDS}" if words < MIN_WORDS else f"over {MAX_WORDS}"
            part.skip(line.place, f"a subtitle of {bound} words")
    return [scene for scene in scenes if scene]


def scenes_of(film: Film, part: Part) -> Iterator[Thread]:
    """A film has one split, and a scene that another split has is left out."""
    split_of = part.source.state.setdefault("scenes", {})
    scenes = _scenes(film.lines, part)
    key = film.key or text_key([line.text for scene in scenes for line in scene]).hex()[:12]
    split = part.split or assign_split(key.encode(), part.source.split_seed)
    for number, scene in enumerate(scenes, start=1):
        if split_of.setdefault(text_key([line.text for line in scene]), split) != split:
            for line in scene:
                part.skip(line.place, "in a copy of a dialogue that another split has")
        else:
            messages = [Message("", None, line.text, place=line.place) for line in scene]
            yield Thread(f"{film.name}-{number}", scene[0].place, messages, about=About({"film": key}, split))

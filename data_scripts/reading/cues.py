"""The cues of SubRip and WebVTT files."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.modeling.errors import InputError

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[,.:](\d{1,3}))?"
TIMING = re.compile(rf"\s*{_TIME} *--> *{_TIME}(?!\S)")
BROKEN_TIMING = re.compile(r"\s*\d+:\d\S* *-->")
NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(?!\S)")
RUBY_TEXT = re.compile(r"<rt>[^<]*(</rt>)?")
TAG = re.compile(r"</?(?:[ibus]|c|v|lang|ruby|font)(?:[. ][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}", re.IGNORECASE)


class Cue(NamedTuple):
    """`name` is the line above its timing. Times are in seconds."""

    place: str
    name: str
    text: str
    start: float
    end: float


def has_cues(part: Part) -> bool:
    return any(map(TIMING.match, part.top)) or any(line.startswith("WEBVTT") for line in part.top[:1])


def without_tags(text: str) -> str:
    return TAG.sub("", RUBY_TEXT.sub("", text))


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return (
        1000 * (3600 * int(hours or 0) + 60 * int(minutes) + int(seconds)) + int((fraction or "").ljust(3, "0"))
    ) / 1000


def cues(part: Part, quiet: bool = False) -> Iterator[Cue]:
    is_webvtt = any(line.startswith("WEBVTT") for line in part.top[:1])  # There, a line of spaces is a cue's text.
    for block in part.blocks(lambda line: not (line if is_webvtt else line.strip())):
        place, lines = block[0][0], [line.strip() for _, line in block]
        if sum(map(len, lines)) + len(lines) - 1 > limits.MAX_UTTERANCE_CHARACTERS:
            raise InputError(f"{place}: a cue is over the limit of {limits.MAX_UTTERANCE_CHARACTERS:,} characters.")
        timings = {number: found for number, line in enumerate(lines) if (found := TIMING.match(line))}
        if sum(bool(BROKEN_TIMING.match(line)) for line in lines) > len(timings):
            raise InputError(f"{place}: a cue's timing is broken. Expected the form 00:01:02,500 --> 00:01:04,000.")
        if not timings and any(lines) and not NOT_A_CUE.match(lines[0]) and not quiet:
            part.skip(place, "text outside any cue")
        for (number, found), end in zip(timings.items(), [*islice(timings, 1, None), len(lines)], strict=False):
            if end < len(lines) and end > number + 1 and lines[end - 1].isdecimal():
                end -= 1  # The number of the next cue, which has no blank line before it.
            times = _seconds(*found.groups()[:4]), _seconds(*found.groups()[4:])
            yield Cue(place, lines[number - 1] if number else "", "\n".join(lines[number + 1 : end]).strip(), *times)

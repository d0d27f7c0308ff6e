"""A meeting's captions: WebVTT or SubRip that names its speakers. Unlike in films, short answers are kept."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from hf_ssn.data_scripts.reading.base import NOTICE, Format, Message, Thread
from hf_ssn.data_scripts.reading.cues import Cue, cues, has_cues, without_tags
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.speaker_lines import Said, labelled

SAMPLED_CUES = 50
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
NAMED_CUE = re.compile(r'\d+ "([^"]+)"')  # Webex.
NAME_IN_BRACKETS = re.compile(r"[(\[]([A-Z][\w.'-]*(?: [A-Z\d][\w.'-]*){0,3})[)\]]:?(?:\s+|$)")  # Google Meet.
SOUND = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|[♪♫ ]*")


def _voices(cue: Cue) -> list[Said]:
    """A speaker is empty where the cue names none."""
    if len(pieces := VOICE.split(cue.text)) > 1:
        return [Said(*voice) for voice in zip(["", *pieces[1::2]], pieces[::2], strict=True) if any(voice)]
    voices = [Said(found[1] if (found := NAMED_CUE.match(cue.name)) else "", "")]
    for number, line in enumerate(without_tags(cue.text).splitlines()):
        bracketed = NAME_IN_BRACKETS.match(line) if not number and not SOUND.fullmatch(cue.text) else None
        said = (
            Said(bracketed[1], line[bracketed.end() :])
            if bracketed
            else None
            if found
            else labelled(html.unescape(line))
        )
        voices.append(said or Said(voices[-1].speaker, f"{voices.pop().text}\n{line}"))
    return [said for said in voices if said.text.strip()]


def matches(part: Part) -> bool:
    sample = list(islice(cues(part, quiet=True), SAMPLED_CUES)) if has_cues(part) else []
    if any(VOICE.search(cue.text) for cue in sample):
        return True
    speakers = [said.speaker for cue in sample for said in _voices(cue)]
    named = Counter(filter(None, speakers))
    if 2 * named.total() > len(speakers):
        return len(named) > 1 or named.total() == len(speakers) > 1
    return (
        bool(speakers and speakers[0])
        and sum(count > 1 for count in named.values()) > 1
        and 5 * named.total() > len(speakers)
    )


def read(part: Part) -> Iterator[Message | Thread]:
    speaker = ""
    for cue in cues(part):
        for said in _voices(cue):
            speaker = html.unescape(said.speaker).strip() or speaker  # Some tools name only a new speaker.
            text = " ".join(html.unescape(without_tags(said.text)).split()).removeprefix("- ")
            if text or said.speaker:
                spoken = None if SOUND.fullmatch(text) else text
                yield Message(part.title, speaker, spoken, place=cue.place, turn="1", endless=True, silence=NOTICE)


FORMAT = Format("captions", matches, read, holds="text", has_records=False)

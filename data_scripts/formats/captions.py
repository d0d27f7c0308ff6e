"""A meeting's captions: WebVTT or SubRip that names its speakers. Unlike in films, short answers are kept."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from hf_ssn.data_scripts.reading.base import NOTICE, Format, Message
from hf_ssn.data_scripts.reading.cues import Cue, cues, has_cues, without_tags
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.speaker_lines import Said, labelled

SAMPLED_CUES = 50
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
NAMED_CUE = re.compile(r'\d+ "([^"]+)"')  # Webex.
NAME_IN_BRACKETS = re.compile(r"[(\[]([A-Z][\w.'-]*(?: [A-Z\d][\w.'-]*){0,3})[)\]]:?(?:\s+|$)")  # Google Meet.
SOUND = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|[♪♫ ]*")


def _label(line: str, is_first: bool) -> Said | None:
    if is_first and (bracketed := NAME_IN_BRACKETS.match(line)):
        return Said(bracketed[1], line[bracketed.end() :])
    return labelled(line.removeprefix("- ").replace("&gt;&gt;", ">>", 1))


def _voices(cue: Cue) -> list[Said]:
    """A speaker is empty where the cue names none."""
    if len(pieces := VOICE.split(cue.text)) > 1:
        return [Said(*voice) for voice in zip(["", *pieces[1::2]], pieces[::2], strict=True) if any(voice)]
    if (named := NAMED_CUE.match(cue.name)) or SOUND.fullmatch(cue.text):
        return [Said(named[1] if named else "", cue.text)]
    voices: list[Said] = []
    for line in without_tags(cue.text).splitlines():
        if (not voices or voices[-1].text) and (said := _label(line, is_first=not voices)):
            voices.append(said)
        else:
            speaker, above = voices.pop() if voices else ("", "")
            voices.append(Said(speaker, f"{above}\n{line}"))
    return voices


def matches(part: Part) -> bool:
    """Films name a speaker now and then. Meetings name one in most cues, or whenever another takes over."""
    sample = list(islice(cues(part, quiet=True), SAMPLED_CUES)) if has_cues(part) else []
    if any(VOICE.search(cue.text) for cue in sample):
        return True
    speakers = [said.speaker for cue in sample for said in _voices(cue)]
    named = Counter(filter(None, speakers))
    if named and 2 * named.total() >= len(speakers):
        return len(named) > 1 or named.total() == len(speakers)
    recurring = sum(count > 1 for count in named.values())
    return recurring > 1 and bool(speakers[0]) and 5 * named.total() > len(speakers)


def read(part: Part) -> Iterator[Message]:
    speaker = ""
    for cue in cues(part):
        for said in _voices(cue):
            speaker = html.unescape(said.speaker).strip() or speaker  # Some tools name only a new speaker.
            text = " ".join(html.unescape(without_tags(said.text)).split()).removeprefix("- ")
            if text or said.speaker:
                spoken = None if SOUND.fullmatch(text) else text
                yield Message(part.title, speaker, spoken, place=cue.place, turn="1", endless=True, silence=NOTICE)


FORMAT = Format("captions", matches, read, holds="text", has_records=False)

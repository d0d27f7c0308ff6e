"""Transcripts in which each turn starts with `Name:`, or has its speaker and time on the line above."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import NOTICE, Format, Message, Thread
from hf_ssn.data_scripts.reading.cues import has_cues
from hf_ssn.data_scripts.reading.fields import is_silent_speaker
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.speaker_lines import Said, is_talk, labelled, named_above
from hf_ssn.data_scripts.schema import check_turns
from hf_ssn.modeling.messages import is_blank, kind_of_role, owes_a_reply

RULE = re.compile(r"(?i)([-=*_#~])\1{2,}|[-=*#\s]*(conversation|dialogue|dialog|chat|call|session) #?\d+[-=*#:\s]*")
# A stage direction, a bare time, and the notices of IRC and of other chats.
ASIDE = re.compile(
    r"\[[^\[\]]*\]|\([^()]*\)|\d+:\d\d[\d:.]*|(\S{4,10} )?(\*\*\*|-!-|===) \S.*"
    r"|.{1,60} (joined|left) the (chat|meeting|call|conversation|channel)\.?"
    r"|(Meeting|Transcription) ended after [\d:]+.{0,3}"
)
TIME = re.compile(r"\d+:\d\d[\d:.]*")
MOST_REASONING = 200
"""Lines, after which a block that was never closed no longer hides the speakers."""
Labeller = Callable[[str], Said | None]


class Turn(NamedTuple):
    place: str
    speaker: str
    lines: list[str]


def _role_labelled(line: str) -> Said | None:
    return said if (said := labelled(line)) and kind_of_role(said.speaker) else None


def _labeller(part: Part) -> Labeller | None:
    lines = [line.strip() for line in part.top if line.strip()]
    roles = {said.speaker.lower() for said in map(_role_labelled, lines) if said} - {"agent"}
    if {"user", "bot"} <= set(map(kind_of_role, roles)):  # A model's replies are full of lines such as `Price: 5`.
        return _role_labelled
    return next((labeller for labeller in (labelled, named_above) if is_talk(map(labeller, lines))), None)


def matches(part: Part) -> bool:
    return not has_cues(part) and _labeller(part) is not None


def _usual_gap(part: Part, labeller: Labeller) -> int:
    """How many blank lines most often stand before a turn. More than that part two dialogues."""
    filled = [(number, line.strip()) for number, line in enumerate(part.top) if line.strip()]
    gaps = Counter(number - above - 1 for (above, _), (number, line) in pairwise(filled) if labeller(line))
    return max(sorted(gaps), key=gaps.__getitem__, default=0)


def _thread(name: str, turns: list[Turn]) -> Thread:
    has_bot = any(kind_of_role(turn.speaker) == "bot" for turn in turns)
    messages = []
    for place, speaker, lines in turns:
        text = "\n".join(lines).strip()
        is_silent = (has_bot and is_silent_speaker(speaker)) or (is_blank(text) and not owes_a_reply(speaker))
        messages.append(Message("", speaker, None if is_silent else text, place=place))
    return Thread(name, turns[0].place, messages)


def _is_reasoning(lines: list[str]) -> bool:
    """Whether a turn's lines end inside the `<think>` block that opens it."""
    return lines[0].startswith("<think>") and len(lines) < MOST_REASONING and "</think>" not in "".join(lines)


def _dialogues(part: Part, labeller: Labeller) -> Iterator[list[Turn]]:
    gap, speakers = _usual_gap(part, labeller), set()
    turns: list[Turn] = []
    blanks, is_ruled, is_timed = 0, False, False
    for place, line in part.lines():
        if not (bare := line.strip()):
            blanks += 1
            continue
        said = None if turns and _is_reasoning(turns[-1].lines) else labeller(bare)
        if said and turns and turns[-1].lines == [""] and said.text and said.speaker not in speakers and not blanks:
            said = said if kind_of_role(said.speaker) else None  # It is the text that goes with the name above it.
        if said:
            if turns and (is_ruled or (blanks > gap and not is_timed)):
                yield turns
                turns = []
            turns.append(Turn(place, said.speaker, [said.text]))
            speakers.add(said.speaker)
            with at(place):
                check_turns(len(turns))
        elif not turns or ASIDE.fullmatch(bare):
            part.skip(place, NOTICE if turns else "text before the first turn")
        elif not RULE.fullmatch(bare):
            turns[-1].lines.extend(["", line.rstrip()] if blanks else [line.rstrip()])
        blanks, is_ruled = 0, not said and RULE.fullmatch(bare) is not None
        is_timed = TIME.fullmatch(bare) is not None  # It stands between blank lines within a meeting.
    if turns:
        yield turns


def read(part: Part) -> Iterator[Thread]:
    for number, turns in enumerate(_dialogues(part, _labeller(part) or labelled), start=1):
        yield _thread(f"{part.title}-{number}", turns)


FORMAT = Format("transcript", matches, read, holds="text", general=True, has_records=False)

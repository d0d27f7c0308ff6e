"""Transcripts in which each turn starts with `Name:`, or has its speaker and time on the line above."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import NOT_SPOKEN, NOTICE, Format, Message, Thread
from hf_ssn.data_scripts.reading.cues import has_cues
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.speaker_lines import Said, is_talk, labelled, named_above
from hf_ssn.data_scripts.schema import check_turns
from hf_ssn.modeling.messages import is_blank, is_unspoken, kind_of_role, owes_a_reply

RULE = re.compile(r"(?i)([-=*_#~])\1{2,}|[-=*#\s]*(conversation|dialogue|dialog|chat|call|session) #?\d+[-=*#:\s]*")
ASIDE = re.compile(
    r"(\[[^\[\]]*\]|\([^()]*\)|[\d:.]{4,12})|(\S{4,10} )?(\*\*\* |-!- |=== )\S.*|.{1,60} (has )?(joined|left) the \w+\.?"
)
Labeller = Callable[[str], Said | None]


def _labeller(part: Part) -> Labeller | None:
    lines = [line.strip() for line in part.top if line.strip()]
    return next((labeller for labeller in (labelled, named_above) if is_talk(map(labeller, lines))), None)


def matches(part: Part) -> bool:
    return not has_cues(part) and _labeller(part) is not None


def _blank_lines_between_dialogues(part: Part, labeller: Labeller) -> int:
    """One, if turns follow one another without any. If turns are paragraphs, more than stand between those."""
    gaps, blanks = [], None
    for line in map(str.strip, part.top):
        if labeller(line):
            gaps += [] if blanks is None else [blanks]
        if line or blanks is not None:
            blanks = 0 if line and (blanks is not None or labeller(line)) else blanks if line else blanks + 1
    counts = {gap: len(list(same)) for gap, same in groupby(sorted(gaps))}
    return max(counts, key=counts.__getitem__, default=0) + 1


def _thread(part: Part, number: int, turns: list[tuple[str, str, list[str]]]) -> Thread:
    has_bot = any(kind_of_role(speaker) == "bot" for _, speaker, _ in turns)
    messages = []
    for place, speaker, lines in turns:
        text = "\n".join(lines).strip()
        is_silent = (has_bot and is_unspoken(speaker)) or (is_blank(text) and not owes_a_reply(speaker))
        messages.append(Message("", speaker, None if is_silent else text, place=place, silence=NOT_SPOKEN))
    return Thread(f"{part.title}-{number}", turns[0][0], messages)


def read(part: Part) -> Iterator[Thread]:
    labeller = _labeller(part) or labelled
    parting = _blank_lines_between_dialogues(part, labeller)
    turns: list[tuple[str, str, list[str]]] = []
    number = blanks = 0
    is_ruled = False
    for place, line in part.lines():
        if not (bare := line.strip()):
            blanks += 1
            continue
        if said := labeller(bare):
            if turns and (is_ruled or blanks >= parting):
                yield _thread(part, number := number + 1, turns)
                turns = []
            turns.append((place, said.speaker, [said.text]))
            with at(place):
                check_turns(len(turns))
        elif not RULE.fullmatch(bare):
            if not turns or ASIDE.fullmatch(bare):
                part.skip(place, NOTICE if turns else "text before the first turn")
            else:
                turns[-1][2].extend([*[""] * min(blanks, 1), line.rstrip()])
        is_ruled, blanks = not said and RULE.fullmatch(bare) is not None, 0
    if turns:
        yield _thread(part, number + 1, turns)


FORMAT = Format("transcript", matches, read, holds="text", general=True, has_records=False)

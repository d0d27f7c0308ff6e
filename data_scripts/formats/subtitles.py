"""A film's subtitles in SubRip or WebVTT. A cue is one line of dialogue, or one for each dash that starts a line."""

import re
from collections.abc import Iterator

from hf_ssn.data_scripts.reading.base import Format, Thread
from hf_ssn.data_scripts.reading.cues import cues, has_cues, without_tags
from hf_ssn.data_scripts.reading.films import Film, Line, scenes_of
from hf_ssn.data_scripts.reading.parts import Part

NEW_SPEAKER = re.compile(r"\n(?= *[-–—])")


def read(part: Part) -> Iterator[Thread]:
    lines = (
        Line(cue.place, text, cue.start, cue.end)
        for cue in cues(part)
        for text in NEW_SPEAKER.split(without_tags(cue.text).replace(r"\N", "\n"))
    )
    return scenes_of(Film(part.title, None, lines), part)


FORMAT = Format("subtitles", has_cues, read, holds="text", general=True, has_records=False)

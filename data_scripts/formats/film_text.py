"""Films' subtitles as plain text: one a line, and a blank line between films."""

from collections.abc import Iterator

from hf_ssn.data_scripts.reading.base import Format, Thread
from hf_ssn.data_scripts.reading.cues import has_cues
from hf_ssn.data_scripts.reading.films import TOKENIZED, Film, Line, scenes_of
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.speaker_lines import is_talk, labelled

FEWEST_LINES = 20


def matches(part: Part) -> bool:
    """Only OPUS's tokenizing tells such a file from any other text."""
    lines = [line for line in part.top if line.strip()]
    if len(lines) < FEWEST_LINES or has_cues(part) or any("__eou__" in line or "\t" in line for line in lines):
        return False
    return 2 * sum(bool(TOKENIZED.search(line)) for line in lines) > len(lines) and not is_talk(map(labelled, lines))


def read(part: Part) -> Iterator[Thread]:
    for number, block in enumerate(part.blocks(), start=1):
        yield from scenes_of(Film(f"{part.title}-{number}", None, (Line(*line) for line in block)), part)


FORMAT = Format("film-text", matches, read, holds="text", general=True, has_records=False)

"""The formats of subtitles: OPUS XML, SubRip and WebVTT, and plain text."""

import math
import re
from collections.abc import Callable, Iterator
from itertools import groupby, islice
from pathlib import PurePath
from xml.parsers import expat

import pysubs2

from hf_ssn.data_scripts.builder import at
from hf_ssn.data_scripts.formats.films import Film, FilmBuilder, Line
from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import CHUNK, File
from hf_ssn.data_scripts.schema import check_turns
from hf_ssn.modeling.errors import InputError

TIME = re.compile(r"(\d{1,3}):(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?")
# The first release has en/Genre/YEAR/FILM_1_2_title.xml, and later ones en/YEAR/FILM/SUBTITLE.xml.
FILM_ID = re.compile(r"(?:^|[/ ])(\d+)_\d+_\d+_[^/]*$|(?:^|[/ ])\d{1,4}/(\d+)/[^/]+$")
NEXT_NUMBER = "\n0\n"  # pysubs2 drops a last line that is a number, taking it for that of the next cue.
NEW_SPEAKER = re.compile(r"\n(?=(?:\{[^{}]*\}|<[^<>]*>)* *[-–—])")


class _Sentences:
    """Collects the `<s>` elements of an OPUS document, whose text is either in `<w>` elements or raw."""

    def __init__(self, file: File) -> None:
        self.file, self.parser, self.depth = file, expat.ParserCreate(), 0
        self.lines: list[Line] = []
        self.parts: list[str] | None = None
        self.number, self.start, self.clock = 0, math.nan, math.nan
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._open, self._close
        self.parser.CharacterDataHandler, self.parser.EntityDeclHandler = self._text, self._refuse_entity

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise InputError(f"{self.file.line(self.parser.CurrentLineNumber)}: XML entities such as {name} are refused.")

    def _open(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > limits.MAX_NESTING:
            place = self.file.line(self.parser.CurrentLineNumber)
            raise InputError(f"{place}: nested beyond the limit of {limits.MAX_NESTING} levels.")
        if tag == "s":
            self.parts, self.number, self.start = [], self.parser.CurrentLineNumber, math.nan
        elif tag == "time" and (time := TIME.match(attributes.get("value", "").strip())):
            self.clock = 3600 * int(time[1]) + 60 * int(time[2]) + float(f"{time[3]}.{time[4] or 0}")

    def _text(self, text: str) -> None:
        if self.parts is not None:
            self.parts.append(text)
            if math.isnan(self.start) and not text.isspace():
                self.start = self.clock

    def _close(self, tag: str) -> None:
        self.depth -= 1
        if tag == "s" and self.parts is not None:
            self.lines.append(Line(self.file.line(self.number), "".join(self.parts), self.start, self.clock))
            self.parts = None
        else:
            self._text(" ")

    def __iter__(self) -> Iterator[Line]:
        try:
            with self.file.open() as stream:
                while chunk := stream.read(CHUNK):
                    self.parser.Parse(chunk)
                    yield from self.lines
                    self.lines = []
            self.parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # The last two are for a declared encoding.
            cause = expat.ErrorString(error.code) if isinstance(error, expat.ExpatError) else error
            raise InputError(
                f"{self.file.line(self.parser.ErrorLineNumber)}: the XML is broken, cut short or in another encoding "
                f"than it declares ({cause})."
            ) from None
        yield from self.lines
        if not self.number:
            raise InputError(f"{self.file.name}: expected OPUS subtitles, with a sentence in each <s> element.")


class OpusBuilder(FilmBuilder):
    def films(self, file: File) -> Iterator[Film]:
        found = FILM_ID.search(PurePath(file.name).as_posix())
        yield Film(file.path.stem, found and (found[1] or found[2]), _Sentences(file))


class CueBuilder(FilmBuilder):
    """SubRip and WebVTT. A cue is one line of dialogue, or one for each dash that starts a line of it."""

    def films(self, file: File) -> Iterator[Film]:
        yield Film(str(file.path.with_suffix("")), None, self._lines(file))

    def _lines(self, file: File) -> Iterator[Line]:
        is_blank = "\n".__eq__ if file.suffix == ".vtt" else str.isspace  # In WebVTT, a line of spaces is cue text.
        # A block at a time: in a whole file, pysubs2 takes notes and broken timings for the text of the cue before.
        for block in _blocks(file, is_blank):
            place, text = file.line(block[0][0]), "".join(line.strip() + "\n" for _, line in block)
            if len(text) > limits.MAX_UTTERANCE_CHARACTERS:
                raise InputError(f"{place}: a cue is over the limit of {limits.MAX_UTTERANCE_CHARACTERS:,} characters.")
            cues = pysubs2.SSAFile.from_string(text + NEXT_NUMBER, format_=file.suffix[1:], keep_html_tags=True)
            if len(cues) < sum("-->" in line and line.lstrip()[0].isdigit() for _, line in block):
                raise InputError(f"{place}: a cue's timing is broken. Expected the form 00:01:02,500 --> 00:01:04,000.")
            if not cues and not text.isspace() and not text.startswith(("WEBVTT", "NOTE", "STYLE", "REGION")):
                self.skip(place, "text outside any cue")
            for cue in cues:
                for part in NEW_SPEAKER.split(cue.text.replace(r"\N", "\n")):
                    yield Line(place, part, cue.start / 1000, cue.end / 1000)


class FilmTextBuilder(FilmBuilder):
    """One subtitle a line, and a blank line between films."""

    def films(self, file: File) -> Iterator[Film]:
        for count, block in enumerate(_blocks(file, str.isspace), start=1):
            if "__eou__" in block[0][1] or "\t" in block[0][1].strip():
                raise InputError(
                    f"{file.line(block[0][0])}: a .txt file is read as subtitles, and this is not one. A table's name "
                    "ends in .tsv, and DailyDialog's files keep their own names."
                )
            lines = (Line(file.line(number), text) for number, text in block)
            yield Film(f"{file.path.with_suffix('')}-{count}", None, lines)


def _blocks(file: File, is_blank: Callable[[str], bool]) -> Iterator[list[tuple[int, str]]]:
    """The runs of numbered lines between blank ones."""
    for blank, lines in groupby(file.lines(), lambda line: is_blank(line[1])):
        if not blank:
            block = list(islice(lines, limits.MAX_TURNS + 1))
            with at(file.line(block[-1][0])):
                check_turns(len(block))
            yield block

"""OPUS's XML of OpenSubtitles, tokenized or raw."""

import math
import re
from collections.abc import Iterator
from pathlib import PurePath
from xml.parsers import expat

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import CHUNK, File
from hf_ssn.data_scripts.reading.base import Format, Thread
from hf_ssn.data_scripts.reading.films import Film, Line, scenes_of
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.modeling.errors import InputError

TIME = re.compile(r"(\d{1,3}):(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?")
# The first release has en/Genre/YEAR/FILM_1_2_title.xml, and later ones en/YEAR/FILM/SUBTITLE.xml.
FILM_ID = re.compile(r"(?:^|[/ ])(\d+)_\d+_\d+_[^/]*$|(?:^|[/ ])\d{1,4}/(\d+)/[^/]+$")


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


def matches(part: Part) -> bool:
    return part.file is not None and (part.file.suffix == ".xml" or next(part.file.chunks(5), "").startswith("<?xml"))


def read(part: Part) -> Iterator[Thread]:
    assert part.file is not None
    found = FILM_ID.search(PurePath(part.name).as_posix())
    return scenes_of(Film(part.file.path.stem, found and (found[1] or found[2]), _Sentences(part.file)), part)


FORMAT = Format("opus", matches, read, holds="text", has_records=False)

"""The files of a source, within folders, zips and gzip. Archives are read in place: nothing is unpacked to disk."""

import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.encodings import encoding_of, misread_at
from hf_ssn.modeling.errors import InputError

CHUNK, BLOCK = 1 << 20, 1 << 15
SYSTEM_PREFIXES = (".", "~$", "__MACOSX")


@dataclass(frozen=True)
class File:
    """
    Attributes:
        name: What messages call it.
        path: Its place within the source, with an archive as a folder and without `.gz`.
        origin: The file on disk that it is, or that holds it.
    """

    name: str
    path: PurePosixPath
    origin: Path
    opener: Callable[[], Any]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def line(self, number: int) -> str:
        return f"{self.name}, line {number}"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield stream
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError) as error:
            raise InputError(f"{self.name}: the archive is damaged or cut short ({error}).") from None

    @cached_property
    def encoding(self) -> str:
        with self.open() as stream:
            return encoding_of(stream)

    def _checked(self, text: str, number: int) -> str:
        """`text`, which starts on this line, if it was decoded rightly."""
        if (not text.isascii() or "\0" in text) and (fault := misread_at(text, self.encoding)) is not None:
            place = self.line(number + text.count("\n", 0, fault))
            if text[fault] == "\0":
                raise InputError(f"{place}: there is a NUL character. Remove it, or save the file as UTF-8.")
            raise InputError(f"{place}: this is not text in UTF-8, UTF-16 or Windows-1252. Save the file as UTF-8.")
        return text

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding=self.encoding, errors="surrogateescape")
            except UnicodeError as error:  # Only UTF-16 has faults that cannot be escaped.
                raise InputError(f"{self.name}: the text is damaged or cut short ({error}).") from None

    def chunks(self, size: int) -> Iterator[str]:
        number = 1
        with self.text() as text:
            chunk = text.read(size + 1).removeprefix("\ufeff")
            while chunk:
                yield self._checked(chunk, number)
                number += chunk.count("\n")
                chunk = text.read(size)

    def _blocks(self) -> Iterator[Iterator[tuple[int, str]]]:
        """The numbered lines, which are checked a few hundred at a time."""
        limit, number = limits.MAX_RECORD_CHARACTERS, 1
        with self.text() as text:
            while block := text.read(BLOCK) + text.readline(limit + 2):
                # Files that were joined have a byte-order mark in mid-file.
                block = self._checked(block.removeprefix("\ufeff").replace("\n\ufeff", "\n"), number)
                for offset, line in enumerate(block.split("\n")) if len(block) > limit else ():
                    if len(line) > limit:
                        raise InputError(f"{self.line(number + offset)}: over the limit of {limit:,} characters.")
                yield enumerate(io.StringIO(block), start=number)
                number += block.count("\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number and its line break."""
        return chain.from_iterable(self._blocks())

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, stripped."""
        return ((number, text) for number, line in self.lines() if (text := line.strip()))


class Allowance:
    """How much more one file on disk may unpack to, with all the archives within it."""

    def __init__(self, origin: Path) -> None:
        self.origin = origin
        self.limit = self.left = max(limits.ALWAYS_UNPACKED_BYTES, limits.MAX_UNPACKED_RATIO * origin.stat().st_size)

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise InputError(f"{self.origin}: it unpacks to more than the limit for its size, {self.limit:,} bytes.")

    def spend_on(self, archive: zipfile.ZipFile) -> None:
        self.spend(sum(member.file_size for member in archive.infolist()))  # zipfile reads no more than is declared.


@contextmanager
def _gunzip(file: File) -> Iterator[gzip.GzipFile]:
    with file.open() as packed, gzip.GzipFile(fileobj=packed) as stream:
        yield stream


def _members(file: File, allowance: Allowance, depth: int) -> Iterator[File]:
    with file.open() as stream:
        archive = zipfile.ZipFile(io.BytesIO(stream.read()) if depth else file.origin)
    allowance.spend_on(archive)
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        parts = [part for part in re.split(r"[/\\]", member.filename) if part.strip(".")]
        if member.is_dir() or not parts or any(part.startswith(SYSTEM_PREFIXES) for part in parts):
            continue
        name = f"{file.name}: {'/'.join(parts)}"
        try:
            with replace(file, name=name, opener=partial(archive.open, member)).open():
                pass
        except RuntimeError as error:  # A password, or a method of compression that zipfile lacks.
            raise InputError(f"{name}: it cannot be unpacked ({error}). Unpack the archive yourself.") from None
        yield File(name, file.path.with_suffix("").joinpath(*parts), file.origin, partial(archive.open, member))


def _unpacked(file: File, allowance: Allowance, depth: int = 0) -> Iterator[File]:
    if file.suffix not in (".zip", ".gz"):
        yield file
    elif depth == limits.MAX_ARCHIVE_NESTING:
        raise InputError(f"{file.name}: archives are nested beyond the limit of {limits.MAX_ARCHIVE_NESTING}.")
    elif file.suffix == ".zip":
        for member in _members(file, allowance, depth):
            yield from _unpacked(member, allowance, depth + 1)
    else:
        inner = replace(file, path=file.path.with_suffix(""), opener=partial(_gunzip, file))
        with inner.open() as stream:  # gzip declares no size that can be trusted, and this is far quicker than parsing.
            while chunk := stream.read(CHUNK):
                allowance.spend(len(chunk))
        yield from _unpacked(inner, allowance, depth + 1)


class Copy(NamedTuple):
    """A temporary file that goes by another name, as an upload and what came through a pipe do."""

    path: Path
    name: str

    def files(self) -> list[File]:
        file = File(self.name, PurePosixPath(self.name), self.path, partial(self.path.open, "rb"))
        return list(_unpacked(file, Allowance(self.path)))


def files_in(path: Path, known_as: str | None = None) -> list[File]:
    """The file at `path`, or the files within it. `known_as` stands for its own name, which a download has lost."""
    if not path.is_dir():
        file = File(str(path), PurePosixPath(known_as or path.name), path, partial(path.open, "rb"))
        return list(_unpacked(file, Allowance(path)))
    files: list[File] = []
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith(SYSTEM_PREFIXES))
        for name in sorted(names):
            if not name.startswith(SYSTEM_PREFIXES) and (found := Path(folder, name)).is_file():
                files += files_in(found, found.relative_to(path).as_posix())
    return files

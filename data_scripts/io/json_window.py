"""A cursor in a JSON file, which parses a value at a time and can step into one that is too large to hold."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import CHUNK, File
from hf_ssn.modeling.errors import InputError

DECODER = json.JSONDecoder()
NOT_SPACE = re.compile("[^ \t\n\r\ufeff]")
COMMA = re.compile(r"[ \t\n\r]*,[ \t\n\r]*")
LONGEST_TOKEN = 16  # Bar strings and numbers: `-Infinity`, or `\ud83d\ude00`.


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested beyond the limit of {limits.MAX_NESTING} levels.")


class Window:
    """The part of a file that is being parsed, and the line that parsing has reached."""

    def __init__(self, file: File) -> None:
        self.file, self.chunks, self.text, self.start, self.line = file, file.chunks(CHUNK), "", 0, 1

    @property
    def place(self) -> str:
        return self.file.line(self.line)

    def _grow(self) -> bool:
        """Drop what is parsed, and read as much again as is left, so that a long value costs linear time."""
        parts, wanted = [self.text[self.start :]], max(1, len(self.text) - self.start)
        while wanted > 0 and (chunk := next(self.chunks, None)):
            parts.append(chunk)
            wanted -= len(chunk)
        if len(parts) > 1:
            self.text, self.start = "".join(parts), 0
        return len(parts) > 1

    def _move(self, end: int) -> None:
        self.line += self.text.count("\n", self.start, end)
        self.start = end

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the file's end."""
        while not (match := NOT_SPACE.search(self.text, self.start)):
            self._move(len(self.text))
            if not self._grow():
                return ""
        if match.start() > self.start:
            self._move(match.start())
        return match[0]

    def take(self, expected: str) -> str:
        if not (found := self.peek()) or found not in expected:
            cause = f"expected {' or '.join(expected)}, not {found!r}" if found else "the file is cut short"
            raise InputError(f"{self.place}: this is not valid JSON ({cause}).")
        self.start += 1
        return found

    def value_within(self, limit: int) -> tuple[Any, str] | None:
        """The next value and its text. If that is over `limit` characters, None, and the cursor stays."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.start)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self.text) - LONGEST_TOKEN or error.msg.startswith("Unterminated string")
                if cut and len(self.text) - self.start > limit:
                    return None
                if not (cut and self._grow()):
                    self._move(error.pos)
                    raise InputError(f"{self.place}: this is not valid JSON ({error.msg}).") from None
            except RecursionError:
                raise too_deep(self.place) from None
            except ValueError as error:
                raise InputError(f"{self.place}: {error}") from None
            else:
                if end - self.start > limit:
                    return None
                if end < len(self.text) - LONGEST_TOKEN or not self._grow():  # Or a number may have been cut.
                    text = self.text[self.start : end]
                    self._move(end)
                    return value, text

    def value(self) -> tuple[Any, str]:
        if found := self.value_within(limits.MAX_RECORD_CHARACTERS):
            return found
        raise InputError(f"{self.place}: over the limit of {limits.MAX_RECORD_CHARACTERS:,} characters.")

    def members(self) -> Iterator[str | int]:
        """Step into an array or an object. At each index or key, the caller must move past the value."""
        closing = "]" if self.take("[{") == "[" else "}"
        if self.peek() == closing:
            self.take(closing)
            return
        for index in count():
            if closing == "]":
                yield index
            else:
                if self.peek() != '"':
                    self.take('"')
                key = self.value()[0]
                self.take(":")
                yield key
            if self.take("," + closing) == closing:
                return

    def _whole_elements(self) -> Iterator[tuple[int, Any, str]]:
        """The next elements of an array that lie wholly in the window, with a comma after them. These are quick."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, start := self.start)
            except (ValueError, RecursionError):
                return
            if end - start > limits.MAX_RECORD_CHARACTERS or not (comma := COMMA.match(self.text, end)):
                return
            yield self.line, value, self.text[start:end]
            self._move(comma.end())

    def elements(self) -> Iterator[tuple[int, Any, str]]:
        """The line, the value and the text of each element of the next array."""
        for _ in self.members():
            yield from self._whole_elements()
            self.peek()
            yield self.line, *self.value()

    def outline(self, members: int, depth: int = 0) -> Any:
        """The next value. In a large one, each array and object is cut to this many members."""
        if (opening := self.peek()) not in ("[", "{"):
            return self.value()[0]
        if found := self.value_within(CHUNK):
            return found[0]
        if depth == limits.MAX_NESTING:
            raise too_deep(self.place)
        kept: dict[str | int, Any] = {}
        for key in self.members():
            if opening == "[" and len(kept) == members:
                for _ in self._whole_elements():
                    pass
            value = self.outline(members, depth + 1)
            if len(kept) < members:
                kept[key] = value
        return kept if opening == "{" else list(kept.values())

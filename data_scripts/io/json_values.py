"""The values of a JSON Lines file or of a JSON array, one at a time, each with its line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import CHUNK, File
from hf_ssn.modeling.errors import InputError

Value = tuple[str, Any, str]
"""Its place, itself, and its text."""

DECODER = json.JSONDecoder()
NOT_SPACE = re.compile(r"[^ \t\n\r]")
LISTS_ON_LINES = re.compile(r"\[.*\]\s*\n *\[")
INDENTED = re.compile(r"\{ *\n")
TOO_DEEP = f"nested beyond the limit of {limits.MAX_NESTING} levels."


def _check_nesting(value: Any, place: str) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.MAX_NESTING):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return
    raise InputError(f"{place}: {TOO_DEEP}")


def _lines(file: File) -> Iterator[Value]:
    for number, line in file.filled_lines():
        place = file.line(number)
        try:
            yield place, json.loads(line), line
        except json.JSONDecodeError as error:
            raise InputError(
                f"{place}, column {error.colno}: expected one whole JSON object a line ({error.msg})."
            ) from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{place}: {TOO_DEEP if isinstance(error, RecursionError) else error}") from None


class _Window:
    """The part of a file that is being parsed, and the line that parsing has reached."""

    def __init__(self, file: File) -> None:
        self.file, self.pieces, self.text, self.start, self.line = file, file.pieces(CHUNK), "", 0, 1

    def _grow(self) -> bool:
        """Drop what is parsed, and read as much again as is left, so that a long value costs linear time."""
        parts, wanted = [self.text[self.start :]], max(CHUNK, len(self.text) - self.start)
        while wanted > 0 and (piece := next(self.pieces, None)):
            parts.append(piece[1])
            wanted -= len(piece[1])
        if len(parts) > 1:
            self.text, self.start = "".join(parts), 0
        return len(parts) > 1

    def move(self, end: int) -> None:
        self.line += self.text.count("\n", self.start, end)
        self.start = end

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the file's end."""
        while not (match := NOT_SPACE.search(self.text, self.start)):
            self.move(len(self.text))
            if not self._grow():
                return ""
        self.move(match.start())
        return match[0]

    def opens_array(self) -> bool:
        return self.peek() == "[" and not LISTS_ON_LINES.match(self.text, self.start)

    def take(self, expected: str) -> str:
        if not (found := self.peek()) or found not in expected:
            cause = f"expected {' or '.join(expected)}, not {found!r}" if found else "the file is cut short"
            raise InputError(f"{self.file.line(self.line)}: this is not valid JSON ({cause}).")
        self.move(self.start + 1)
        return found

    def value(self) -> Value:
        self.peek()
        place = self.file.line(self.line)
        while True:
            try:
                value, end = DECODER.raw_decode(self.text, self.start)
            except json.JSONDecodeError as error:
                # The longest tokens that the window's end can cut, bar strings, are `-Infinity` and `\ud83d\ude00`.
                cut = error.pos > len(self.text) - 16 or error.msg.startswith("Unterminated string")
                if cut and len(self.text) - self.start > limits.MAX_RECORD_CHARACTERS:
                    raise InputError(
                        f"{place}: over the limit of {limits.MAX_RECORD_CHARACTERS:,} characters."
                    ) from None
                if not (cut and self._grow()):
                    self.move(error.pos)
                    raise InputError(f"{self.file.line(self.line)}: this is not valid JSON ({error.msg}).") from None
            except (ValueError, RecursionError) as error:
                raise InputError(f"{place}: {TOO_DEEP if isinstance(error, RecursionError) else error}") from None
            else:
                text = self.text[self.start : end]
                self.move(end)
                return place, value, text


def _array(window: _Window) -> Iterator[Value]:
    window.take("[")
    if window.peek() == "]":
        window.take("]")
        return
    yield window.value()
    while window.take(",]") == ",":
        yield window.value()


def _values(file: File) -> Iterator[Value]:
    window = _Window(file)
    if window.opens_array():
        yield from _array(window)
        if window.peek():
            raise InputError(f"{file.line(window.line)}: expected one array, or one object a line, but more follows.")
    elif file.suffix == ".json" or INDENTED.match(window.text, window.start):
        while window.peek():
            yield window.value()
    else:
        yield from _lines(file)


def json_values(file: File) -> Iterator[tuple[str, Any]]:
    for place, value, _ in _values(file):
        _check_nesting(value, place)
        yield place, value


def json_texts(file: File) -> Iterator[str]:
    return (text for _, _, text in _values(file))


def is_array(file: File) -> bool:
    return _Window(file).opens_array()

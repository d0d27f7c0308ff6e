"""The records of a JSON file, one at a time: its lines, the values of its array, or those under a wrapper."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import IO, Any, NamedTuple

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_window import Window, too_deep
from hf_ssn.modeling.errors import InputError

Route = tuple[str | None, ...]
"""The keys that lead from a line, or from a value of the file's array, to the records. None is any key or index."""
Keys = tuple[str | int, ...]

LISTS_ON_LINES = re.compile(r"\[.*\]\s*\n *\[")
INDENTED = re.compile(r"\{ *\n")


class Value(NamedTuple):
    """`keys` lead to it, starting with the number of the file's top-level value that it is or is in."""

    place: str
    value: Any
    text: str
    keys: Keys


def check_nesting(value: Any, text: str, place: str) -> None:
    if len(text) < 2 * limits.MAX_NESTING or text.count("[") + text.count("{") <= limits.MAX_NESTING:
        return
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.MAX_NESTING):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        if not (level := [child for child in children if isinstance(child, dict | list)]):
            return
    raise too_deep(place)


def _lines(file: File) -> Iterator[Value]:
    for index, (number, line) in enumerate(file.filled_lines()):
        place = file.line(number)
        try:
            yield Value(place, json.loads(line), line, (index,))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{place}, column {error.colno}: expected one whole JSON object a line ({error.msg})."
            ) from None
        except RecursionError:
            raise too_deep(place) from None
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None


def _opens_array(window: Window) -> bool:
    return window.peek() == "[" and not LISTS_ON_LINES.match(window.text, window.start)


def _is_lines(window: Window) -> bool:
    return not (_opens_array(window) or window.file.suffix == ".json" or INDENTED.match(window.text, window.start))


def _starts(window: Window) -> Iterator[Keys]:
    """Move to each value of the file's array, or to each of its values if it is none."""
    if _opens_array(window):
        yield from ((0, index) for index in window.members())
        if window.peek():
            raise InputError(f"{window.place}: expected one array, or one object a line, but more follows.")
    else:
        numbers = count()
        while window.peek():
            yield (next(numbers),)


def _walk(window: Window, route: Route, keys: Keys) -> Iterator[Value]:
    if not route:
        window.peek()
        yield Value(window.place, *window.value(), keys)
    elif window.peek() not in ("[", "{"):
        window.value()
    elif route == (None,) and window.peek() == "[":
        for index, (line, value, text) in enumerate(window.elements()):
            yield Value._make((f"{window.file.name}, line {line}", value, text, (*keys, index)))
    else:
        for key in window.members():
            if route[0] in (None, key):
                yield from _walk(window, route[1:], (*keys, key))
            else:
                window.outline(0)


def json_records(file: File, route: Route = ()) -> Iterator[Value]:
    window = Window(file)
    if not route and _is_lines(window):
        values = _lines(file)
    else:
        values = (value for keys in _starts(window) for value in _walk(window, route, keys))
    for value in values:
        check_nesting(value.value, value.text, value.place)
        yield value


def json_values(file: File) -> Iterator[tuple[str, Any]]:
    return ((value.place, value.value) for value in json_records(file))


def json_outlines(file: File, members: int) -> Iterator[Value]:
    """As `json_records` with no route, and with large values cut short. This is how a route is found."""
    if _is_lines(window := Window(file)):
        yield from json_records(file)
        return
    for keys in _starts(window):
        window.peek()
        place, value = window.place, window.outline(members)
        try:
            text = json.dumps(value)
        except RecursionError:
            raise too_deep(place) from None
        check_nesting(value, text, place)
        yield Value(place, value, text, keys)


def is_array(file: File) -> bool:
    return _opens_array(Window(file))


def write_values(values: Iterable[tuple[Keys, str]], output: IO[bytes], empty: str) -> None:
    """Write texts under their keys, with nothing else of the arrays and objects that they were in."""
    last: Keys = ()
    for keys, text in values:
        shared = next((n for n, (old, new) in enumerate(zip(last, keys, strict=False)) if old != new), 0)
        marks = [_closing(last[shared + 1 :]), "," if shared else "\n" if last else ""]
        for depth, key in islice(enumerate(keys), max(shared, 1), None):
            marks += ["" if depth == shared else "[" if isinstance(key, int) else "{"]
            marks += ["\n" if isinstance(key, int) else f"{json.dumps(key, ensure_ascii=False)}: "]
        output.write("".join([*marks, text]).encode(errors="backslashreplace"))
        last = keys
    output.write(f"{_closing(last[1:])}\n".encode() if last else empty.encode())


def _closing(keys: Keys) -> str:
    return "".join("\n]" if isinstance(key, int) else "}" for key in reversed(keys))

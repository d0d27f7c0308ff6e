"""Movie-ticket booking data, in the files that D3Q and TC-Bot ship: JSON, or pickles from Python 2.

A folder or a zip holds these, each ending in `.json` or `.p`, and of up to 16 MB and 50,000 items:

    movie_kb.1k                                     A list of rows, or rows by id. A row maps slots to values.
    user_goals_first_turn_template.part.movie.v1    A list of goals. `inform_slots` has the constraints, `moviename`
                                                    among them, and `request_slots` the wanted slots.
    dia_act_nl_pairs.v6, optional                   Templates. A move that has none gets a built-in sentence.

A pickle that names any Python object is refused, so none can run code.
"""

import io
import json
import pickle
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

from hf_ssn.booking.data.demo import demo_booking
from hf_ssn.booking.data.schema import AGENT_REQUESTS, USER_REQUESTS, BookingData, Goal, Shape
from hf_ssn.data_scripts.corpora.downloads import MOVIE_BOOKING
from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import File, files_in
from hf_ssn.modeling.errors import InputError

ROWS, GOALS, TEMPLATES = (Path(name).stem for name in MOVIE_BOOKING.names)


# The Python class, because the C one allocates a table as long as any number that the file names.
class _DataUnpickler(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names the Python object {module}.{name}, and only plain data is read")


def _value(file: File) -> Any:
    """Upstream has pickles that are named `.json`, so the first byte decides."""
    with file.open() as stream:
        content = stream.read(limits.MAX_BOOKING_BYTES + 1)
    if len(content) > limits.MAX_BOOKING_BYTES:
        raise InputError(f"{file.name}: over the limit of {limits.MAX_BOOKING_BYTES:,} bytes.")
    is_text_pickle = content.startswith(b"(")
    if is_text_pickle or content.startswith(pickle.PROTO):
        plain = content.replace(b"\r\n", b"\n") if is_text_pickle else content
        try:
            return _DataUnpickler(io.BytesIO(plain), encoding="utf-8").load()
        except Exception as error:  # A damaged pickle can raise nearly anything.
            raise InputError(f"{file.name}: this pickle cannot be read: {str(error) or 'it is cut short'}.") from None
    try:
        return json.loads(content)
    except UnicodeDecodeError:
        raise InputError(f"{file.name}: this is not UTF-8. Save the file as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name}: this is not valid JSON: {error}.") from None


def _items(value: Any, place: str, kind: str) -> list[tuple[str, dict[str, Any]]]:
    """The objects of a list, or of an object by id, each with its place."""
    if not isinstance(value, list | dict) or not value:
        raise InputError(f"{place}: expected a list with at least one {kind}.")
    if len(value) > limits.MAX_BOOKING_ITEMS:
        raise InputError(f"{place}: over the limit of {limits.MAX_BOOKING_ITEMS:,} {kind}s.")
    items = [
        (f"{place}, {kind} {key}", item)
        for key, item in (value.items() if isinstance(value, dict) else enumerate(value))
    ]
    for where, item in items:
        if not isinstance(item, dict):
            raise InputError(f"{where}: expected an object, not {type(item).__name__}.")
    return items


def _values(slots: Any, place: str) -> dict[str, str]:
    """A number stands for its text, and null for a slot that is not there."""
    if not isinstance(slots, dict):
        raise InputError(f"{place}: expected an object of slots and their values.")
    for slot, value in slots.items():
        if not isinstance(value, str | int | float | None):
            raise InputError(f"{place}: {slot} must be text, not {type(value).__name__}.")
    return {str(slot): str(value) for slot, value in slots.items() if value is not None}


def _names(slots: Any, place: str) -> frozenset[str]:
    if not isinstance(slots, list | dict) or not all(isinstance(slot, str) for slot in slots):
        raise InputError(f"{place}: expected a list of slot names.")
    return frozenset(slots)


def _check_among(slots: Collection[str], allowed: Collection[str], place: str) -> None:
    if unknown := sorted(set(slots) - set(allowed)):
        raise InputError(f"{place}: {unknown[0]!r} is not one of {', '.join(sorted(allowed))}.")


def _goal(place: str, item: dict[str, Any]) -> Goal:
    constraints = _values(item.get("inform_slots"), f"{place}, inform_slots")
    wanted = _names(item.get("request_slots", []), f"{place}, request_slots") | {"ticket"}
    _check_among(constraints, AGENT_REQUESTS, f"{place}, inform_slots")
    _check_among(wanted, USER_REQUESTS, f"{place}, request_slots")
    if "moviename" not in constraints:
        raise InputError(f"{place}: inform_slots must have a moviename, with which every user opens.")
    if both := sorted(wanted & constraints.keys()):
        raise InputError(f"{place}: {both[0]} is in both inform_slots and request_slots.")
    return Goal(constraints, tuple(sorted(wanted)))


def _templates(file: File) -> dict[Shape, dict[str, str]]:
    content = _value(file)
    if not isinstance(content, dict) or not isinstance(content.get("dia_acts"), dict):
        raise InputError(f"{file.name}: expected an object with `dia_acts`, which lists the templates of each act.")
    templates: dict[Shape, dict[str, str]] = {}
    for act, listed in content["dia_acts"].items():
        for place, item in _items(listed, f"{file.name}, {act}", "template") if listed else ():
            informed, requested = (
                _names(item.get(key), f"{place}, {key}") for key in ("inform_slots", "request_slots")
            )
            templates.setdefault((act, informed, requested), _values(item.get("nl"), f"{place}, nl"))
    return templates


def _named(files: list[File], stem: str) -> File | None:
    """The one nearest to the top of the source."""
    found = [file for file in files if file.path.stem == stem and file.suffix in (".json", ".p")]
    return min(found, key=lambda file: (len(file.path.parts), file.path), default=None)


def load_booking(source: str | PathLike[str]) -> BookingData:
    """A folder or an archive, or one of the names `demo` and `movie-booking`."""
    name = source.lower() if isinstance(source, str) else None
    if name == "demo":
        return demo_booking()
    if (path := Path(source).expanduser()).exists():
        files = files_in(path)
    elif name == "movie-booking":
        files = MOVIE_BOOKING.download()
    else:
        raise InputError(f"{source}: no such folder. The booking data by name are demo and movie-booking.")
    rows, goals, templates = (_named(files, stem) for stem in (ROWS, GOALS, TEMPLATES))
    if rows is None or goals is None:
        missing = ROWS if rows is None else GOALS
        raise InputError(f"{source}: expected a folder with {missing}.json or {missing}.p in it.")
    return BookingData(
        [_values(row, place) for place, row in _items(_value(rows), rows.name, "row")],
        [_goal(*item) for item in _items(_value(goals), goals.name, "goal")],
        _templates(templates) if templates else {},
    )

"""Testing one file, sheet or split against the formats."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hf_ssn.data_scripts.detection import wrappers
from hf_ssn.data_scripts.io.columns import listed
from hf_ssn.data_scripts.reading.base import Format
from hf_ssn.data_scripts.reading.containers import CONTAINERS, as_table
from hf_ssn.data_scripts.reading.headers import ChatLayout
from hf_ssn.data_scripts.reading.parts import Part, ignore
from hf_ssn.modeling.errors import InputError

MOST_LISTS = 20
"""A file that has more under keys of their own may have yet more that were not seen."""
COLUMNS_ADVICE = (
    "If a row is one message, pass --columns dialogue=NAME,speaker=NAME,text=NAME, with an empty dialogue= if all rows "
    "are one chat. If it is a message and its reply, pass --columns text=NAME,response=NAME, and dialogue=NAME if rows "
    "share one. If it holds a list of turns, pass --columns text=NAME, or text=KEY,speaker=KEY for the turns' own keys."
)


class Match(NamedTuple):
    """`format` is None for a part that is empty, or that has the fault `error`."""

    part: Part
    format: Format | None = None
    error: InputError | None = None


class UnknownFormat(InputError):
    """A file that is sound, and in no known format."""


def _ambiguous(part: Part, formats: Sequence[Format]) -> InputError:
    names = [entry.name for entry in formats]
    return InputError(f"{part.name}: it could be {' or '.join(names)}. Choose one, as in --format {names[0]}.")


def _unknown(part: Part) -> UnknownFormat:
    if part.container == "text":
        if any("__eou__" in line for line in part.top):
            return UnknownFormat(f"{part.name}: DailyDialog's files must keep their names, as dialogues_train.txt.")
        return UnknownFormat(
            f"{part.name}: this is not a chat in any known form. A transcript starts each turn with 'Name:'. For "
            "an utterance on each line, pass --format lines, or --format film-text if they are films' subtitles. "
            f"Data files end in {', '.join(CONTAINERS)}."
        )
    if not part.objects:
        return UnknownFormat(f"{part.first_place}: Expected an object or a list of turns, not {listed(part.head[:1])}.")
    first = part.objects[0]
    inner = [
        f" In {key!r} they are: {listed(value[0])}."
        for key, value in first.items()
        if isinstance(value, list) and value and isinstance(value[0], Mapping)
    ]
    return UnknownFormat(
        f"{part.first_place}: No column is known to hold the dialogues. The columns are: {listed(first)}."
        f"{''.join(inner[:2])} {COLUMNS_ADVICE}"
    )


def _best(part: Part, formats: Sequence[Format], errors: list[InputError]) -> Format | None:
    """A test's own error goes to `errors`, and counts only if no format matches."""
    for general in (False, True):
        found = []
        for entry in (entry for entry in formats if entry.general == general):
            try:
                if entry.matches(part):
                    found.append(entry)
            except InputError as error:
                errors.append(error)
        if len(found) > 1:
            raise _ambiguous(part, found)
        if found:
            return found[0]
    return None


def _outermost(part: Part, formats: Sequence[Format], errors: list[InputError]) -> list[Match]:
    """The outermost records of a JSON file that are in one of these formats."""
    for views in wrappers.levels(part):
        found = [(view, entry) for view in views if (entry := _best(view, formats, errors))]
        if not found:
            continue
        chosen = wrappers.distinct([view for view, _ in found])
        routes = {(view.route, view.inside) for view in chosen}
        if len(kinds := list({entry: 0 for view, entry in found if (view.route, view.inside) in routes})) > 1:
            raise _ambiguous(part, kinds)
        if len(chosen) > MOST_LISTS:
            return []
        for key in wrappers.unread_lists(part, chosen) if not kinds[0].export else ():
            part.skip(f"{part.name}, {key!r}", "a list beside the records")
        return [Match(view, kinds[0]) for view in chosen]
    return []


def _text_match(part: Part, formats: Sequence[Format]) -> Match | None:
    """None for a table, as Excel saves one in a .txt file."""
    is_blank, errors = not any(map(str.strip, part.top)), list[InputError]()
    if entry := _best(part, [entry for entry in formats if entry.holds == "text"], errors):
        return Match(part, entry)
    if errors or is_blank:
        return Match(part, error=errors[0] if errors else None)
    is_table = part.file and ChatLayout.of(part.given, ignore).delimiter(part.file)[1]
    return None if is_table else Match(part, error=_unknown(part))


def _matches(part: Part, formats: Sequence[Format]) -> list[Match]:
    if part.container == "text":
        if match := _text_match(part, formats):
            return [match]
        part = as_table(part)
    if not part.head:
        return [Match(part)]
    formats, errors = [entry for entry in formats if entry.holds == "records"], list[InputError]()
    if part.container == "json":
        # Exports come first, since a messenger's chat is one object that is also a list of turns.
        exports = [entry for entry in formats if entry.export]
        found = (len(part.head) == 1 and _outermost(part, exports, [])) or _outermost(part, formats, errors)
    else:
        found = [Match(part, entry)] if (entry := _best(part, formats, errors)) else []
    return found or [Match(part, error=InputError(f"{part.first_place}: {errors[0]}") if errors else _unknown(part))]


def matches(part: Part, formats: Sequence[Format]) -> list[Match]:
    """A match for the part, or for each of the lists of records in it."""
    try:
        found = _matches(part, formats)
    except InputError as error:
        found = [Match(part, error=error)]
    for match in found:
        match.part.forget()
    return found

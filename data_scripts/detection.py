"""Which format a source has, by its content, and which of its files and lists are the data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from hf_ssn.data_scripts.formats import FORMATS
from hf_ssn.data_scripts.io.columns import listed
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import Route
from hf_ssn.data_scripts.reading.base import Format
from hf_ssn.data_scripts.reading.headers import ChatLayout
from hf_ssn.data_scripts.reading.parts import CONTAINERS, HEAD_RECORDS, Part, Source, as_table, file_parts, ignore
from hf_ssn.data_scripts.splits import splits_by_name
from hf_ssn.modeling.errors import InputError

WRAPPER_DEPTH, WRAPPER_ROUTES = 5, 40
LAYOUT_ROLES = {"text", "response", "speaker", "dialogue"}
UNREAD = "not read, being of another kind or split than the rest"


class Match(NamedTuple):
    """`format` is None for a part that is empty, or that has the fault `error`."""

    part: Part
    format: Format | None = None
    error: InputError | None = None


class Ambiguous(InputError):
    def __init__(self, part: Part, formats: Sequence[Format]) -> None:
        names = [entry.name for entry in formats]
        super().__init__(f"{part.name}: it could be {' or '.join(names)}. Choose one, as in --format {names[0]}.")


def _best(part: Part, formats: Sequence[Format], errors: list[InputError]) -> Format | None:
    """A test's own error goes to `errors`, and counts only if no format matches."""
    part.head if part.container != "text" else part.top  # noqa: B018  A fault in the file itself counts at once.
    for general in (False, True):
        found = []
        for entry in formats:
            try:
                found += [entry] if entry.general == general and entry.matches(part) else []
            except InputError as error:
                errors.append(error)
        if len(found) > 1:
            raise Ambiguous(part, found)
        if found:
            return found[0]
    return None


def _view(part: Part, route: Route, values: Sequence[Any]) -> Part:
    """The values that a route leads to, as a part. A record is what the route's last list holds."""
    split = max((depth + 1 for depth, key in enumerate(route) if key is None), default=0)
    view = replace(part, route=route[:split], inside=tuple(map(str, route[split:])))
    view.head = list(islice(values, HEAD_RECORDS))
    return view


def _inner(view: Part) -> Iterator[Part]:
    """The views one step further in."""
    route, objects = (*view.route, *view.inside), view.objects
    if lists := [value for value in view.head if isinstance(value, list)]:
        yield _view(view, (*route, None), list(islice(chain(*lists), HEAD_RECORDS)))
    members = list(objects[0].values()) if len(objects) == 1 else []
    if len(members) > 1 and len(set(map(type, members))) == 1 and isinstance(members[0], list | dict):
        yield _view(view, (*route, None), members)  # Its keys may be ids.
    for key in dict.fromkeys(key for value in objects for key in value):
        values = [value.get(key) for value in objects]
        if items := list(islice(chain(*(value for value in values if isinstance(value, list))), HEAD_RECORDS)):
            is_alone = len(objects[0]) == 1
            if isinstance(items[0], dict) or (isinstance(items[0], list) and (is_alone or "columns" not in objects[0])):
                yield _view(view, (*route, key, None), items)
        elif inner := [value for value in values if isinstance(value, dict)]:
            yield _view(view, (*route, key), inner)


def _unwrapped(part: Part, formats: Sequence[Format], errors: list[InputError]) -> list[Match]:
    """The outermost records of a JSON file that are in one of these formats."""
    views = [part]
    for depth in range(WRAPPER_DEPTH + 1):
        matches = []
        for view in views:
            if entry := _best(view, formats, [] if depth else errors):
                is_keyed = depth and view.route[-2:] in ((None,), (None, None)) and not view.inside
                if is_keyed and all(_best(_view(view, view.route, [one]), formats, []) for one in view.head[:3]):
                    return [Match(view, entry)]
                matches += [] if is_keyed and len(part.head) == 1 else [Match(view, entry)]
        if len(kinds := list(dict.fromkeys(match.format for match in matches if match.format))) > 1:
            raise Ambiguous(part, kinds)
        if len(matches) > 1:
            return [Match(_named(view, matches), entry) for view, entry, _ in matches]
        if matches:
            return matches
        views = list(islice((inner for view in views for inner in _inner(view)), WRAPPER_ROUTES))
    return []


def _named(view: Part, matches: Sequence[Match]) -> Part:
    """One of a file's several lists, named after the keys that tell it from the others."""
    keys = [
        key for key in (*view.route, *view.inside) if not all(key in (*m.part.route, *m.part.inside) for m in matches)
    ]
    name = "/".join(filter(None, keys))
    return replace(view, name=f"{view.name}, {name!r}", title=f"{view.title}/{name}")


def _unknown(part: Part) -> InputError:
    if part.container == "text":
        if any("__eou__" in line for line in part.top):
            return InputError(f"{part.name}: DailyDialog's files must keep their own names, as dialogues_train.txt.")
        return InputError(
            f"{part.name}: this is not a chat in any known form. A transcript starts each turn with 'Name:'. For films' "
            f"subtitles with one on each line, pass --format film-text. Data files end in {', '.join(CONTAINERS)}."
        )
    if not part.objects:
        return InputError(f"{part.first_place}: Expected an object or a list of turns, not {listed(part.head[:1])}.")
    return InputError(
        f"{part.first_place}: No column is known to hold the dialogues. The columns are: {listed(part.objects[0])}. "
        "If a row is one message, pass --columns dialogue=NAME,speaker=NAME,text=NAME, with an empty dialogue= if all "
        "rows are one chat. If it is a message and its reply, pass --columns text=NAME,response=NAME, and dialogue=NAME "
        "if rows share one. If it holds a list of turns, pass --columns text=NAME."
    )


def _matches(part: Part, formats: Sequence[Format]) -> list[Match]:
    errors: list[InputError] = []
    if part.container == "text":
        if entry := _best(part, [entry for entry in formats if entry.holds == "text"], errors):
            return [Match(part, entry)]
        if not any(map(str.strip, part.top)) and not errors:
            return [Match(part)]
        if errors or not (part.file and ChatLayout.of(part.given, ignore).delimiter(part.file)[1]):
            return [Match(part, error=errors[0] if errors else _unknown(part))]
        part = as_table(part)
    formats = [entry for entry in formats if entry.holds == "records"]
    if not part.head:
        return [Match(part)]
    if part.container != "json":
        entry = _best(part, formats, errors)
        matches = [Match(part, entry)] if entry else []
    else:  # A messenger's chat is one object, which is also a list of turns.
        exports = [entry for entry in formats if entry.export and len(part.head) == 1]
        matches = (exports and _unwrapped(part, exports, [])) or _unwrapped(part, formats, errors)
    if not matches and errors:
        return [Match(part, error=InputError(f"{part.first_place}: {errors[0]}"))]
    return matches or [Match(part, error=_unknown(part))]


def _tested(part: Part, formats: Sequence[Format]) -> list[Match]:
    try:
        matches = _matches(part, formats)
    except InputError as error:
        matches = [Match(part, error=error)]
    for match in matches:
        match.part.forget()
    return matches


def _file_matches(source: Source, file: File, formats: Sequence[Format]) -> list[Match]:
    try:
        parts = file_parts(source, file)
    except InputError as error:
        return [
            Match(
                Part(source, file.name, str(file.path.with_suffix("")), CONTAINERS.get(file.suffix, "text"), file),
                error=error,
            )
        ]
    return [match for part in parts for match in _tested(part, formats)]


def _is_side_file(match: Match, chosen: Format, ending: str) -> bool:
    """Whether a part that is not in the chosen format merely comes with the data, as a README does."""
    own = match.part.file.suffix if match.part.file else ending
    if match.format is None:
        return (
            chosen.export
            or own != ending
            or (own in (".json", ".txt") and str(match.error).endswith(("NAME.", ".md.")))
        )
    if match.format.holds == "text":
        return match.format.general and own != ending
    return chosen.export and not match.format.export and own == ".json"


def _chosen(source: Source, matches: list[Match], forced: Format | None) -> tuple[Format, list[Part]]:
    known = [match for match in matches if match.format]
    if not any(match.format and match.format.export for match in known):
        records = [match for match in matches if match.part.container != "text"]
        if splits := splits_by_name([match.part.title for match in records]):
            matches = [match for match in records if match.part.title in splits]
            known = [match for match in matches if match.format]
            for match in matches:
                match.part.split = splits[match.part.title]
    if not known:
        data = [match for match in matches if match.part.container != "text"]
        if forced and (parts := [m.part for m in matches if (m.part.container == "text") == (forced.holds == "text")]):
            return forced, parts
        if errors := [match.error for match in data or matches if match.error]:
            raise errors[0]
        return FORMATS["rows"], [match.part for match in data or matches]
    lead = max(
        known, key=lambda m: (bool(m.format and m.format.export), m.part.container != "text", _ending(m) not in PROSE)
    )
    assert lead.format is not None
    parts = []
    for match in matches:
        if match.format == lead.format and match.part.container == lead.part.container:
            parts.append(match.part)
        elif match.error and not _is_side_file(match, lead.format, _ending(lead)):
            raise match.error
        elif match.format and not _is_side_file(match, lead.format, _ending(lead)):
            raise InputError(
                f"{source.name}: it holds several formats: {lead.part.name} ({lead.format.name}) and {match.part.name} "
                f"({match.format.name}). Pass one file, or a folder of one format."
            )
    return lead.format, parts


PROSE = (".txt", ".md", ".log")


def _ending(match: Match) -> str:
    return match.part.file.suffix if match.part.file else ""


def detect(source: Source, parts: Sequence[Part], name: str | None) -> Format:
    """Choose the format of the source's files, or of these parts in memory, and set `source.parts`."""
    if name is not None and name not in FORMATS:
        raise InputError(f"There is no format {name!r}. The formats are: {', '.join(FORMATS)}.")
    forced = FORMATS[name] if name else None
    formats = [forced] if forced else list(FORMATS.values())
    if not forced and LAYOUT_ROLES & source.given.keys():
        formats = [entry for entry in formats if not (entry.export and entry.holds == "records")]
    for entry in formats:
        if entry.own_files and (own := entry.own_files(source.files)):
            for file in source.files:
                if file not in own and CONTAINERS.get(file.suffix, "text") != "text":
                    source.on_skip(file.name, UNREAD)
            source.parts = [Part(source, source.name, "", "files")]
            return entry
    if forced and forced.holds == "files":
        raise InputError(f"{source.name}: it has none of the files of {forced.name}, under their own names.")

    files = [file for file in source.files if file.suffix in CONTAINERS or len(source.files) == 1]
    matches = [match for part in parts for match in _tested(part, formats)]
    matches += [match for file in files for match in _file_matches(source, file, formats)]
    if not matches:
        raise InputError(
            f"{source.name}: expected files that end in {', '.join(CONTAINERS)}, or a .zip or .gz of them."
        )
    entry, source.parts = _chosen(source, matches, forced)
    read = {id(part) for part in source.parts}
    unread = [file.name for file in source.files if file not in files] if len(files) < len(source.files) else []
    for place in (*unread, *(match.part.name for match in matches if id(match.part) not in read)):
        source.on_skip(place, UNREAD)
    _arrange(source.parts, entry)
    return entry


def _arrange(parts: Sequence[Part], entry: Format) -> None:
    folders = {part.name: str(part.file.path.parent) for part in parts if part.file and entry.holds == "text"}
    splits = splits_by_name(list(folders.values()))
    for number, part in enumerate(parts):
        part.number, part.prefix = number, f"{part.title}-" if len(parts) > 1 else ""
        part.split = part.split or splits.get(folders.get(part.name, ""))
        part.clock = parts[0].clock if entry.spans_parts else part.clock

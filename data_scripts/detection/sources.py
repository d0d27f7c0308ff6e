"""The one format of a whole source, and which of its parts are data and which are side files."""

from collections.abc import Sequence

from hf_ssn.data_scripts.detection.matching import Match, UnknownFormat, matches
from hf_ssn.data_scripts.formats import FORMATS
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.reading.base import Format
from hf_ssn.data_scripts.reading.containers import CONTAINERS, file_parts
from hf_ssn.data_scripts.reading.parts import Part, Source
from hf_ssn.data_scripts.splits import splits_by_name
from hf_ssn.modeling.errors import InputError

LAYOUT_ROLES = {"text", "response", "speaker", "dialogue"}
NOTES = (".md", ".log")
PROSE = (".txt", *NOTES)
UNREAD = "not read, being of another kind or split than the rest"


def _ending(match: Match) -> str:
    return match.part.file.suffix if match.part.file else ""


def _file_matches(source: Source, file: File, formats: Sequence[Format]) -> list[Match]:
    try:
        return [match for part in file_parts(source, file) for match in matches(part, formats)]
    except InputError as error:  # It counts only if the file turns out to be data.
        container = CONTAINERS.get(file.suffix, "text")
        return [Match(Part(source, file.name, str(file.path.with_suffix("")), container, file), error=error)]


def _is_export(match: Match) -> bool:
    return match.format is not None and match.format.export and _ending(match) not in NOTES


def _is_side_file(match: Match, lead: Match) -> bool:
    """Whether a part that is not in the source's format merely comes with the data, as a README does."""
    is_other_prose = _ending(match) in PROSE and _ending(match) != _ending(lead)
    if match.format:
        is_attached = match.format.general and lead.part.source.name.lower().endswith(".zip")
        comes_with_export = _is_export(lead) and (is_attached or _ending(match) == ".json")
        return not _is_export(match) and (is_other_prose or comes_with_export)
    if isinstance(match.error, UnknownFormat):
        return _is_export(lead) or _ending(match) in (".json", *PROSE)
    return match.error is None or is_other_prose or (_is_export(lead) and _ending(match) != _ending(lead))


def _in_splits(found: list[Match], only_splits: bool) -> list[Match]:
    """Give files or sheets the splits that they are named after. With `only_splits`, the others are then left out."""
    records = [match for match in found if match.part.container != "text"]
    if any(map(_is_export, found)) or not (splits := splits_by_name([match.part.title for match in records])):
        return found
    for match in records:
        match.part.split = splits.get(match.part.title)
    return [match for match in records if match.part.split] if only_splits else found


def _without_a_match(found: Sequence[Match], forced: Format | None) -> tuple[Format, list[Part]]:
    texts = [match for match in found if match.part.container == "text"]
    records = [match for match in found if match.part.container != "text"]
    if forced and (chosen := texts if forced.holds == "text" else records):
        unsound = (match.error for match in chosen if match.error and not isinstance(match.error, UnknownFormat))
        if error := next(unsound, None):
            raise error
        return forced, [match.part for match in chosen]
    if forced:
        raise InputError(f"{found[0].part.name}: this is not {forced.name}, which is a format of {forced.holds}.")
    if error := next((match.error for match in records or texts if match.error), None):
        raise error
    return FORMATS["rows"], [match.part for match in records or texts]  # All are empty, as the builder will say.


def _chosen(source: Source, found: list[Match], forced: Format | None) -> tuple[Format, list[Part]]:
    known = [match for match in found if match.format]
    lead = max(known, key=lambda match: (_is_export(match), _ending(match) not in PROSE), default=None)
    if lead is None or lead.format is None:
        return _without_a_match(found, forced)
    parts = []
    for match in found:
        is_like = match.format == lead.format and match.part.container == lead.part.container
        if (is_like and (_ending(match) not in NOTES or _ending(match) == _ending(lead))) or (
            forced and isinstance(match.error, UnknownFormat) and _ending(match) == _ending(lead) != ".json"
        ):
            parts.append(match.part)
        elif not _is_side_file(match, lead):
            raise match.error or InputError(
                f"{source.name}: it holds several formats, as in {lead.part.name} and {match.part.name}. Pass one "
                f"file, or a folder of one format, or read one format alone, as with --format {lead.format.name}."
            )
    return lead.format, parts


def _arrange(parts: Sequence[Part], entry: Format) -> None:
    folders = {part.name: str(part.file.path.parent) for part in parts if part.file and entry.holds == "text"}
    splits = splits_by_name(list(folders.values()))
    for number, part in enumerate(parts):
        part.number, part.prefix = number, f"{part.title}-" if len(parts) > 1 else ""
        part.split = part.split or splits.get(folders.get(part.name, ""))
        part.clock = parts[0].clock if entry.spans_parts else part.clock


def _candidates(source: Source, name: str | None) -> list[Format]:
    if name is None:  # A user who names the layout's columns has a file that is not the usual export.
        is_named = bool(LAYOUT_ROLES & source.given.keys())
        return [entry for entry in FORMATS.values() if not (is_named and entry.export and entry.holds == "records")]
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}. The formats are: {', '.join(FORMATS)}.")
    return [FORMATS[name]]


def detect(source: Source, parts: Sequence[Part], name: str | None) -> Format:
    """Choose the format of the source's files, or of these parts in memory, and set `source.parts`.

    `name` is the user's choice. Even then, files that pass its test are preferred to the others.
    """
    formats = _candidates(source, name)
    for entry in formats:
        if entry.own_files and (own := set(entry.own_files(source.files))):
            for file in source.files:
                if file not in own and file.suffix in CONTAINERS and file.suffix not in PROSE:
                    source.on_skip(file.name, UNREAD)
            source.parts = [Part(source, source.name, "", "files")]
            return entry
    if name and formats[0].holds == "files":
        raise InputError(f"{source.name}: it has none of the files of {name}, under their own names.")

    found = [match for part in parts for match in matches(part, formats)]
    for file in source.files:
        if file.suffix in CONTAINERS or len(source.files) == 1:
            found += _file_matches(source, file, formats)
        else:
            source.on_skip(file.name, UNREAD)
    if not found:
        raise InputError(f"{source.name}: expected files that end in {', '.join(CONTAINERS)}, or archives of them.")
    entry, source.parts = _chosen(source, _in_splits(found, source.only_splits), formats[0] if name else None)
    read = set(map(id, source.parts))
    for match in found:
        if id(match.part) not in read:
            source.on_skip(match.part.name, UNREAD)
    _arrange(source.parts, entry)
    return entry

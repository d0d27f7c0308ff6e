"""Writing a source's dialogues, or some of them: their records whole, in its own form, and nothing else of it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from hf_ssn.data_scripts import record_writers as writers
from hf_ssn.data_scripts.assembly.spool import temporary_database
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.chosen import Chosen
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.data_scripts.reading.containers import CONTAINERS
from hf_ssn.data_scripts.record_writers import Writer
from hf_ssn.data_scripts.schema import Dialogue
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import is_blank, kind_of_role

AS_MESSAGES = ".jsonl"


def _record_writers(builder: DialogueBuilder) -> dict[str, Writer]:
    """By the output's ending."""
    parts = builder.source.parts
    container, files = parts[0].container, list(dict.fromkeys(part.file for part in parts if part.file))
    own, found = writers.OWN.get(container), dict[str, Writer]()
    endings = [files[0].suffix] if files and files[0].suffix else [e for e in CONTAINERS if CONTAINERS[e] == container]
    if not builder.format.has_records:  # A messenger's chats stay apart only in their own files.
        if own and builder.format.export:
            found = {".zip": writers.write_archive} if len(files) > 1 else dict.fromkeys(endings, own)
        return {ending: writer for ending, writer in found.items() if ending != AS_MESSAGES}
    if len(files) != 1 and container != "xlsx":  # Other formats would show what a workbook hides.
        found |= {".jsonl": writers.write_lines, ".parquet": writers.write_any_as_parquet}
    if own and len(files) > 1:
        found[".zip"] = writers.write_archive
    if own and writers.join_in_their_own_form(parts):
        found |= {ending: own for ending in endings if files[0].suffix or ending != ".jsonl"}
    if container == "json" and len(files) > 1:
        found |= {".json": writers.write_json, ".jsonl": writers.write_lines, ".ndjson": writers.write_lines}
    if container == "json" and len(parts) == 1:
        found.setdefault(".jsonl", writers.write_lines)
    return found


def _writer(builder: DialogueBuilder, path: Path) -> Writer | None:
    """None for OpenAI messages."""
    found, ending = _record_writers(builder), path.suffix.lower()
    if ending in found or (ending == AS_MESSAGES and not builder.format.has_records):
        return found.get(ending)
    if builder.format.has_records:
        raise InputError(f"{path}: the records are written whole, so the name must end in {' or '.join(found)}.")
    others = "".join(f", or in {ending} for the source's own form" for ending in found)
    raise InputError(f"{path}: the name must end in {AS_MESSAGES} for the dialogues as OpenAI messages{others}.")


def _check_ids_differ(builder: DialogueBuilder, path: Path) -> None:
    """In one file, the rows of two dialogues that have the same id would be one dialogue."""
    with temporary_database() as database:
        database.execute("CREATE TABLE threads (name, part)")
        traces = (dialogue["trace"] for dialogue in builder.read())
        rows = ((trace.thread, trace.records[0][0]) for trace in traces if trace.thread)
        database.executemany("INSERT INTO threads VALUES (?, ?)", rows)
        for (name,) in database.execute("SELECT name FROM threads GROUP BY name HAVING MIN(part) < MAX(part)"):
            raise InputError(
                f"{path}: two of the source's tables have a dialogue {name!r}, which one file would merge. Name a .zip "
                "output, which keeps the files apart."
            )


def check_subset_output(builder: DialogueBuilder, path: Path) -> None:
    """Refuse, before any work is done, an output that the kept dialogues could not be written to."""
    keeps_apart = _writer(builder, path) in (None, writers.write_archive, writers.write_workbook)
    if not keeps_apart and len({part.file or part.name for part in builder.source.parts}) > 1:
        _check_ids_differ(builder, path)


def output_ending(builder: DialogueBuilder) -> str:
    """That of an output which is in the source's own form, or for a source with no records, messages."""
    found, files = _record_writers(builder), [part.file for part in builder.source.parts if part.file]
    own = (end for end in (".zip", *(file.suffix for file in files[:1]), *found) if end in found)
    return next(own) if builder.format.has_records else AS_MESSAGES


def _as_messages(dialogue: Dialogue) -> dict[str, Any]:
    """A speaker who is no role is the `name` of one. Whoever speaks first is the user."""
    speakers, messages = dialogue["speakers"], []
    has_user = any(kind_of_role(speaker) == "user" for speaker in speakers)
    for speaker, text, act in zip(speakers, dialogue["utterances"], dialogue["acts"], strict=True):
        kind = kind_of_role(speaker) or ("user" if speaker == speakers[0] and not has_user else "bot")
        role = "user" if kind == "user" and not is_blank(text) else "assistant"  # Only a bot's blank is a turn.
        extras = {"name": speaker if speaker != role else None, "act": act}
        messages.append({"role": role, "content": text} | {key: value for key, value in extras.items() if value})
    about = {key: value for key in ("system", "meta", "group", "references", "split") if (value := dialogue.get(key))}
    return {"id": dialogue["id"], "messages": messages, **about}


def beside_dialogues(builder: DialogueBuilder, values: Iterable[Any]) -> Iterator[tuple[Any, Dialogue]]:
    """Read the source again, with a value for each of its dialogues."""
    builder.check_unchanged()
    for value, dialogue in zip_longest(values, builder.read()):
        if value is None or dialogue is None:
            raise InputError(f"{builder.source.name} changed while it was scored. Score a copy of it.")
        yield value, dialogue


def writes_messages(builder: DialogueBuilder, path: Path) -> bool:
    """Whether the output holds OpenAI messages, as that of a source with no records does."""
    return _writer(builder, path) is None


def write_messages(
    builder: DialogueBuilder, dialogues: Iterable[tuple[Dialogue, dict[str, Any]]], path: Path, overwrite: bool
) -> None:
    """Each with further keys."""
    with whole_or_nothing(path, overwrite) as partial, partial.open("w", encoding="utf-8", newline="\n") as output:
        for dialogue, more in dialogues:
            print(json.dumps(_as_messages(dialogue) | more, ensure_ascii=False), file=output)
        builder.check_unchanged()


def write_records(builder: DialogueBuilder, chosen: Sequence[Chosen], path: Path, overwrite: bool) -> None:
    write = _writer(builder, path)
    assert write
    with whole_or_nothing(path, overwrite) as partial, partial.open("wb") as output:
        write(chosen, output)
        builder.check_unchanged()


def write_subset(builder: DialogueBuilder, kept: Iterable[bool], path: Path, overwrite: bool = False) -> None:
    """`kept` has an entry for each dialogue."""
    dialogues = (dialogue for keep, dialogue in beside_dialogues(builder, kept) if keep)
    if writes_messages(builder, path):
        write_messages(builder, ((dialogue, {}) for dialogue in dialogues), path, overwrite)
        return
    chosen = [Chosen(part) for part in builder.source.parts]
    for dialogue in dialogues:
        for part, number in dialogue["trace"].records:
            chosen[part].keep(number)
    write_records(builder, chosen, path, overwrite)

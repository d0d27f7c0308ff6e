"""Writing some of a source's dialogues: their records whole, in the source's own form, and nothing else of it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from hf_ssn.data_scripts import record_writers as writers
from hf_ssn.data_scripts.assembly.spool import temporary_database
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.data_scripts.record_writers import Chosen, Writer
from hf_ssn.data_scripts.schema import Dialogue
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import is_blank, kind_of_role

AS_MESSAGES = ".jsonl"


def _record_writers(builder: DialogueBuilder) -> dict[str, Writer]:
    """By the output's ending."""
    parts = builder.source.parts
    container, files = parts[0].container, list(dict.fromkeys(part.file for part in parts if part.file))
    own, found = writers.OWN.get(container), dict[str, Writer]()
    if not builder.format.has_records:  # A messenger's chats stay apart only in their own files.
        if own and builder.format.export:
            found = {".zip": writers.write_archive} if len(files) > 1 else {files[0].suffix: own}
        return {ending: writer for ending, writer in found.items() if ending != AS_MESSAGES}
    if len(files) != 1 and container != "xlsx":  # Other formats would show what a workbook hides.
        found |= {".jsonl": writers.write_lines, ".parquet": writers.write_any_as_parquet}
    if own and len(files) > 1:
        found[".zip"] = writers.write_archive
    if own and writers.join_in_their_own_form(parts):
        found[files[0].suffix] = own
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
        raise InputError(f"{path}: the kept records are written whole, so the name must end in {' or '.join(found)}.")
    others = "".join(f", or in {ending} for the source's own form" for ending in found)
    raise InputError(f"{path}: the name must end in {AS_MESSAGES} for the kept dialogues as OpenAI messages{others}.")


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


def _as_messages(dialogue: Dialogue) -> str:
    """A speaker who is no role is the `name` of one. Whoever speaks first is the user."""
    speakers, messages = dialogue["speakers"], []
    has_user = any(kind_of_role(speaker) == "user" for speaker in speakers)
    for speaker, text, act in zip(speakers, dialogue["utterances"], dialogue["acts"], strict=True):
        kind = kind_of_role(speaker) or ("user" if speaker == speakers[0] and not has_user else "bot")
        role = "user" if kind == "user" and not is_blank(text) else "assistant"  # Only a bot's blank is a turn.
        extras = {"name": speaker if speaker != role else None, "act": act}
        messages.append({"role": role, "content": text} | {key: value for key, value in extras.items() if value})
    about = {key: value for key in ("meta", "group", "references", "split") if (value := dialogue.get(key))}
    return json.dumps({"id": dialogue["id"], "messages": messages, **about}, ensure_ascii=False)


def _with_verdicts(builder: DialogueBuilder, kept: Iterable[bool]) -> Iterator[tuple[bool, Dialogue]]:
    for keep, dialogue in zip_longest(kept, builder.read()):
        if keep is None or dialogue is None:
            raise InputError(f"{builder.source.name} changed while it was scored. Filter a copy of it.")
        yield keep, dialogue


def write_subset(builder: DialogueBuilder, kept: Sequence[bool], path: Path) -> None:
    """`kept` has an entry for each dialogue. A source that has no records is written as OpenAI messages."""
    write = _writer(builder, path)
    with whole_or_nothing(path) as partial, partial.open("wb") as output:
        if write is None:
            lines = (_as_messages(dialogue) for keep, dialogue in _with_verdicts(builder, kept) if keep)
            output.writelines(f"{line}\n".encode() for line in lines)
            return
        chosen = [Chosen(part) for part in builder.source.parts]
        for keep, dialogue in _with_verdicts(builder, kept):
            for part, number in dialogue["trace"].records if keep else ():
                chosen[part].keep(number)
        write(chosen, output)

"""Writing some of a source's dialogues, with each record whole, and nothing else of the source."""

import datetime
import decimal
import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from itertools import count, islice, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.export import check_export_name, export
from hf_ssn.data_scripts.formats.json_files import JsonBuilder
from hf_ssn.data_scripts.formats.records import Part, RecordBuilder
from hf_ssn.data_scripts.formats.spreadsheets import CsvBuilder, WorkbookBuilder
from hf_ssn.data_scripts.formats.tables import ParquetBuilder
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import is_array, json_texts
from hf_ssn.data_scripts.io.sheets import sheet_rows, worksheets
from hf_ssn.data_scripts.io.workbooks import SourceWorkbook, workbook_bytes
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.data_scripts.schema import trace_of
from hf_ssn.modeling.errors import InputError


class Chosen(NamedTuple):
    """A file or a sheet that was scored, and the numbers of its records that are kept."""

    part: Part
    numbers: Container[int]

    def records(self) -> Iterator[tuple[str, Any]]:
        return (record for number, record in enumerate(self.part.records) if number in self.numbers)


Writer = Callable[[Any, Sequence[Chosen], IO[bytes]], None]


def _json_texts(chosen: Sequence[Chosen]) -> Iterator[str]:
    for part, numbers in chosen:
        yield from (text for number, text in enumerate(json_texts(_file(part))) if number in numbers)


def _write_json(builder: JsonBuilder, chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    if len(chosen) == 1 and not is_array(_file(chosen[0].part)):
        output.writelines(f"{text}\n".encode() for text in _json_texts(chosen))
        return
    output.write(b"[")
    output.writelines(f"{',' if n else ''}\n{text}".encode() for n, text in enumerate(_json_texts(chosen)))
    output.write(b"\n]\n")


def _write_csv(builder: CsvBuilder, chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    """The lines as they are. Those above the first record, with the header, come from the first file alone."""
    line = "\n"
    for index, (part, numbers) in enumerate(chosen):
        file, keep = _file(part), not index
        verdicts = {place: number in numbers for number, (place, _) in enumerate(part.records)}
        output.write(b"" if line.endswith(("\n", "\r")) else b"\n")
        with file.open() as stream:
            for number, text in enumerate(io.TextIOWrapper(stream, encoding="utf-8", newline=""), start=1):
                if keep := verdicts.get(file.line(number), keep):
                    output.write((line := text).encode())


def _write_workbook(builder: WorkbookBuilder, chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    book, sources = openpyxl.Workbook(), {file: SourceWorkbook(file) for file in {_file(c.part) for c in chosen}}
    book.remove(book.worksheets[0])
    for own in chosen:
        file, title = _file(own.part), own.part.sheet
        [sheet] = [sheet for sheet in worksheets(file) if sheet.title == title]
        places = {builder.layout.header_place(sheet_rows(file, sheet)), *(place for place, _ in own.records())}
        rows = [row for row, (place, _) in enumerate(sheet_rows(file, sheet), start=1) if place in places]
        sources[file].copy_rows(title, rows, book)
    output.write(workbook_bytes(book))


def _write_parquet(builder: ParquetBuilder, chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    with pq.ParquetWriter(output, _parquet_schema(chosen[0].part)) as writer:
        for part, numbers in chosen:
            with _file(part).open() as stream:
                row = count()
                for batch in pq.ParquetFile(stream).iter_batches():
                    writer.write_batch(batch.filter([next(row) in numbers for _ in range(len(batch))]))


def _parquet_schema(part: Part) -> pa.Schema:
    with _file(part).open() as stream:
        return pq.read_schema(stream)


def _as_text(value: Any) -> str:
    if not isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        raise InputError(f"JSON cannot hold the records' {type(value).__name__} values. Name a .parquet output.")
    return str(value)


def _write_any_as_lines(builder: RecordBuilder, chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    if isinstance(builder, JsonBuilder):  # A line break in JSON is only ever a space between tokens.
        lines = (text.replace("\n", " ") for text in _json_texts(chosen))
    else:
        lines = (json.dumps(r, ensure_ascii=False, default=_as_text) for own in chosen for _, r in own.records())
    output.writelines(f"{line}\n".encode() for line in lines)


def _write_any_as_parquet(builder: RecordBuilder, chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    records = [r if isinstance(r, Mapping) else {"messages": r} for own in chosen for _, r in own.records()]
    try:
        pq.write_table(pa.Table.from_struct_array(pa.array(records)) if records else pa.table({}), output)
    except pa.ArrowException as error:
        raise InputError(f"The records do not fit one Parquet table ({error}). Name a .jsonl output.") from None


OWN_WRITERS: dict[type, Writer] = {
    JsonBuilder: _write_json,
    CsvBuilder: _write_csv,
    WorkbookBuilder: _write_workbook,
    ParquetBuilder: _write_parquet,
}


def _write_archive(builder: RecordBuilder, chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in dict.fromkeys(_file(own.part) for own in chosen):
            with archive.open(str(file.path), "w", force_zip64=True) as member:
                OWN_WRITERS[type(builder)](builder, [own for own in chosen if own.part.file == file], member)


def _file(part: Part) -> File:
    assert part.file is not None
    return part.file


def _joins_in_its_own_format(builder: RecordBuilder) -> bool:
    """Whether the files have the same columns."""
    parts = builder.parts()
    if isinstance(builder, CsvBuilder):
        firsts = ((part, record) for part in parts for _, record in islice(part.records, 1))
        return len({(builder.layout.delimiter(_file(part)), *record) for part, record in firsts}) < 2
    return not isinstance(builder, ParquetBuilder) or len(set(map(_parquet_schema, parts))) < 2


def _check_ids_differ(builder: RecordBuilder, path: Path) -> None:
    """In one file, the rows of two dialogues that have the same id would be one dialogue."""
    part_of: dict[str, int] = {}
    for dialogue in builder.read():
        trace = trace_of(dialogue)
        if trace.places and part_of.setdefault(dialogue["id"], trace.part) != trace.part:
            raise InputError(
                f"{path}: two of the source's tables have a dialogue {dialogue['id']!r}, which one file would merge. "
                "Name a .zip output, which keeps the files apart."
            )


def _writer(builder: RecordBuilder, path: Path) -> Writer:
    suffix, own = path.suffix.lower(), OWN_WRITERS.get(type(builder))
    writers: dict[str, Writer] = {}
    if len(builder.files) != 1 and not isinstance(builder, WorkbookBuilder):  # Other formats would show what it hides.
        writers |= {".jsonl": _write_any_as_lines, ".parquet": _write_any_as_parquet}
    if own and len(builder.files) > 1:
        writers[".zip"] = _write_archive
    if own and _joins_in_its_own_format(builder):
        writers[builder.files[0].suffix] = own
    if isinstance(builder, JsonBuilder) and len(builder.files) > 1:
        writers |= {".json": _write_json, ".jsonl": _write_any_as_lines, ".ndjson": _write_any_as_lines}
    if suffix not in writers:
        raise InputError(f"{path}: the kept records are written whole, so the name must end in {' or '.join(writers)}.")
    return writers[suffix]


def check_subset_output(builder: DialogueBuilder, path: Path) -> None:
    if not isinstance(builder, RecordBuilder):
        check_export_name(path)
    elif _writer(builder, path) not in (_write_archive, _write_workbook) and len(builder.parts()) > 1:
        _check_ids_differ(builder, path)


def write_subset(builder: DialogueBuilder, kept: Sequence[bool], path: Path) -> None:
    """`kept` has an entry for each dialogue. A source that has no records, as subtitles, is written in the schema."""
    if not isinstance(builder, RecordBuilder):
        export(builder.build().select([row for row, keep in enumerate(kept) if keep]), path)
        return
    numbers: dict[int, set[int]] = defaultdict(set)
    for keep, dialogue in zip_longest(kept, builder.read()):
        if keep is None or dialogue is None:
            raise InputError(f"{builder.source} changed while it was scored. Filter a copy of it.")
        trace = trace_of(dialogue)
        numbers[trace.part].update(trace.records if keep else ())
    chosen = [Chosen(part, numbers[number]) for number, part in enumerate(builder.parts()) if number in numbers]
    with whole_or_nothing(path) as partial, partial.open("wb") as output:
        _writer(builder, path)(builder, chosen, output)

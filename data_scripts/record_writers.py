"""Copying the kept records of JSON, CSV, xlsx and Parquet files, a few at a time."""

import datetime
import decimal
import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import IO, Any

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from hf_ssn.data_scripts.io.arrow import BATCH_ROWS, parquet_batches, parquet_schema
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import Value, is_array, json_records, write_values
from hf_ssn.data_scripts.io.sheets import sheet_rows, worksheets
from hf_ssn.data_scripts.io.workbooks import SourceWorkbook, workbook_bytes
from hf_ssn.data_scripts.reading.headers import ChatLayout
from hf_ssn.data_scripts.reading.parts import Part, Record, ignore
from hf_ssn.modeling.errors import InputError

GROUP_ROWS = 20_000


class Chosen:
    """A part that was scored, and which of its records are kept."""

    def __init__(self, part: Part) -> None:
        self.part, self.flags = part, bytearray()

    @property
    def file(self) -> File:
        assert self.part.file is not None
        return self.part.file

    def keep(self, number: int) -> None:
        if number >= len(self.flags):
            self.flags += bytes(number + 1 - len(self.flags))
        self.flags[number] = True

    def __contains__(self, number: int) -> bool:
        return number < len(self.flags) and bool(self.flags[number])

    def records(self) -> Iterator[Record]:
        return (record for record in self.part.records(quiet=True) if record.address[1] in self)

    def json(self) -> Iterator[Value]:
        return (value for number, value in enumerate(json_records(self.file, self.part.route)) if number in self)


Writer = Callable[[Sequence[Chosen], IO[bytes]], None]


def write_json(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    """One file's records stay under their wrapper, without its other keys. Those of several files make one array."""
    values = (value for own in chosen for value in own.json())
    if len({own.file for own in chosen}) > 1:
        write_values((((0, number), value.text) for number, value in enumerate(values)), output, "[]\n")
    else:
        empty = "[]\n" if chosen[0].part.route or is_array(chosen[0].file) else ""
        write_values(((value.keys, value.text) for value in values), output, empty)


def write_csv(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    """The lines as they are. Those above the first record, with the header, come from the first file alone."""
    encodings = {own.file.encoding for own in chosen}
    text = io.TextIOWrapper(output, encodings.pop() if len(encodings) == 1 else "utf-8", newline="")
    line = "\n"
    for index, own in enumerate(chosen):
        verdicts = ((record.place, record.address[1] in own) for record in own.part.records(quiet=True))
        keep, (place, verdict) = not index, next(verdicts, ("", False))
        text.write("" if line.endswith(("\n", "\r")) else "\n")
        with own.file.open() as stream:
            for number, content in enumerate(io.TextIOWrapper(stream, own.file.encoding, newline=""), start=1):
                if own.file.line(number) == place:
                    keep, (place, verdict) = verdict, next(verdicts, ("", False))
                if keep:
                    text.write(line := content)
    text.detach()


def write_workbook(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    book, sources = openpyxl.Workbook(), {file: SourceWorkbook(file) for file in {own.file for own in chosen}}
    book.remove(book.worksheets[0])
    for own in chosen:
        [sheet] = [sheet for sheet in worksheets(own.file) if sheet.title == own.part.sheet]
        places = {own.part.first_place, *(record.place for record in own.records())}
        rows = [row for row, (place, _) in enumerate(sheet_rows(own.file, sheet), start=1) if place in places]
        sources[own.file].copy_rows(sheet.title, rows, book)
    output.write(workbook_bytes(book))


def _write_groups(batches: Iterator[pa.RecordBatch], schema: pa.Schema, output: IO[bytes]) -> None:
    with pq.ParquetWriter(output, schema) as writer:
        while group := list(islice(batches, GROUP_ROWS // BATCH_ROWS)):
            writer.write_table(pa.Table.from_batches(group, schema))


def _kept_batches(own: Chosen) -> Iterator[pa.RecordBatch]:
    row = count()
    return (batch.filter([next(row) in own for _ in range(len(batch))]) for batch in parquet_batches(own.file))


def write_parquet(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    _write_groups((batch for own in chosen for batch in _kept_batches(own)), parquet_schema(chosen[0].file), output)


OWN: dict[str, Writer] = {"json": write_json, "csv": write_csv, "xlsx": write_workbook, "parquet": write_parquet}


def write_archive(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    by_file: dict[File, list[Chosen]] = {}
    for own in chosen:
        by_file.setdefault(own.file, []).append(own)
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, owns in by_file.items():
            if any(own.flags for own in owns):  # Even a file's name may say whose chat it was.
                with archive.open(str(file.path), "w", force_zip64=True) as member:
                    OWN[owns[0].part.container](owns, member)


def _as_text(value: Any) -> str:
    if not isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        raise InputError(f"JSON cannot hold the records' {type(value).__name__} values. Name a .parquet output.")
    return str(value)


def _values(own: Chosen) -> Iterator[Any]:
    return (record.value for record in (own.json() if own.part.container == "json" else own.records()))


def write_lines(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    for own in chosen:
        if own.part.container == "json":  # A line break in JSON is only ever a space between tokens.
            lines = (value.text.replace("\n", " ") for value in own.json())
        else:
            lines = (json.dumps(value, ensure_ascii=False, default=_as_text) for value in _values(own))
        output.writelines(f"{line}\n".encode() for line in lines)


def write_any_as_parquet(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    def batches() -> Iterator[list[Any]]:
        rows = (
            value if isinstance(value, Mapping) else {"messages": value} for own in chosen for value in _values(own)
        )
        return iter(lambda: list(islice(rows, BATCH_ROWS)), [])

    try:
        schema = pa.schema([])
        for rows in batches():
            schema = pa.unify_schemas([schema, pa.schema(pa.array(rows).type)], promote_options="permissive")
        _write_groups((pa.RecordBatch.from_pylist(rows, schema) for rows in batches()), schema, output)
    except pa.ArrowException as error:
        raise InputError(f"The records do not fit one Parquet table ({error}). Name a .jsonl output.") from None


def join_in_their_own_form(parts: Sequence[Part]) -> bool:
    """Whether tables have the same columns."""
    files = [(part, part.file) for part in parts if part.file]
    if parts[0].container == "csv":
        firsts = ((part, file, record.value) for part, file in files for record in islice(part.records(quiet=True), 1))
        return len({(ChatLayout.of(part.given, ignore).delimiter(file)[0], *row) for part, file, row in firsts}) < 2
    return parts[0].container != "parquet" or len({parquet_schema(file) for _, file in files}) < 2

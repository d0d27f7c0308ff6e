"""Copying the kept records of JSON, CSV, xlsx and Parquet files, a few at a time, with any columns that are added."""

import csv
import datetime
import decimal
import io
import json
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, count, islice, pairwise
from typing import IO, Any

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from hf_ssn.data_scripts.chosen import Chosen
from hf_ssn.data_scripts.io.arrow import BATCH_ROWS, parquet_batches, parquet_schema
from hf_ssn.data_scripts.io.csv_rows import csv_rows
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import is_array, write_values
from hf_ssn.data_scripts.io.sheets import sheet_rows, worksheets
from hf_ssn.data_scripts.io.workbooks import SourceWorkbook, workbook_bytes
from hf_ssn.data_scripts.reading.headers import ChatLayout
from hf_ssn.data_scripts.reading.parts import Part, ignore
from hf_ssn.modeling.errors import InputError

GROUP_ROWS = 20_000

Writer = Callable[[Sequence[Chosen], IO[bytes]], None]


def write_json(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    """One file's records stay under their wrapper, without its other keys. Those of several files make one array."""
    values = (value for own in chosen for value in own.json())
    if len({own.file for own in chosen}) > 1:
        write_values((((0, number), value.text) for number, value in enumerate(values)), output, "[]\n")
    else:
        empty = "[]\n" if chosen[0].part.route or is_array(chosen[0].file) else ""
        write_values(((value.keys, value.text) for value in values), output, empty)


def _written_rows(file: File, delimiter: str) -> Iterator[tuple[str, list[str], str]]:
    """Each row's place, its cells, and its text as it was written."""
    with file.open() as stream:
        lines, first = io.TextIOWrapper(stream, file.encoding, newline=""), 1
        for (place, cells), (following, _) in pairwise(chain(csv_rows(file, delimiter), [("", [])])):
            end = int(following.rpartition(" ")[2]) if following else sys.maxsize
            yield place, cells, "".join(islice(lines, end - first))
            first = end


def _widened(row: str, delimiter: str, missing: int, cells: list[Any]) -> str:
    """The row with these cells after the header's last. It is `missing` cells short of that, or has blank ones more."""
    content, more = row.rstrip("\r\n"), io.StringIO()
    csv.writer(more, delimiter=delimiter, lineterminator="").writerow(cells)
    own = content.rsplit(delimiter, -missing)[0] if missing < 0 else content + delimiter * missing
    return f"{own}{delimiter}{more.getvalue()}{row[len(content) :]}"


def write_csv(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    """The lines as they are. Those above the first record, with the header, come from the first file alone."""
    encodings = {own.file.encoding for own in chosen}
    text = io.TextIOWrapper(output, encodings.pop() if len(encodings) == 1 else "utf-8", newline="")
    line = "\n"
    for index, own in enumerate(chosen):
        records, delimiter = own.part.records(quiet=True), ChatLayout.of(own.part.given, ignore).delimiter(own.file)[0]
        keep, record, header = not index, next(records, None), list[str]()
        header_place = own.part.first_place if record else ""
        text.write("" if line.endswith(("\n", "\r")) else "\n")
        for place, cells, row in _written_rows(own.file, delimiter):
            header = cells if place == header_place else header
            added = own.cells(None) if cells and cells == header else []
            if record and record.place == place:
                keep, added, record = record.address[1] in own, own.cells(record), next(records, None)
            if keep:
                text.write(line := _widened(row, delimiter, len(header) - len(cells), added) if added else row)
    text.detach()


def write_workbook(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    book, sources = openpyxl.Workbook(), {file: SourceWorkbook(file) for file in {own.file for own in chosen}}
    book.remove(book.worksheets[0])
    for own in chosen:
        [sheet] = [sheet for sheet in worksheets(own.file) if sheet.title == own.part.sheet]
        added = {own.part.first_place: own.cells(None)} | {record.place: own.cells(record) for record in own.records()}
        rows = {row: added[place] for row, (place, _) in enumerate(sheet_rows(own.file, sheet), 1) if place in added}
        sources[own.file].copy_rows(sheet.title, rows, book)
    output.write(workbook_bytes(book))


def _write_groups(batches: Iterator[pa.RecordBatch], schema: pa.Schema, output: IO[bytes]) -> None:
    with pq.ParquetWriter(output, schema) as writer:
        while group := list(islice(batches, GROUP_ROWS // BATCH_ROWS)):
            writer.write_table(pa.Table.from_batches(group, schema))


def _kept_batches(own: Chosen) -> Iterator[pa.RecordBatch]:
    row = count()
    for batch in parquet_batches(own.file):
        numbers = list(islice(row, len(batch)))
        additions = list(map(own.additions, numbers))
        for field in own.new_columns:
            batch = batch.append_column(field, pa.array([values[field.name] for values in additions], field.type))
        yield batch.filter([number in own for number in numbers])


def write_parquet(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    schema = reduce(pa.Schema.append, chosen[0].new_columns, parquet_schema(chosen[0].file))
    _write_groups((batch for own in chosen for batch in _kept_batches(own)), schema, output)


OWN: dict[str, Writer] = {"json": write_json, "csv": write_csv, "xlsx": write_workbook, "parquet": write_parquet}


def write_archive(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    by_file: dict[File, list[Chosen]] = {}
    for own in chosen:
        by_file.setdefault(own.file, []).append(own)
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for file, owns in by_file.items():
            if any(own.flags or own.added for own in owns):  # Even a file's name may say whose chat it was.
                with archive.open(str(file.path), "w", force_zip64=True) as member:
                    OWN[owns[0].part.container](owns, member)


def _as_text(value: Any) -> str:
    if not isinstance(value, datetime.date | datetime.time | decimal.Decimal):
        raise InputError(f"JSON cannot hold the records' {type(value).__name__} values. Name a .parquet output.")
    return str(value)


def write_lines(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    for own in chosen:
        if own.part.container == "json":  # A line break in JSON is only ever a space between tokens.
            lines = (value.text.replace("\n", " ") for value in own.json())
        else:
            lines = (json.dumps(value, ensure_ascii=False, default=_as_text) for value in own.values())
        output.writelines(f"{line}\n".encode() for line in lines)


def write_any_as_parquet(chosen: Sequence[Chosen], output: IO[bytes]) -> None:
    def batches() -> Iterator[list[Any]]:
        rows = (
            value if isinstance(value, Mapping) else {"messages": value} for own in chosen for value in own.values()
        )
        return iter(lambda: list(islice(rows, BATCH_ROWS)), [])

    try:
        schema = pa.schema([])
        for rows in batches():
            schema = pa.unify_schemas([schema, pa.schema(pa.array(rows).type)], promote_options="permissive")
        _write_groups((pa.RecordBatch.from_pylist(rows, schema) for rows in batches()), schema, output)
    except (pa.ArrowException, UnicodeEncodeError) as error:
        raise InputError(f"The records do not fit one Parquet table ({error}). Name a .jsonl output.") from None


def join_in_their_own_form(parts: Sequence[Part]) -> bool:
    """Whether tables have the same columns."""
    files = [(part, part.file) for part in parts if part.file]
    if parts[0].container == "csv":
        firsts = ((part, file, record.value) for part, file in files for record in islice(part.records(quiet=True), 1))
        return len({(ChatLayout.of(part.given, ignore).delimiter(file)[0], *row) for part, file, row in firsts}) < 2
    return parts[0].container != "parquet" or len({parquet_schema(file) for _, file in files}) < 2

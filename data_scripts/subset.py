"""Writing some of a source's dialogues, with each record as the source has it."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq

from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.columns import UTTERANCE_COLUMNS, ColumnFinder, cell
from hf_ssn.data_scripts.csv_rows import csv_rows
from hf_ssn.data_scripts.dialogue_rows import holds_a_dialogue
from hf_ssn.data_scripts.export import check_output, export
from hf_ssn.data_scripts.json_files import JsonBuilder
from hf_ssn.data_scripts.json_values import is_array, json_texts
from hf_ssn.data_scripts.records import RecordBuilder, splits_of
from hf_ssn.data_scripts.schema import label
from hf_ssn.data_scripts.sheets import sheet_name, worksheets
from hf_ssn.data_scripts.spreadsheets import CsvBuilder, WorkbookBuilder
from hf_ssn.data_scripts.tables import ParquetBuilder
from hf_ssn.data_scripts.writing import whole_or_nothing
from hf_ssn.modeling.errors import InputError

Verdicts = Iterator[tuple[str, bool]]
"""Each record's place, and whether it is kept."""


def _verdicts(builder: RecordBuilder, kept: Sequence[bool]) -> Verdicts:
    given, verdicts = builder.options.columns, iter(kept)
    columns = ColumnFinder(UTTERANCE_COLUMNS, given)
    parts = builder.parts()
    read = splits_of(parts)
    for part in (part for part in parts if part.title in read):
        whole = None
        settled: dict[str, bool] = {}
        for place, record in part.records:
            whole = holds_a_dialogue(record, given) if whole is None else whole
            if whole:
                yield place, next(verdicts)
                continue
            name, text = (cell(record, columns(record)[role]) for role in ("dialogue", "text"))
            name = label(name, "An id")
            if name not in settled and text is not None:  # Dialogues are read in the order of their first texts.
                settled[name] = next(verdicts)
            yield place, settled.get(name, False)


def _write_json(builder: JsonBuilder, verdicts: Verdicts, path: Path) -> None:
    [file] = builder.files
    texts = (text for text, (_, keep) in zip(json_texts(file), verdicts, strict=True) if keep)
    with path.open("w", encoding="utf-8") as output:
        if is_array(file):
            output.write("[")
            output.writelines(f"{',' if number else ''}\n{text}" for number, text in enumerate(texts))
            output.write("\n]\n")
        else:
            output.writelines(f"{text}\n" for text in texts)


def _write_csv(builder: CsvBuilder, verdicts: Verdicts, path: Path) -> None:
    [file], keep = builder.files, True
    dropped = {place for place, kept in verdicts if not kept}
    starts = {place for place, _ in csv_rows(file, builder.layout.delimiter(file))}
    with file.open() as stream, path.open("w", encoding="utf-8", newline="") as output:
        for number, line in enumerate(io.TextIOWrapper(stream, encoding="utf-8", newline=""), start=1):
            keep = file.line(number) not in dropped if file.line(number) in starts else keep
            output.write(line if keep else "")


def _write_workbook(builder: WorkbookBuilder, verdicts: Verdicts, path: Path) -> None:
    [file], book = builder.files, openpyxl.Workbook(write_only=True)
    dropped = {place for place, kept in verdicts if not kept}
    for sheet in worksheets(file):
        copy = book.create_sheet(sheet.title)
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            if f"{sheet_name(file, sheet)}, row {number}" not in dropped:
                row = [openpyxl.cell.WriteOnlyCell(copy, old.value) for old in cells]
                for old, new in zip(cells, row, strict=True):
                    if old.value is not None:  # With its own type, or text that begins with = would become a formula.
                        new.data_type, new.number_format = old.data_type, old.number_format
                copy.append(row)
    book.save(path)


def _write_parquet(builder: ParquetBuilder, verdicts: Verdicts, path: Path) -> None:
    with (
        builder.files[0].open() as stream,
        pq.ParquetWriter(path, (table := pq.ParquetFile(stream)).schema_arrow) as out,
    ):
        for batch in table.iter_batches():
            out.write_batch(batch.filter([next(verdicts)[1] for _ in range(len(batch))]))


WRITERS: dict[type, Callable[..., None]] = {
    JsonBuilder: _write_json,
    CsvBuilder: _write_csv,
    WorkbookBuilder: _write_workbook,
    ParquetBuilder: _write_parquet,
}


def _has_own_writer(builder: DialogueBuilder) -> bool:
    return type(builder) in WRITERS and len(builder.files) == 1


def check_subset_output(builder: DialogueBuilder, path: Path) -> None:
    if not _has_own_writer(builder):
        check_output(path)
    elif path.suffix.lower() != (suffix := builder.files[0].suffix):
        raise InputError(f"{path}: the kept records are written unchanged, so the name must end in {suffix}.")


def write_subset(builder: DialogueBuilder, kept: Sequence[bool], path: Path) -> None:
    """`kept` has an entry for each dialogue. A source that is not one file of records is written in the schema."""
    if isinstance(builder, RecordBuilder) and _has_own_writer(builder):
        with whole_or_nothing(path) as partial:
            WRITERS[type(builder)](builder, _verdicts(builder, kept), partial)
    else:
        export(builder.build().select([row for row, keep in enumerate(kept) if keep]), path)

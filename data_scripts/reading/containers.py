"""What holds a source's records: a file of JSON, CSV, xlsx, Parquet or text, or rows in memory."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from datasets import Dataset

from hf_ssn.data_scripts.io import arrow
from hf_ssn.data_scripts.io.columns import Found
from hf_ssn.data_scripts.io.csv_rows import csv_rows
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.sheets import sheet_name, sheet_rows
from hf_ssn.data_scripts.reading.headers import ChatLayout
from hf_ssn.data_scripts.reading.parts import Part, Skip, Source, ignore

CONTAINERS = {
    **dict.fromkeys([".jsonl", ".json", ".ndjson", ".transcript"], "json"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    **dict.fromkeys([".txt", ".srt", ".vtt", ".xml", ".log", ".md"], "text"),
}
JSON_START = re.compile(r'\s*(\[\s*)*\{\s*"|\s*(\[\s*)+"')


def as_table(part: Part) -> Part:
    file = part.file
    assert file is not None
    layout = ChatLayout.of(part.given, ignore)
    return replace(
        part,
        container="csv",
        rows=lambda skip: ChatLayout.of(part.given, skip).csv(file),
        header=lambda: layout.header_place(csv_rows(file, layout.delimiter(file)[0])),
    )


def _sheet_rows(given: Found, file: File, sheet: Any, skip: Skip) -> Iterable[tuple[str, Any]]:
    return ChatLayout.of(given, skip).sheet(file, sheet)


def _sheet_header(given: Found, file: File, sheet: Any) -> str:
    return ChatLayout.of(given, ignore).header_place(sheet_rows(file, sheet))


def _container(file: File) -> str:
    """The ending tells what holds the records, unless the content says otherwise."""
    container = CONTAINERS.get(file.suffix, "text")
    if container in ("text", "csv") and file.suffix != ".xml":
        with file.open() as stream:
            start = stream.read(4)
        if binary := {b"PAR1": "parquet", b"PK\3\4": "xlsx"}.get(start):
            return binary
        if JSON_START.match(next(file.chunks(1000), "")):
            return "json"
    return container


def file_parts(source: Source, file: File) -> list[Part]:
    part = Part(source, file.name, str(file.path.with_suffix("")), _container(file), file)
    if part.container == "csv":
        return [as_table(part)]
    if part.container == "parquet":
        labels = arrow.class_labels(arrow.parquet_features(file))
        return [replace(part, rows=lambda _: arrow.parquet_rows(file), labels=labels)]
    if part.container != "xlsx":
        return [part]
    sheets = ChatLayout.of(source.given, source.on_skip).tables(file)
    return [
        replace(
            part,
            name=sheet_name(file, sheet),
            title=f"{part.title}/{sheet.title}" if len(sheets) > 1 else part.title,
            rows=partial(_sheet_rows, source.given, file, sheet),
            header=partial(_sheet_header, source.given, file, sheet),
            sheet=sheet.title,
        )
        for sheet in sheets
    ]


def memory_part(source: Source, name: str, title: str, rows: Dataset | Sequence[Any]) -> Part:
    if isinstance(rows, Dataset):
        labels = arrow.class_labels(rows.features)
        return Part(source, name, title, "memory", rows=lambda _: arrow.dataset_rows(name, rows), labels=labels)
    return Part(source, name, title, "memory", rows=lambda _: ((f"{name}, item {n}", r) for n, r in enumerate(rows, 1)))

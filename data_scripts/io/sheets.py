"""The rows of CSV, TSV and xlsx files under their header. No type is guessed, so `NA` and `007` stay as typed."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import openpyxl
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.escape import unescape

from hf_ssn.data_scripts.io.columns import Found, candidates, check_given, find_columns, require_columns
from hf_ssn.data_scripts.io.csv_rows import csv_rows
from hf_ssn.data_scripts.io.files import CHUNK, Allowance, File
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.schema import label
from hf_ssn.modeling.errors import InputError

Row = tuple[str, Sequence[str]]
NamedRows = Iterator[tuple[str, dict[str, str]]]

HEADER_SEARCH_ROWS = 30
LONGEST_HEADER = 20_000
DELIMITERS = ",\t;|"
LEADING_ZEROS = re.compile("00+")
MERGED = re.compile(rb"mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)")


class ErrorCell(str):
    """The empty text of a cell that shows an error such as `#NAME?`."""


def worksheets(file: File) -> list[Any]:
    with file.open() as stream:
        content = io.BytesIO(stream.read())
        Allowance(file.origin).spend_on(zipfile.ZipFile(content))
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions, which are not read anyway.
            sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
    except Exception as error:  # openpyxl has no error of its own for a workbook that is malformed.
        raise InputError(f"{file.name}: this is not a readable xlsx workbook ({error}).") from None
    if not sheets:
        raise InputError(f"{file.name}: no sheet can be read. Save it as an Excel Workbook, not as Strict Open XML.")
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state too few rows, and openpyxl would stop there.
    return list(sheets)


def sheet_name(file: File, sheet: Any) -> str:
    return f"{file.name}, sheet {sheet.title!r}"


def _shown(cell: Any) -> str:
    if cell.data_type == "e":
        return ErrorCell()
    if isinstance(cell.value, str):
        return label(unescape(cell.value).replace("\r\n", "\n").replace("\r", "\n"), "A cell")
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if isinstance(cell.value, int) and LEADING_ZEROS.fullmatch(cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return label(cell.value, "A cell")


def _merged_down(sheet: Any) -> dict[tuple[int, int], int]:
    """The last row of each merged cell, by its first row and column. openpyxl omits them when it streams a sheet."""
    ranges, tail = set(), b""
    with sheet._get_source() as xml:
        while chunk := xml.read(CHUNK):
            ranges.update(MERGED.findall(tail + chunk))
            tail = chunk[-64:]
    bounds: list[Any] = sorted(range_boundaries(cells.decode()) for cells in ranges)
    return {(top, left - 1): bottom for left, top, _, bottom in bounds if bottom > top}


def sheet_rows(file: File, sheet: Any, merged: bool = False) -> Iterator[Row]:
    """With `merged`, a cell that spans several rows has its value in each."""
    name = sheet_name(file, sheet)
    try:
        last_rows = _merged_down(sheet) if merged else {}
        columns = {column for _, column in last_rows}
        spanning: dict[int, tuple[int, str]] = {}
        for number, row in enumerate(sheet.iter_rows(), start=1):
            cells = list(map(_shown, row))
            for column in columns if any(cells) else ():
                cells += [""] * (column + 1 - len(cells))
                if (number, column) in last_rows:
                    spanning[column] = last_rows[number, column], cells[column]
                elif number <= spanning.get(column, (0, ""))[0]:
                    cells[column] = spanning[column][1]
            yield f"{name}, row {number}", cells
    except Exception as error:
        raise InputError(f"{name}: the sheet is damaged ({error}).") from None


@dataclass(frozen=True)
class Layout:
    """A kind of table: each role's `usual` names, the `required` roles, and the names that were `given`."""

    usual: Mapping[str, list[str]]
    required: tuple[str, ...]
    given: Found
    skip: Callable[[str, str], None]

    def fit(self, cells: Sequence[str]) -> tuple[bool, int, int]:
        """How much a row looks like the header. The first cell of one that pandas wrote is blank."""
        roles = sum(bool(candidates(cells, role, self.usual, self.given)) for role in self.required)
        whole = roles == len(self.required)
        return whole, roles, 0 if whole else sum(bool(cell.strip()) for cell in cells[1:])

    def check(self, header: Sequence[str]) -> None:
        check_given(header, self.given)
        require_columns(find_columns(header, self.usual, self.given), header, self.required)

    def pad(self, place: str, header: Sequence[str], count: int) -> None:
        """Called for a CSV row of fewer cells than the header, whose others will be empty."""

    def delimiter(self, file: File) -> tuple[str, bool]:
        """The likeliest separator, and whether it gives a header that fits."""
        top = [line[:LONGEST_HEADER] for _, line in islice(file.filled_lines(), HEADER_SEARCH_ROWS)] or [""]
        fits = {mark: max(self.fit(line.split(mark))[:2] for line in top) for mark in DELIMITERS}
        best = max(DELIMITERS, key=lambda mark: (fits[mark], 0 if fits[mark][0] else top[0].count(mark)))
        return best, fits[best][0]

    def csv(self, file: File) -> NamedRows:
        return self._below_header(csv_rows(file, self.delimiter(file)[0]), ragged=False)

    def tables(self, file: File) -> list[Any]:
        """The sheets that have such a table, or else the first, whose error will name its columns."""

        def has_table(sheet: Any) -> bool:
            return any(self.fit(cells)[0] for _, cells in islice(sheet_rows(file, sheet), 10 * HEADER_SEARCH_ROWS))

        sheets = worksheets(file)
        tables = [sheet for sheet in sheets if has_table(sheet)] or sheets[:1]
        for sheet in sheets:
            if sheet not in tables:
                self.skip(sheet_name(file, sheet), "a sheet without the table's columns")
        return tables

    def sheet(self, file: File, sheet: Any) -> NamedRows:
        return self._below_header(sheet_rows(file, sheet, merged=True), ragged=True)

    def rows(self, file: File) -> NamedRows:
        """Of a workbook or a CSV file."""
        if file.suffix == ".xlsx":
            return chain(*(self.sheet(file, sheet) for sheet in self.tables(file)))
        return self.csv(file)

    def header_place(self, rows: Iterable[Row]) -> str:
        filled = (row for row in rows if any(map(str.strip, row[1])))
        return max(islice(filled, HEADER_SEARCH_ROWS), key=lambda row: self.fit(row[1]))[0]

    def _below_header(self, rows: Iterable[Row], ragged: bool) -> NamedRows:
        """The header is the first row that fits best, so a title may stand above it."""
        rows = iter(rows)
        if not (top := list(islice((row for row in rows if "".join(row[1]).strip()), HEADER_SEARCH_ROWS))):
            return
        start = max(range(len(top)), key=lambda row: self.fit(top[row][1]))
        header = [name.strip() for name in top[start][1]]
        with at(top[start][0]):
            self.check(header)
        for place, _ in top[:start]:
            self.skip(place, "a row above the header")
        width, lowered = len(header), [name.lower() for name in header]
        for place, cells in chain(top[start + 1 :], rows):
            first = cells[0].strip() if cells else ""
            if not first and not "".join(cells).strip():
                continue
            if len(cells) < width:
                if not ragged:
                    self.pad(place, header, len(cells))
                cells = [*cells, *[""] * (width - len(cells))]
            elif len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{place}: the row has more cells than the header's {width}. Name the extra column, or put a text "
                    "that holds the separator in quotes."
                )
            if first.lower() == lowered[0] and [cell.strip().lower() for cell in cells[:width]] == lowered:
                self.skip(place, "the header again")
            else:
                yield place, dict(zip(header, cells))  # noqa: B905  The keyword would take half of this line's time.

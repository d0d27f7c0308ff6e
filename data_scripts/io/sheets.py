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

from hf_ssn.data_scripts.builder import at
from hf_ssn.data_scripts.io.columns import Found, candidates, check_given, find_columns, require_columns
from hf_ssn.data_scripts.io.csv_rows import csv_rows
from hf_ssn.data_scripts.io.files import Allowance, File
from hf_ssn.data_scripts.schema import label
from hf_ssn.modeling.errors import InputError

Row = tuple[str, Sequence[str]]
NamedRows = Iterator[tuple[str, dict[str, str]]]

HEADER_SEARCH_ROWS = 30
DELIMITERS = ",\t;|"
LEADING_ZEROS = re.compile("00+")


def worksheets(file: File) -> list[Any]:
    with file.open() as stream:
        content = io.BytesIO(stream.read())
        Allowance(file.origin).spend_on(zipfile.ZipFile(content))
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions, which are not read anyway.
            sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
    except Exception as error:  # openpyxl has no error of its own for a workbook that is malformed.
        raise InputError(f"{file.name}: this is not a readable xlsx workbook ({error}).") from None
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state too few rows, and openpyxl would stop there.
    return list(sheets)


def sheet_name(file: File, sheet: Any) -> str:
    return f"{file.name}, sheet {sheet.title!r}"


def _shown(cell: Any) -> str:
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if isinstance(cell.value, int) and LEADING_ZEROS.fullmatch(cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return label(cell.value, "A cell")


def sheet_rows(file: File, sheet: Any) -> Iterator[Row]:
    name = sheet_name(file, sheet)
    try:
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            yield f"{name}, row {number}", list(map(_shown, cells))
    except Exception as error:
        raise InputError(f"{name}: the sheet is damaged ({error}).") from None


@dataclass(frozen=True)
class Layout:
    """A kind of table: each role's `usual` names, the `required` roles, and the names that were `given`."""

    usual: Mapping[str, list[str]]
    required: tuple[str, ...]
    given: Found
    skip: Callable[[str, str], None]

    def _fit(self, cells: Sequence[str]) -> tuple[bool, int, int]:
        """How much a row looks like the header. The first cell of one that pandas wrote is blank."""
        roles = sum(bool(candidates(cells, role, self.usual, self.given)) for role in self.required)
        whole = roles == len(self.required)
        return whole, roles, 0 if whole else sum(bool(cell.strip()) for cell in cells[1:])

    def delimiter(self, file: File) -> str:
        top = [line for _, line in islice(file.filled_lines(), HEADER_SEARCH_ROWS)] or [""]
        fits = {mark: max(self._fit(line.split(mark))[:2] for line in top) for mark in DELIMITERS}
        return max(DELIMITERS, key=lambda mark: (fits[mark], 0 if fits[mark][0] else top[0].count(mark)))

    def csv(self, file: File) -> NamedRows:
        yield from self._below_header(csv_rows(file, self.delimiter(file)))

    def workbook(self, file: File) -> dict[Any, NamedRows]:
        """The sheets that have such a table, or else the first, whose error will name its columns."""

        def has_table(sheet: Any) -> bool:
            return any(self._fit(cells)[0] for _, cells in islice(sheet_rows(file, sheet), 10 * HEADER_SEARCH_ROWS))

        sheets = worksheets(file)
        tables = [sheet for sheet in sheets if has_table(sheet)] or sheets[:1]
        for sheet in sheets:
            if sheet not in tables:
                self.skip(sheet_name(file, sheet), "a sheet without the table's columns")
        return {sheet: self._below_header(sheet_rows(file, sheet)) for sheet in tables}

    def rows(self, file: File) -> NamedRows:
        """Of a workbook or a CSV file."""
        return chain(*self.workbook(file).values()) if file.suffix == ".xlsx" else self.csv(file)

    def header_place(self, rows: Iterable[Row]) -> str:
        filled = (row for row in rows if any(map(str.strip, row[1])))
        return max(islice(filled, HEADER_SEARCH_ROWS), key=lambda row: self._fit(row[1]))[0]

    def _below_header(self, rows: Iterable[Row]) -> NamedRows:
        """The header is the first row that fits best, so a title may stand above it."""
        filled = (row for row in rows if any(map(str.strip, row[1])))
        if not (top := list(islice(filled, HEADER_SEARCH_ROWS))):
            return
        start = max(range(len(top)), key=lambda row: self._fit(top[row][1]))
        header = [name.strip() for name in top[start][1]]
        with at(top[start][0]):
            check_given(header, self.given)
            require_columns(find_columns(header, self.usual, self.given), header, self.required)
        for place, _ in top[:start]:
            self.skip(place, "a row above the header")
        width, lowered = len(header), [name.lower() for name in header]
        for place, cells in chain(top[start + 1 :], filled):
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{place}: the row has more cells than the header's {width}. Name the extra column, or put a text "
                    "that holds the separator in quotes."
                )
            if (
                all(cell.strip("\ufeff ").lower() == name for cell, name in zip(cells, lowered, strict=False))
                and len(cells) >= width
            ):
                self.skip(place, "the header again")
            else:
                yield place, dict(zip(header, chain(cells, [""] * (width - len(cells))), strict=False))

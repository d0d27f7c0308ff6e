"""CSV, TSV and xlsx, with one row an utterance. No cell's type is guessed, so `NA` and `007` stay as typed."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import openpyxl

from hf_ssn.data_scripts.builder import at
from hf_ssn.data_scripts.columns import UTTERANCE_COLUMNS, Found, candidates, check_given, find_columns
from hf_ssn.data_scripts.csv_rows import csv_rows
from hf_ssn.data_scripts.files import Allowance, File
from hf_ssn.data_scripts.records import Part, RecordBuilder, Records
from hf_ssn.data_scripts.schema import label
from hf_ssn.data_scripts.utterance_rows import require_columns
from hf_ssn.modeling.errors import InputError

Row = tuple[str, Sequence[str]]

HEADER_SEARCH_ROWS = 30
DELIMITERS = ",\t;|"


def header_fit(cells: Sequence[str], given: Found) -> tuple[int, int]:
    """How much a row looks like the header: by the two columns that a table must have, then by its width."""
    roles = sum(bool(candidates(cells, role, UTTERANCE_COLUMNS, given)) for role in ("dialogue", "text"))
    return roles, 0 if roles == 2 else sum(bool(cell.strip()) for cell in cells)


class SpreadsheetBuilder(RecordBuilder):
    def below_header(self, rows: Iterable[Row]) -> Records:
        """Each row as a dictionary. The header is the first row that fits best, so a title may stand above it."""
        filled, given = (row for row in rows if any(map(str.strip, row[1]))), self.options.columns
        if not (top := list(islice(filled, HEADER_SEARCH_ROWS))):
            return
        start = max(range(len(top)), key=lambda row: header_fit(top[row][1], given))
        header = [name.strip() for name in top[start][1]]
        with at(top[start][0]):
            check_given(header, given)
            require_columns(find_columns(header, UTTERANCE_COLUMNS, given), header)
        for place, _ in top[:start]:
            self.skip(place, "a row above the header")
        width = len(header)
        for place, cells in chain(top[start + 1 :], filled):
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{place}: the row has more cells than the header's {width}. A text that holds the separator "
                    "must be in quotes."
                )
            if cells[0].strip("\ufeff ") == header[0] and [name.strip("\ufeff ") for name in cells] == header:
                self.skip(place, "the header again")
            else:
                yield place, dict(zip(header, chain(cells, [""] * (width - len(cells))), strict=False))


class CsvBuilder(SpreadsheetBuilder):
    def records(self, file: File) -> Records:
        return self.below_header(self._rows(file))

    def _rows(self, file: File) -> Iterator[Row]:
        top = [line for _, line in islice(file.filled_lines(), HEADER_SEARCH_ROWS)]

        def fit(delimiter: str) -> tuple[int, int]:
            return max((header_fit(line.split(delimiter), self.options.columns) for line in top), default=(0, 0))

        yield from csv_rows(file, max(DELIMITERS, key=fit))


class WorkbookBuilder(SpreadsheetBuilder):
    def parts(self) -> list[Part]:
        return [part for file in self.files for part in self._sheets(file)]

    def _sheets(self, file: File) -> list[Part]:
        """The sheets that have a table of utterances, or else the first, whose error will name its columns."""
        with file.open() as stream:
            content = io.BytesIO(stream.read())
            Allowance(file.origin).spend_on(zipfile.ZipFile(content))
        try:
            with warnings.catch_warnings(action="ignore"):  # Of styles and extensions, which are not read anyway.
                sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets
        except Exception as error:  # openpyxl has no error of its own for a workbook that is malformed.
            raise InputError(f"{file.name}: this is not a readable xlsx workbook ({error}).") from None

        def has_table(sheet: Any) -> bool:
            top = islice(self._rows(file, sheet), 10 * HEADER_SEARCH_ROWS)
            return any(header_fit(cells, self.options.columns)[0] == 2 for _, cells in top)

        tables, parts = [sheet for sheet in sheets if has_table(sheet)] or sheets[:1], []
        for sheet in sheets:
            name, title = f"{file.name}, sheet {sheet.title!r}", str(file.path.with_suffix(""))
            if sheet in tables:
                title = f"{title}-{sheet.title}" if len(tables) > 1 else title
                parts.append(Part(name, title, self.below_header(self._rows(file, sheet))))
            else:
                self.skip(name, "a sheet with no table of utterances")
        return parts

    def _rows(self, file: File, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs state too few rows, and openpyxl would stop there.
        name = f"{file.name}, sheet {sheet.title!r}"
        try:
            for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
                cells = [str(value).upper() if isinstance(value, bool) else label(value, "A cell") for value in values]
                yield f"{name}, row {number}", cells
        except Exception as error:
            raise InputError(f"{name}: the sheet is damaged ({error}).") from None

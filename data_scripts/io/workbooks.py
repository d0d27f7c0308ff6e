"""Writing workbooks, and copying rows from one to another with their looks, their links and what they hide."""

import io
import re
import warnings
import zipfile
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.formula import Tokenizer
from openpyxl.formula.translate import Translator
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

from hf_ssn.data_scripts.io.files import File

STYLES = ("font", "fill", "border", "alignment", "protection", "number_format")
LITERAL_LINK = re.compile(r'(?i)=\s*HYPERLINK\(\s*"([^"]*)"\s*[,)]')


class _WriterInMemory(ExcelWriter):
    """openpyxl's own spools each sheet to a temporary file, and prints tracebacks if the disk fills up meanwhile."""

    def write_worksheet(self: Any, sheet: Any) -> None:
        sheet._drawing, writer = SpreadsheetDrawing(), WorksheetWriter(sheet, io.BytesIO())
        writer.write()
        sheet._rels = writer._rels  # type: ignore[attr-defined]
        self._archive.writestr(sheet.path[1:], writer.read())
        self.manifest.append(sheet)


def workbook_bytes(book: Workbook) -> bytes:
    if not any(sheet.sheet_state == "visible" for sheet in book):
        book.create_sheet()  # A workbook must show one sheet.
    book.active = next(sheet for sheet in book if sheet.sheet_state == "visible")
    content = io.BytesIO()
    _WriterInMemory(book, zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED)).save()
    return content.getvalue()


def _reads_its_own_row(cell: Any) -> bool:
    references = (token.value for token in Tokenizer(cell.value).items if token.subtype == token.RANGE)
    own = re.compile(rf"\$?[A-Z]+{cell.row}(:\$?[A-Z]+{cell.row})?")
    return all(map(own.fullmatch, references))


def _copy_cell(shown: Any, written: Any, new: Any) -> None:
    """`shown` has a formula's result, and `written` the formula, which may read rows and sheets that are left out."""
    new.value, new.data_type = shown.value, shown.data_type  # Or text that begins with = would become a formula.
    new.quotePrefix = shown.data_type == "s" and (shown.quotePrefix or str(shown.value).startswith("="))
    for name in STYLES if shown.has_style else ():
        setattr(new, name, copy(getattr(shown, name)))
    new.comment = copy(shown.comment)
    if shown.hyperlink:
        new.hyperlink = copy(shown.hyperlink)
    if written.data_type != "f" or not isinstance(formula := written.value, str):
        return
    link = LITERAL_LINK.match(formula)
    if link and shown.value is not None:
        new.hyperlink = link[1]
    elif (shown.value is None or "HYPERLINK(" in formula.upper()) and _reads_its_own_row(written):
        new.value, new.quotePrefix = Translator(formula, written.coordinate).translate_formula(new.coordinate), False
    elif shown.value is None:
        new.value, new.data_type = formula, "s"


class SourceWorkbook:
    """A workbook that has been read as a source, to copy rows from."""

    def __init__(self, file: File) -> None:
        with file.open() as stream, warnings.catch_warnings(action="ignore"):  # Of extensions, which are left out.
            content = stream.read()
            self.shown = load_workbook(io.BytesIO(content), data_only=True)
            self.written = load_workbook(io.BytesIO(content))

    def copy_rows(self, title: str, rows: Mapping[int, Sequence[Any]], book: Workbook) -> None:
        """Add a sheet of these rows to `book`, each with its further cells."""
        shown, written, new = self.shown[title], self.written[title], book.create_sheet(title)
        new.sheet_state, new.sheet_view.rightToLeft = shown.sheet_state, shown.sheet_view.rightToLeft
        for letter, columns in shown.column_dimensions.items():
            for name in ("min", "max", "width", "hidden", "outlineLevel", "collapsed"):
                setattr(new.column_dimensions[letter], name, getattr(columns, name))
        # Only the first row of a merged cell has its value, and that row may be left out.
        tops = {(row, span.min_col): span.min_row for span in shown.merged_cells for row, _ in span.left}
        width = shown.max_column
        for number, row in enumerate(rows, start=1):
            for name in ("height", "hidden", "outlineLevel"):
                setattr(new.row_dimensions[number], name, getattr(shown.row_dimensions[row], name))
            for column in range(1, width + 1):
                place = tops.get((row, column), row), column
                _copy_cell(shown.cell(*place), written.cell(*place), new.cell(number, column))
            for column, value in enumerate(rows[row], start=width + 1):
                new.cell(number, column, value)

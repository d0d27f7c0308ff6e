"""The rows of a file of separated values, each with the line on which it starts."""

import csv
import re
from collections.abc import Iterator

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import File
from hf_ssn.modeling.errors import InputError


def _holds_rows(cell: str, width: int) -> bool:
    """Many programs write TSV without quoting, and there two stray quotes would join all the rows between them."""
    return width > 2 and any(line.count("\t") == width - 1 for line in cell.split("\n")[1:])


def csv_rows(file: File, delimiter: str = ",") -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS))
    stray_spaces = re.compile(rf'(?<!")" +(?={re.escape(delimiter)}|$)')
    lines = (stray_spaces.sub('"', line) if '" ' in line else line for _, line in file.lines())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    first = 1
    try:
        for cells in reader:
            if delimiter == "\t" and reader.line_num > first and any(_holds_rows(cell, len(cells)) for cell in cells):
                raise csv.Error("the cell runs on over other rows")
            yield file.line(first), cells
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.line(first)}: a quote is not closed where its cell ends ({error}). A text that begins with a "
            'quote must itself be in quotes, with each " in it doubled.'
        ) from None

"""The rows of a file of separated values, each with the line on which it starts."""

import csv
import re
from collections.abc import Iterator

from hf_ssn.data_scripts.io import limits
from hf_ssn.data_scripts.io.files import File
from hf_ssn.modeling.errors import InputError

LONGEST_LABEL = 60


def _look(cell: str) -> str:
    """The same for two ids, two times or two names."""
    if len(cell) > LONGEST_LABEL or cell.startswith(" "):
        return "prose"
    return "figures" if any(map(str.isdecimal, cell)) else "name"


def _runs_on(cells: list[str], column: int, delimiter: str) -> bool:
    """Whether two stray quotes have joined several rows in this cell. Many programs write tables without quoting."""
    width = len(cells)
    if delimiter == "\t" and width > 2 and any(line.count("\t") == width - 1 for line in cells[column].split("\n")[1:]):
        return True
    before, after = cells[:column], cells[column + 1 :]
    lines = delimiter.join([*[""] * len(before), cells[column], *[""] * len(after)]).split("\n")
    rows = [line.split(delimiter) for line in lines if line]
    if width < 2 or len(rows) < 2 or any(len(row) < width for row in rows) or not rows[-1][column]:
        return False
    pairs = (zip([*before, *after], [*row[:column], *row[len(row) - len(after) :]], strict=True) for row in rows)
    return all(_look(own) == _look(other) != "prose" for row in pairs for own, other in row if own and other)


def csv_rows(file: File, delimiter: str = ",") -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS))
    stray_spaces = re.compile(rf'(?<!")" +(?={re.escape(delimiter)}|$)')
    lines = (stray_spaces.sub('"', line) if '" ' in line else line for _, line in file.lines())
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    first = 1
    try:
        for cells in reader:
            if reader.line_num > first and any(
                "\n" in cell and _runs_on(cells, column, delimiter) for column, cell in enumerate(cells)
            ):
                raise csv.Error("the cell runs on over other rows")
            yield f"{file.name}, line {first}", cells
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.line(first)}: a quote is not closed where its cell ends ({error}). A text that begins with a "
            'quote must itself be in quotes, with each " in it doubled.'
        ) from None

"""Blind comparison sheets for people to fill in, and the key that says which system wrote each reply."""

import json
import random
import secrets
from collections.abc import Mapping, Sequence
from logging import getLogger
from pathlib import Path
from string import ascii_uppercase

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from hf_ssn.data_scripts.io.columns import ColumnFinder, columns_are_fixed
from hf_ssn.data_scripts.io.files import files_in
from hf_ssn.data_scripts.io.sheets import Layout
from hf_ssn.data_scripts.io.workbooks import workbook_bytes
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.modeling.errors import InputError

logger = getLogger(__name__)

COLUMNS = {"item": ["item"], "best": ["best"]}
FIND = ColumnFinder(COLUMNS, {})
KEY_FORMAT = 1
MAX_SYSTEMS = 8
TEXT_WIDTH = 45

Key = dict[str, list[str]]
"""For each item, the systems behind A, B, and so on."""


def check_outputs(sheet: Path, key: Path) -> None:
    if sheet.suffix.lower() != ".xlsx":
        raise InputError(f"{sheet}: the sheet's name must end in .xlsx, in which a reply cannot become a formula.")
    if sheet.resolve() == key.resolve():
        raise InputError("The key and the sheet must be different files.")
    for path in (sheet, key):
        if path.exists():
            raise InputError(f"{path} exists, and a sheet cannot be read without its own key. Choose another name.")


def _workbook(rows: Sequence[Sequence[str]], letters: str) -> Workbook:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Which reply is best", "A2"
    for number, row in enumerate([["item", "context", *letters, "best"], *rows], start=1):
        for place, text in enumerate(row, start=1):
            written = sheet.cell(number, place, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            written.data_type, written.quotePrefix = "s", True  # The second keeps it text if the cell is edited.
            written.alignment, written.font = Alignment(wrap_text=True, vertical="top"), Font(bold=number == 1)
    for place in range(2, len(letters) + 3):
        sheet.column_dimensions[get_column_letter(place)].width = TEXT_WIDTH
    choices, best = DataValidation("list", f'"{",".join(letters)}"'), get_column_letter(len(letters) + 3)
    choices.add(f"{best}2:{best}{len(rows) + 1}")
    sheet.add_data_validation(choices)
    return book


def write_comparison(contexts: Sequence[str], replies: Mapping[str, Sequence[str]], sheet: Path, key: Path) -> None:
    """Each system's reply to each context, in an order that nothing but the key tells."""
    rng, batch, systems, rows = random.SystemRandom(), secrets.token_hex(2), {}, []
    for number, row in enumerate(rng.sample(range(len(contexts)), len(contexts)), start=1):
        item = f"x{batch}-{number}"  # No spreadsheet takes this for a number or a date.
        systems[item] = rng.sample(list(replies), len(replies))
        rows.append([item, contexts[row], *(replies[name][row] for name in systems[item])])
    with whole_or_nothing(sheet, overwrite=False) as new_sheet, whole_or_nothing(key, overwrite=False) as new_key:
        new_sheet.write_bytes(workbook_bytes(_workbook(rows, ascii_uppercase[: len(replies)])))
        new_key.write_text(json.dumps({"format_version": KEY_FORMAT, "items": systems}), encoding="utf-8")


def read_key(path: Path) -> Key:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > KEY_FORMAT:
            raise InputError(f"{path}: this key has a newer format. Upgrade hf-ssn.")
        return {item: list(map(str, systems)) for item, systems in content["items"].items()}
    except (json.JSONDecodeError, UnicodeDecodeError, TypeError, KeyError, AttributeError):
        raise InputError(f"{path}: this is not a key that `hf-ssn compare` wrote.") from None


def read_votes(path: Path, key: Key) -> dict[str, str]:
    """One judge's sheet: for each item that was answered, the system that won."""
    if not path.is_file() or path.suffix.lower() not in (".xlsx", ".csv", ".tsv"):
        raise InputError(f"{path}: expected a filled sheet, as an .xlsx, .csv or .tsv file.")
    layout = Layout(COLUMNS, tuple(COLUMNS), {}, lambda place, reason: logger.warning(f"Skipped {place}: {reason}."))
    votes, seen = {}, set()
    with columns_are_fixed():
        rows = list(layout.rows(files_in(path)[0]))
    for place, row in rows:
        item, best = (row[FIND(row)[role][0]].strip() for role in COLUMNS)
        if (item := item.lower()) not in key:
            raise InputError(f"{place}: the key has no item {item!r}. Is it the key of another sheet?")
        if item in seen:
            raise InputError(f"{place}: item {item} is here twice. Give each judge a file of their own.")
        seen.add(item)
        systems = dict(zip(ascii_uppercase, key[item], strict=False))
        if best and best.upper() not in systems:
            raise InputError(f"{place}: the best reply must be one of {', '.join(systems)}, with no tie, not {best!r}.")
        if best:
            votes[item] = systems[best.upper()]
    if not votes:
        raise InputError(f'{path}: no row has a letter in its "best" column.')
    if len(votes) < len(key):
        logger.warning(f"{path}: {len(key) - len(votes)} of the {len(key)} items have no answer.")
    return votes

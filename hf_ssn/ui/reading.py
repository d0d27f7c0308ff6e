"""Reading what is dropped or pasted on the page, with the readers that the commands use."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from hf_ssn.data_scripts.detection.matching import UnknownFormat
from hf_ssn.data_scripts.io.files import Copy
from hf_ssn.data_scripts.io.writing import scratch_folder
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.other_columns import column_names, last_key
from hf_ssn.data_scripts.reading.containers import CONTAINERS, file_parts
from hf_ssn.data_scripts.reading.parts import Source
from hf_ssn.data_scripts.schema import spoken_in
from hf_ssn.modeling.errors import InputError

ADVICE = re.compile(r"(?<=[.:] )(?:(?!\. )[^:])*? --(?:columns|format)\b.*", re.DOTALL)
"""A message's sentences from the first that names an option of the command."""
LISTED_FILES = 20


def for_the_page(error: Exception) -> str:
    return ADVICE.sub("Choose under “How it is read”.", str(error))


def choices(upload: Copy) -> dict[str, Any]:
    """The columns that the user may pick from, and whether the file is plain text."""
    with suppress(InputError):
        files = upload.files()
        files = [file for file in files if file.suffix in CONTAINERS] or files
        parts = [part for file in files[:LISTED_FILES] for part in file_parts(Source(upload.name, {}), file)]
        tables = [part for part in parts if part.container != "text"]
        is_nested = any(part.container in ("json", "parquet") for part in tables[:1])
        names = (last_key(name) if is_nested else name for part in tables[:1] for name in column_names(part.head))
        return {"columns": list(filter(None, dict.fromkeys(names))), "is_text": not tables}
    return {"columns": [], "is_text": False}


def pasted_turns(text: str, folder: Path) -> list[str]:
    """Those of one chat in any known form, or else one for each line."""
    with scratch_folder(folder) as own:
        (path := Path(own, "text")).write_text(text, encoding="utf-8", errors="replace")
        try:
            builder = find_builder(Copy(path, "The text"))
        except UnknownFormat:
            builder = find_builder(Copy(path, "The text"), format="lines")
        dialogues = list(builder.stream())
    if len(dialogues) > 1:
        raise InputError(f"The text holds {len(dialogues):,} dialogues. Paste one, or open them all as a file.")
    return spoken_in(dialogues[0])

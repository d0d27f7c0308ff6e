"""The rows of a file of separated values, each with the line on which it starts."""

import csv
from collections.abc import Iterator

from hf_ssn.data_scripts import limits
from hf_ssn.data_scripts.files import File
from hf_ssn.modeling.errors import InputError


def csv_rows(file: File, delimiter: str = ",") -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS))
    reader = csv.reader((line for _, line in file.lines()), delimiter=delimiter, skipinitialspace=True, strict=True)
    first = 1
    try:
        for cells in reader:
            yield file.line(first), cells
            first = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.line(first)}: a quote is not closed where its cell ends ({error}). A text that begins with a "
            'quote must itself be in quotes, with each " in it doubled.'
        ) from None

"""DailyDialog (Li et al., IJCNLP 2017), from its official `train.zip`, `validation.zip` and `test.zip`."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from hf_ssn.data_scripts.builder import DialogueBuilder, numbered_lines
from hf_ssn.data_scripts.schema import SPLITS, Dialogue, alternating_speakers
from hf_ssn.modeling.errors import InputError

ACTS = {"1": "inform", "2": "question", "3": "directive", "4": "commissive"}

PLAIN_PUNCTUATION = str.maketrans("’‘′。、", "'''.,")
RESPACINGS: dict[str, Any] = {
    r"(?i)(?<=\w) ?' (s|t|m|d|ll|ve|re|clock|am|mon)\b": lambda match: "'" + match[1].lower(),
    r"(?<=s) '(?= )": "'",
    r'" ([^"]*) "': r'"\1"',
    r"(?<=\d) \. (?=\d\d\b)": ".",
    r" (?=[.,!?;:%)”])|(?<=[($£¥“]) ": "",
    r"(?<=[A-Za-z]{2}\.)(?=[A-Z])": " ",
}


def respace(text: str) -> str:
    """Undo the corpus's tokenization (`I ’ m fine , thanks .`), so that models read and write normal text."""
    text = text.translate(PLAIN_PUNCTUATION).strip()
    for pattern, replacement in RESPACINGS.items():
        text = re.sub(pattern, replacement, text)
    return text


def _read_archive(path: Path) -> Iterator[Dialogue]:
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(name).name: name for name in archive.namelist()}
        split = next((split for split in SPLITS if f"dialogues_{split}.txt" in members), None)
        text_file, act_file = f"dialogues_{split}.txt", f"dialogues_act_{split}.txt"
        if split is None or act_file not in members:
            raise InputError(
                f"{path}: expected one of DailyDialog's split archives, with files such as dialogues_train.txt and "
                "dialogues_act_train.txt."
            )
        texts, acts = (
            list(numbered_lines(archive.read(members[name]).splitlines(), f"{path}: {name}"))
            for name in (text_file, act_file)
        )
    if len(texts) != len(acts):
        raise InputError(f"{path}: {text_file} has {len(texts)} dialogues, but {act_file} has {len(acts)}.")

    for (number, line), (act_number, act_line) in zip(texts, acts, strict=True):
        utterances = [respace(text) for text in line.removesuffix("__eou__").split("__eou__")]
        codes = act_line.split()
        if len(codes) != len(utterances):
            raise InputError(f"{path}: {text_file}, line {number}: {len(utterances)} utterances, {len(codes)} acts.")
        if unknown := [code for code in codes if code not in ACTS]:
            raise InputError(f"{path}: {act_file}, line {act_number}: an act is 1, 2, 3 or 4, not {unknown[0]!r}.")
        yield Dialogue(
            id=f"{split}-{number}",
            utterances=utterances,
            speakers=alternating_speakers(len(utterances)),
            acts=[ACTS[code] for code in codes],
            meta={},
            split=split,
        )


class DailyDialogBuilder(DialogueBuilder):
    def acts(self, found: set[str]) -> list[str]:
        return list(ACTS.values())

    def read(self) -> Iterator[Dialogue]:
        for path in self.files:
            try:
                yield from _read_archive(path)
            except (zipfile.BadZipFile, zlib.error) as error:
                raise InputError(f"{path}: the archive is damaged or cut short ({error}).") from None

"""From a source, as the user names it, to dialogues."""

import hashlib
import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from datasets import Dataset, DatasetDict

from hf_ssn.data_scripts import demo
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.dailydialog import DailyDialogBuilder
from hf_ssn.data_scripts.jsonl import JsonLinesBuilder, parse_dialogue
from hf_ssn.data_scripts.schema import SPLITS, Dialogue
from hf_ssn.modeling.errors import InputError

Source = str | PathLike[str]
BUILDERS = {".zip": DailyDialogBuilder, ".jsonl": JsonLinesBuilder}


class DemoBuilder(DialogueBuilder):
    def acts(self, found: set[str]) -> list[str]:
        return demo.ACTS

    def read(self) -> Iterator[Dialogue]:
        return (parse_dialogue(record, record["id"], None) for record in demo.demo_dialogues())


def find_builder(source: Source) -> DialogueBuilder:
    if source == "demo":
        return DemoBuilder([demo.SCRIPTS])
    path = Path(source).expanduser()
    if path.is_file():
        return BUILDERS.get(path.suffix.lower(), JsonLinesBuilder)([path])
    if not path.is_dir():
        raise InputError(f"{source}: no such file or folder. The built-in corpus is named demo.")
    for suffix, builder in BUILDERS.items():
        if files := [file for split in SPLITS if (file := path / f"{split}{suffix}").is_file()]:
            return builder(files)
    raise InputError(f"{source}: expected files named train, validation or test, ending in {' or '.join(BUILDERS)}.")


def read_dialogues(source: Source) -> Dataset:
    """Every dialogue of a source in its own order, with a `split` column."""
    return find_builder(source).build()


def load_dialogues(source: Source) -> DatasetDict:
    """Load `train`, `validation` and `test` dialogues, with `id`, `utterances`, `speakers`, `acts` and `meta`.

    Args:
        source: "demo", a JSON Lines file, one of DailyDialog's zips, or a folder with one such file for each split.
    """
    dialogues = read_dialogues(source)
    splits, table = dialogues["split"][:], dialogues.remove_columns("split")
    return DatasetDict(
        {split: table.select([row for row, name in enumerate(splits) if name == split]) for split in SPLITS}
    )


def data_digest(data: DatasetDict) -> str:
    """Equal for the same dialogues, wherever their files are."""
    digest = hashlib.sha256()
    for dialogues in data.values():
        for batch in dialogues.iter(batch_size=1000):
            digest.update(json.dumps(batch).encode())
    return digest.hexdigest()

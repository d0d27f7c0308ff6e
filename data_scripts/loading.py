"""From a source, as the user names it, to dialogues."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from datasets import Dataset, DatasetDict, load_from_disk

from hf_ssn.data_scripts.builder import DialogueBuilder, ReadOptions
from hf_ssn.data_scripts.corpora import downloads
from hf_ssn.data_scripts.corpora.dailydialog import LABEL_FILES, TEXT_FILES, DailyDialogBuilder
from hf_ssn.data_scripts.corpora.demo import SCRIPTS, DemoBuilder
from hf_ssn.data_scripts.corpora.swda import SwdaBuilder
from hf_ssn.data_scripts.formats.json_files import JsonBuilder
from hf_ssn.data_scripts.formats.records import RecordBuilder
from hf_ssn.data_scripts.formats.spreadsheets import CsvBuilder, WorkbookBuilder
from hf_ssn.data_scripts.formats.subtitles import CueBuilder, FilmTextBuilder, OpusBuilder
from hf_ssn.data_scripts.formats.tables import MemoryBuilder, ParquetBuilder, Rows
from hf_ssn.data_scripts.io.columns import parse_columns
from hf_ssn.data_scripts.io.files import File, files_in
from hf_ssn.data_scripts.notes import Notes
from hf_ssn.data_scripts.schema import SPLITS
from hf_ssn.data_scripts.splits import splits_by_name
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import open_repo

Source: TypeAlias = str | PathLike[str] | Rows | Mapping[str, Rows]
Columns = str | Mapping[str, Any] | None

BUILDERS: dict[str, type[DialogueBuilder]] = {
    **dict.fromkeys([".jsonl", ".json", ".ndjson"], JsonBuilder),
    **dict.fromkeys([".csv", ".tsv"], CsvBuilder),
    ".xlsx": WorkbookBuilder,
    ".parquet": ParquetBuilder,
    ".xml": OpusBuilder,
    **dict.fromkeys([".srt", ".vtt"], CueBuilder),
    ".txt": FilmTextBuilder,
}
HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?")

KNOWN_CORPORA = {DailyDialogBuilder: downloads.CORPORA["dailydialog"], SwdaBuilder: downloads.CORPORA["swda"]}


def _builder_for_files(source: str, files: Sequence[File], options: ReadOptions) -> DialogueBuilder:
    for corpus in (DailyDialogBuilder, SwdaBuilder):
        if own := corpus.own_files(files):
            others = [
                file.name for file in files if file not in own and file.suffix in BUILDERS and file.suffix != ".txt"
            ]
            return corpus(source, own, options, others)
    chosen = [file for file in files if file.suffix in BUILDERS]
    chosen = [file for file in chosen if file.suffix != ".txt"] or chosen  # Beside other data, it is a README.
    if all(issubclass(BUILDERS[file.suffix], RecordBuilder) for file in chosen):
        splits = splits_by_name([str(file.path) for file in chosen])
        chosen = [file for file in chosen if str(file.path) in splits or not splits]
    kinds = {BUILDERS[file.suffix]: file for file in chosen}
    if not kinds:
        raise InputError(f"{source}: expected files that end in {', '.join(BUILDERS)}, which may be in .zip or .gz.")
    if len(kinds) > 1:
        examples = " and ".join(str(file.path) for file in kinds.values())
        raise InputError(
            f"{source}: it holds several formats, as in {examples}. Pass one file, or a folder of one format."
        )
    names = {file.name for file in chosen}
    return kinds.popitem()[0](source, chosen, options, [file.name for file in files if file.name not in names])


def _builder_for_rows(source: str, rows: Any, options: ReadOptions) -> DialogueBuilder:
    splits = rows if isinstance(rows, Mapping) else {"": rows}
    if not all(isinstance(part, Dataset | list | tuple) for part in splits.values()):
        raise InputError(
            f"Expected a path, a name, a Dataset, a list, or a dictionary of splits, not {type(rows).__name__}. "
            "For a DataFrame, or a dictionary of columns, use Dataset.from_pandas or Dataset.from_dict."
        )
    return MemoryBuilder(source, splits, options)


def _builder(source: Source, options: ReadOptions) -> DialogueBuilder:
    if not isinstance(source, str | PathLike):
        return _builder_for_rows(f"The {type(source).__name__}", source, options)
    name, path = str(source), Path(source).expanduser()
    if source == "demo":
        return DemoBuilder(name, files_in(SCRIPTS), options)
    if (path / "dataset_dict.json").is_file() or ((path / "state.json").is_file() and any(path.glob("*.arrow"))):
        return _builder_for_rows(name, load_from_disk(str(path)), options)
    if name and path.exists():
        if not path.is_file() and not path.is_dir():
            raise InputError(f"{name}: expected a file or a folder. Save what a pipe gives to a file first.")
        beside = [
            other
            for label in sorted(LABEL_FILES)
            if path.name in TEXT_FILES and (other := path.with_name(label)).exists()
        ]
        return _builder_for_files(name, [file for part in (path, *beside) for file in files_in(part)], options)
    if isinstance(source, str) and name.lower() in downloads.CORPORA:
        return _builder_for_files(name, downloads.CORPORA[name.lower()].download(), options)
    looks_like_a_file = path.suffix.lower() in {*BUILDERS, ".zip", ".gz"} or path.parent.is_dir()
    if isinstance(source, str) and HUB_ID.fullmatch(name) and not looks_like_a_file:
        return _builder_for_rows(name, downloads.hub_dataset(name), options)
    raise InputError(f"{name}: no such file or folder. The corpora by name are demo, {', '.join(downloads.CORPORA)}.")


def find_builder(source: Source, columns: Columns = None, split_seed: int = 0) -> DialogueBuilder:
    builder = _builder(source, ReadOptions(parse_columns(columns), split_seed))
    if columns and not isinstance(builder, RecordBuilder):
        raise InputError(f"{builder.source}: this format has no columns to name.")
    return builder


class Dialogues(DatasetDict):
    def push_to_hub(self, repo_id: str, *args: Any, private: bool | None = None, **options: Any) -> Any:
        """As in `datasets`, but a new repository is private unless `private` is False."""
        repo = open_repo(repo_id, private, options.get("token"), repo_type="dataset")
        return super().push_to_hub(repo.id, *args, **options)


def by_split(dialogues: Dataset) -> DatasetDict:
    splits, table = dialogues["split"][:], dialogues.remove_columns("split")
    return Dialogues(
        {split: table.select([row for row, name in enumerate(splits) if name == split]) for split in SPLITS}
    )


def load_dialogues(source: Source, *, columns: Columns = None, split_seed: int = 0) -> DatasetDict:
    """Load `train`, `validation` and `test` dialogues, with `id`, `utterances`, `speakers`, `acts` and `meta`.

    Args:
        source: A file, a folder or an archive in one of the formats of docs/data.md; "demo", "dailydialog" or "swda";
            a Hub dataset; or a `Dataset`, a list, or a dictionary of either for each split.
        columns: The columns whose names are not usual ones, as in `{"text": "Unit", "act": ["act_a", "act_b"]}`. The
            roles are dialogue, text, speaker, act, order, split, group and meta. None turns a role off. A model
            learns only the meta columns, or keys of a record's `meta`, that are named here.
        split_seed: Seeds the split of data that states none.

    Raises:
        ValueError: The source cannot be read. The message names the file, the place and the cause.
    """
    builder = find_builder(source, columns, split_seed)
    dialogues = builder.build()
    if corpus := KNOWN_CORPORA.get(type(builder)):
        dialogues.info.citation, dialogues.info.license = f"files in the form of {corpus.credit}", corpus.licence
    elif isinstance(builder, DemoBuilder):
        dialogues.info.citation, dialogues.info.license = "hf-ssn's synthetic, model-written corpus", "Apache-2.0"
    elif isinstance(builder, MemoryBuilder) and isinstance(source, str) and not Path(source).expanduser().exists():
        dialogues.info.citation = f"the Hub dataset {source}"
    return by_split(dialogues)


def provenance(dialogues: Dataset) -> dict[str, Any]:
    """What a model card says of these dialogues. It never names a user's own files."""
    licence = dialogues.info.license
    licence_id = licence.partition(",")[0].lower().replace(" ", "-")
    described = {"source": dialogues.info.citation, "licence": licence, "licence_id": licence_id}
    described["split_seed"] = Notes.read(dialogues.info).split_seed
    return {"dialogues": len(dialogues), **{name: value for name, value in described.items() if value}}


def data_digest(data: DatasetDict) -> str:
    """Equal for the same dialogues, wherever their files are."""
    digest = hashlib.sha256()
    for dialogues in data.values():
        for batch in dialogues.iter(batch_size=1000):
            batch.pop("group", None)  # Its one effect is on the splits.
            digest.update(json.dumps(batch).encode())
    return digest.hexdigest()

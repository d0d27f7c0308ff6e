"""From a source, as the user names it, to dialogues."""

import hashlib
import json
import logging
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset, DatasetDict, DatasetInfo, IterableDataset, load_from_disk

from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.corpora import demo, downloads
from hf_ssn.data_scripts.corpora.dailydialog import LABEL_FILES, TEXT_FILES
from hf_ssn.data_scripts.detection.sources import detect
from hf_ssn.data_scripts.io.columns import parse_columns
from hf_ssn.data_scripts.io.files import Copy, File, files_in
from hf_ssn.data_scripts.notes import Notes
from hf_ssn.data_scripts.private import private
from hf_ssn.data_scripts.reading import parts
from hf_ssn.data_scripts.reading.containers import CONTAINERS, memory_part
from hf_ssn.data_scripts.schema import SPLITS
from hf_ssn.data_scripts.splits import split_in_name, splits_by_name
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import NOT_ASKED, hub_reason, is_mistyped

logger = logging.getLogger(__name__)

Rows: TypeAlias = Dataset | IterableDataset | Sequence[Any]
Source: TypeAlias = str | PathLike[str] | Rows | Mapping[str, Rows]
Columns = str | Mapping[str, Any] | None


def _contents(source: str | PathLike[str]) -> list[File] | Mapping[str, Rows]:
    """The files, or the splits of the dataset, that a path or a name stands for."""
    name, path = str(source), Path(source).expanduser()
    if (path / "dataset_dict.json").is_file() or ((path / "state.json").is_file() and any(path.glob("*.arrow"))):
        return saved if isinstance(saved := load_from_disk(str(path)), Mapping) else {"": saved}
    if name and path.exists():
        if not path.is_file() and not path.is_dir():
            raise InputError(f"{name}: expected a file or a folder. Save what a pipe gives to a file first.")
        labels = [path.with_name(label) for label in sorted(LABEL_FILES)] if path.name in TEXT_FILES else []
        return [file for part in (path, *filter(Path.exists, labels)) for file in files_in(part)]
    if isinstance(source, str) and name.lower() in downloads.CORPORA:
        return downloads.CORPORA[name.lower()].download()
    looks_like_a_file = path.suffix.lower() in {*CONTAINERS, ".zip", ".gz"}
    if isinstance(source, str) and downloads.HUB_ID.fullmatch(name) and not looks_like_a_file:
        if is_mistyped(name):
            raise InputError(f"{name}: no such file or folder. {NOT_ASKED}.")
        return downloads.hub_dataset(name)
    raise InputError(f"{name}: no such file or folder. The corpora by name are demo, {', '.join(downloads.CORPORA)}.")


def _in_memory(name: str, rows: Rows) -> Dataset | Sequence[Any]:
    """Readers go through their rows more than once. Only a `Dataset` has the names of a stream's class labels."""
    if not isinstance(rows, IterableDataset):
        return rows
    try:
        if not rows.features:
            return list(rows.with_format(None))
        tables = list(rows.with_format("arrow").iter(batch_size=1000))  # So no sound or picture is decoded.
    except Exception as error:  # Each of the stream's readers, and its HTTP client, has errors of its own.
        raise InputError(f"{name}: the stream failed: {hub_reason(error)}.") from error
    return Dataset(pa.concat_tables(tables), DatasetInfo(features=rows.features)) if tables else []


def _memory_parts(source: parts.Source, splits: Mapping[str, Rows]) -> list[parts.Part]:
    if not all(isinstance(rows, Dataset | IterableDataset | list | tuple) for rows in splits.values()):
        raise InputError(
            f"{source.name} is no source. Expected a path, a name, a Dataset, a list, or a dictionary of splits. "
            "For a DataFrame, or a dictionary of columns, use Dataset.from_pandas or Dataset.from_dict."
        )
    titles = list(map(str, splits))
    if len(training := [title for title in titles if split_in_name(title) == "train"]) > 1:
        rest = training[0].removeprefix("train")
        chosen = ",".join(title for title in titles if title.endswith(rest) and (rest or title.isalpha()))
        raise InputError(
            f"{source.name}: {' and '.join(training)} are different sets of training data. Pass only the splits that "
            f"you want: in a dictionary, or after a Hub dataset's name, as in owner/name#{chosen}."
        )
    if len(titles) > 1 and not splits_by_name(titles):
        logger.warning(f"{source.name}: {', '.join(titles)} are not train, validation and test, so all are split anew.")
    return [
        memory_part(
            source, f"{source.name}, {title}" if len(titles) > 1 else source.name, title, _in_memory(source.name, rows)
        )
        for title, rows in zip(titles, splits.values(), strict=True)
    ]


def find_builder(
    source: Source | Copy,
    columns: Columns = None,
    split_seed: int = 0,
    format: str | None = None,
    only_splits: bool = False,
) -> DialogueBuilder:
    """The arguments are those of `load_dialogues`, which reads `only_splits` where files are named after them."""
    name = str(source) if isinstance(source, str | PathLike) else f"The {type(source).__name__}"
    unread: list[tuple[str, str]] = []
    opened = parts.Source(
        name, parse_columns(columns), split_seed, only_splits, on_skip=lambda *what: unread.append(what)
    )
    if isinstance(source, Copy):
        opened.name, opened.files = source.name, source.files()
        found = detect(opened, [], format)
    elif isinstance(source, str) and source == "demo":
        if format:
            raise InputError("demo: it has no file whose format could be chosen.")
        opened.files, opened.parts, found = files_in(demo.SCRIPTS), [parts.Part(opened, name, "", "files")], demo.FORMAT
    elif not isinstance(source, str | PathLike):
        splits: Any = source if isinstance(source, Mapping) else {"": source}
        found = detect(opened, _memory_parts(opened, splits), format)
    elif isinstance(contents := _contents(source), Mapping):
        found = detect(opened, _memory_parts(opened, contents), format)
    else:
        opened.files = contents
        found = detect(opened, [], format)
    if columns and (found.holds != "records" or (found.export and not found.has_records)):
        raise InputError(f"{opened.name}: the format {found.name} has no columns to name.")
    return DialogueBuilder(opened, found, unread)


def by_split(dialogues: Dataset) -> DatasetDict:
    splits, table = dialogues.with_format("arrow")["split"][:], dialogues.remove_columns("split")
    return private(DatasetDict({split: table.select(np.flatnonzero(pc.equal(splits, split))) for split in SPLITS}))


def load_dialogues(
    source: Source, *, columns: Columns = None, split_seed: int = 0, format: str | None = None
) -> DatasetDict:
    """Load `train`, `validation` and `test` dialogues, with `id`, `utterances`, `speakers`, `acts` and `meta`.

    Args:
        source: A file, a folder or an archive in one of the formats of docs/data.md; "demo", "dailydialog" or "swda";
            a Hub dataset; or a `Dataset`, a list, an `IterableDataset`, which is read into memory, or a dictionary of
            those for each split.
        columns: The columns whose names are not usual ones, as in `{"text": "Unit", "act": ["act_a", "act_b"]}`. The
            roles are dialogue, text, response, speaker, act, order, id, parent, split, group and meta. None turns a
            role off. A model learns only the meta columns, or keys of a record's `meta`, that are named here.
        split_seed: Seeds the split of data that states none.
        format: The name of the format, such as "whatsapp". By default, the content tells.

    Raises:
        ValueError: The source cannot be read. The message names the file, the place and the cause.
    """
    builder = find_builder(source, columns, split_seed, format, only_splits=True)
    dialogues = builder.build()
    if corpus := downloads.CORPORA.get(builder.format.name):
        dialogues.info.citation, dialogues.info.license = f"files in the form of {corpus.credit}", corpus.licence
    elif builder.format is demo.FORMAT:
        dialogues.info.citation, dialogues.info.license = "hf-ssn's synthetic, model-written corpus", "Apache-2.0"
    elif not builder.source.files and isinstance(source, str) and not Path(source).expanduser().exists():
        dialogues.info.citation = f"the Hub dataset {source}"
    return by_split(dialogues)


def provenance(dialogues: Dataset) -> dict[str, Any]:
    """What a model card says of these dialogues. It never names a user's own files."""
    licence = dialogues.info.license
    licence_id = licence.partition(",")[0].lower().replace(" ", "-")
    described = {"source": dialogues.info.citation, "licence": licence, "licence_id": licence_id}
    notes = Notes.read(dialogues.info)
    known = {name: value for name, value in (described | {"split_seed": notes.split_seed}).items() if value}
    return {"dialogues": len(dialogues), **known, "split_columns": notes.split_columns}


def data_digest(data: DatasetDict) -> str:
    """Equal for the same dialogues, wherever their files are."""
    digest = hashlib.sha256()
    for dialogues in data.values():
        for batch in dialogues.iter(batch_size=1000):
            batch.pop("group", None)  # Its one effect is on the splits.
            digest.update(json.dumps(batch).encode())
    return digest.hexdigest()

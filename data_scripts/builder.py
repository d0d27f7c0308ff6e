"""The one `datasets` builder: the schema, a record of what was skipped, and a cache that follows content."""

import hashlib
import json
import logging
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from datasets import ArrowBasedBuilder, Dataset, DatasetInfo, Split, SplitGenerator

from hf_ssn.data_scripts.assembly.assembler import assemble
from hf_ssn.data_scripts.io.columns import plain
from hf_ssn.data_scripts.notes import Notes
from hf_ssn.data_scripts.reading.base import Call, Format, Message, Thread
from hf_ssn.data_scripts.reading.containers import CONTAINERS
from hf_ssn.data_scripts.reading.parts import Part, Source
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS, OPTIONAL_FEATURES, Dialogue, dialogue_features
from hf_ssn.data_scripts.splits import assign_split, split_key
from hf_ssn.modeling.errors import InputError

logger = logging.getLogger(__name__)

BATCH_CHARACTERS = 1_000_000
SKIPPED = "skipped.jsonl"
PACKAGE = Path(__file__).parents[1]
READERS = sorted([*PACKAGE.glob("data_scripts/**/*.py"), PACKAGE / "modeling/messages.py"])


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def batches_of(dialogues: Iterable[Dialogue], limit: int, a_dialogue: int, a_turn: int) -> Iterator[list[Dialogue]]:
    """A batch ends once it has `limit` characters. Besides its text, a dialogue and a turn each count for some."""
    batch, size = [], 0
    for dialogue in dialogues:
        batch.append(dialogue)
        size += a_dialogue + a_turn * len(dialogue["utterances"]) + sum(map(len, dialogue["utterances"]))
        if size >= limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class DialogueBuilder(ArrowBasedBuilder):
    """Builds one table in the source's order, with each dialogue's split as a column.

    Attributes:
        source: Its parts, and the user's options.
        format: That in which they are read.
        unread: The place and the reason of what was left out when the parts were chosen.
    """

    def __init__(self, source: Source, format: Format, unread: Sequence[tuple[str, str]] = ()) -> None:
        self.source, self.format, self.unread = source, format, unread
        self._reasons: Counter[str] = Counter()
        self._log: IO[str] | None = None
        source.on_skip = self.skip
        # `datasets` keys its cache on paths, and would serve stale rows after a file or a reader has changed.
        names = [(part.name, part.title, part.labels) for part in source.parts]
        digest = hashlib.sha256(ascii((format.name, source.given, source.split_seed, unread, names)).encode())
        for content in self._content():
            digest.update(content)
        super().__init__(dataset_name="hf_ssn", config_name=digest.hexdigest()[:32])

    def _content(self) -> Iterator[bytes]:
        """What tells this source from any other."""
        files = [file for file in self.source.files if file.suffix in CONTAINERS] or self.source.files
        yield from map(_file_digest, [*READERS, *dict.fromkeys(file.origin for file in files)])
        for part in self.source.parts:
            if part.container == "memory":
                yield from (ascii(record.value).encode() for record in part.records())

    def _items(self, parts: Sequence[Part]) -> Iterator[Message | Thread | Call]:
        for part in parts:
            yield from self.format.read(part)
            part.forget()

    def read(self) -> Iterator[Dialogue]:
        """The dialogues, with no word of what was skipped."""
        parts, self.source.state = self.source.parts, {}
        for together in [parts] if self.format.spans_parts else ([part] for part in parts):
            for dialogue in assemble(self._items(together), together[0]):
                records = dialogue["trace"].records
                dialogue["split"] = dialogue["split"] or (parts[records[0][0]] if records else together[0]).split
                yield dialogue

    def skip(self, place: str, reason: str) -> None:
        """Record something that is in the source and will not be in the table."""
        self._reasons[reason] += 1
        if self._log:
            self._log.write(json.dumps([place, reason]) + "\n")

    def build(self) -> Dataset:
        self.download_and_prepare()
        self._warn(Notes.read(self.info).skipped)
        return self.as_dataset(Split.TRAIN)

    def skipped(self) -> Iterator[tuple[str, str]]:
        """The place and the reason of all that `build` skipped."""
        with Path(self.cache_dir, SKIPPED).open(encoding="utf-8") as log:
            yield from (tuple(json.loads(line)) for line in log)

    def stream(self) -> Iterator[Dialogue]:
        """The dialogues one by one, with no table and no cache."""
        yield from self._read_all()
        self._warn(self.tally())

    def _read_all(self) -> Iterator[Dialogue]:
        self._reasons.clear()
        for place, reason in self.unread:
            self.skip(place, reason)
        utterances = 0
        unseen = {plain(key): key for key in self.source.given.get("meta", []) if key != "meta"}
        for dialogue in self.read():
            for key in dialogue["meta"] if unseen else ():
                unseen.pop(plain(key), None)
            utterances += len(dialogue["utterances"])
            yield dialogue
        if not utterances:
            raise InputError(f"{self.source.name}: there are no utterances. {self.tally()}".strip())
        if unseen:
            raise InputError(f"{self.source.name}: no dialogue has the meta key {min(unseen.values())!r}.")

    def tally(self) -> str:
        """What `stream` has skipped."""
        counts = "; ".join(f"{reason} ({count:,})" for reason, count in self._reasons.most_common())
        return counts and f"Skipped: {counts}."

    def _warn(self, tally: str) -> None:
        if tally:
            logger.warning(f"{tally} `hf-ssn data` says where.")

    def _label_map(self, found: set[str]) -> list[str]:
        if (
            found == set(DAILYDIALOG_ACTS) and not self.source.declared_acts
        ):  # So that JSON Lines gives back the same ids.
            return DAILYDIALOG_ACTS
        return [*self.source.declared_acts, *sorted(found.difference(self.source.declared_acts))]

    def _info(self) -> DatasetInfo:
        return DatasetInfo()  # The features depend on the acts: `_split_generators` sets them, and the cache has them.

    def _split_generators(self, dl_manager: Any) -> list[SplitGenerator]:
        # Reading here, into a spool, finds the acts before the first table is written. It also raises a reader's errors
        # as they are, where `datasets` would hide those from `_generate_tables`. `_output_dir` is a temporary folder
        # that becomes the cache only if all goes well.
        Path(self._output_dir).chmod(0o700)  # It holds the text of files that others may not be allowed to read.
        spool = tempfile.TemporaryFile(dir=self._output_dir)  # noqa: SIM115
        acts: set[Any] = set()
        keys: set[str] = set()
        count = 0
        with ExitStack() as on_error, Path(self._output_dir, SKIPPED).open("w", encoding="utf-8") as log:
            on_error.callback(spool.close)  # Windows cannot delete the folder while the spool is open.
            self._log = log
            for batch in batches_of(self._read_all(), BATCH_CHARACTERS, a_dialogue=100, a_turn=0):
                acts.update(*(dialogue["acts"] for dialogue in batch))
                keys.update(*batch)
                for dialogue in batch:
                    dialogue.pop("trace", None)
                pickle.dump(batch, spool)
                count += 1
            on_error.pop_all()
        self._log = None
        names = self._label_map(acts - {None})
        self.info.features = dialogue_features(names, keys & OPTIONAL_FEATURES.keys())
        meta_features = [*self.source.declared_meta, *self.source.given.get("meta", [])]
        split_columns = {role: names for role, names in self.source.given.items() if role in ("split", "group")}
        Notes(meta_features, self.source.split_seed, self.tally(), split_columns).write(self.info)
        return [SplitGenerator(Split.TRAIN, gen_kwargs={"spool": spool, "count": count, "names": tuple(names)})]

    def _generate_tables(self, spool: IO[bytes], count: int, names: Sequence[str]) -> Iterator[tuple[int, pa.Table]]:
        labels, seed = {name: number for number, name in enumerate(names)}, self.source.split_seed
        with spool:
            spool.seek(0)
            for key in range(count):
                rows = pickle.load(spool)
                for row in rows:
                    row["acts"] = [labels.get(act, -1) for act in row["acts"]]
                    row["meta"] = json.dumps(row["meta"])
                    row["split"] = row["split"] or assign_split(split_key(row), seed)
                    row.setdefault("references", [[]] * len(row["acts"]))
                yield key, pa.Table.from_pylist(rows, self.info.features.arrow_schema)

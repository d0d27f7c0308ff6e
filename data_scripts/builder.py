"""A source's dialogues, as a stream or as a table, with a record of what was skipped."""

import hashlib
import json
import logging
import mmap
import pickle
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from datasets import Dataset, DatasetInfo, Split
from datasets.fingerprint import generate_random_fingerprint

from hf_ssn.data_scripts.assembly.assembler import assemble
from hf_ssn.data_scripts.io.columns import plain
from hf_ssn.data_scripts.notes import Notes
from hf_ssn.data_scripts.reading.base import Call, Format, Message, Thread
from hf_ssn.data_scripts.reading.parts import Part, Source
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS, OPTIONAL_FEATURES, Dialogue, dialogue_features
from hf_ssn.data_scripts.splits import assign_split, split_key
from hf_ssn.modeling.errors import InputError

logger = logging.getLogger(__name__)

BATCH_CHARACTERS = 1_000_000


def _stamp(path: Path) -> tuple[int, ...]:
    """It differs once the file has been written to or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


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


class DialogueBuilder:
    """Reads a source in its own order. It keeps no cache, which would be a copy of users' text that outlives its file.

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
        self._stamps = {file.origin: _stamp(file.origin) for file in source.files}

    def check_unchanged(self) -> None:
        """Refuse to pair what two readings have found, if a file has changed between them."""
        if any(_stamp(path) != stamp for path, stamp in self._stamps.items()):
            raise InputError(f"{self.source.name} changed while it was scored. Repeat the command, or score a copy.")

    def _source_digest(self) -> str:
        """Equal for the same files and options, however a version of this package reads them."""
        digest = hashlib.sha256(ascii((self.source.given, self.source.split_seed)).encode())
        for path in dict.fromkeys(part.file.origin for part in self.source.parts if part.file) or self._stamps:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest() if self._stamps else ""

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

    def skipped(self) -> Iterator[tuple[str, str]]:
        """The place and the reason of all that `build` skipped."""
        if self._log:
            self._log.seek(0)
            yield from (tuple(json.loads(line)) for line in self._log)

    def stream(self) -> Iterator[Dialogue]:
        """The dialogues one by one, with no table."""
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
        if tally := self.tally():
            logger.warning(f"{tally} `hf-ssn data` says where.")

    def tally(self) -> str:
        """What `stream` has skipped."""
        counts = "; ".join(f"{reason} ({count:,})" for reason, count in self._reasons.most_common())
        return counts and f"Skipped: {counts}."

    def _label_map(self, found: set[str]) -> list[str]:
        if (
            found == set(DAILYDIALOG_ACTS) and not self.source.declared_acts
        ):  # So that JSON Lines gives back the same ids.
            return DAILYDIALOG_ACTS
        return [*self.source.declared_acts, *sorted(found.difference(self.source.declared_acts))]

    def build(self) -> Dataset:
        """One table, with each dialogue's split as a column. It is mapped from a temporary file that has no name."""
        self._log = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        weakref.finalize(self, self._log.close)
        with tempfile.TemporaryFile() as spool, tempfile.TemporaryFile() as file:
            count, info = self._spool(spool)
            spool.seek(0)
            with pa.ipc.new_stream(file, info.features.arrow_schema) as writer:
                for _ in range(count):
                    writer.write_table(self._table(pickle.load(spool), info))
            file.flush()
            table = pa.ipc.open_stream(pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))).read_all()
        return Dataset(table, info, Split.TRAIN, fingerprint=generate_random_fingerprint())

    def _spool(self, spool: IO[bytes]) -> tuple[int, DatasetInfo]:
        """Write the dialogues in batches, as the table's features are known only once all the acts are."""
        acts: set[Any] = set()
        keys: set[str] = set()
        count = 0
        for batch in batches_of(self.stream(), BATCH_CHARACTERS, a_dialogue=100, a_turn=0):
            acts.update(*(dialogue["acts"] for dialogue in batch))
            keys.update(*batch)
            for dialogue in batch:
                dialogue.pop("trace", None)
            pickle.dump(batch, spool)
            count += 1
        info = DatasetInfo(features=dialogue_features(self._label_map(acts - {None}), keys & OPTIONAL_FEATURES.keys()))
        meta_features = [*self.source.declared_meta, *self.source.given.get("meta", [])]
        split_columns = {role: names for role, names in self.source.given.items() if role in ("split", "group")}
        Notes(meta_features, self.source.split_seed, self.tally(), split_columns, self._source_digest()).write(info)
        return count, info

    def _table(self, rows: list[dict[str, Any]], info: DatasetInfo) -> pa.Table:
        labels = {name: number for number, name in enumerate(info.features["acts"].feature.names)}
        for row in rows:
            row["acts"] = [labels.get(act, -1) for act in row["acts"]]
            row["meta"] = json.dumps(row["meta"])
            row["split"] = row["split"] or assign_split(split_key(row), self.source.split_seed)
            row.setdefault("references", [[]] * len(row["acts"]))
        return pa.Table.from_pylist(rows, info.features.arrow_schema)

"""Parquet files, `datasets` objects and lists in memory."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Dataset, Features, Json

from hf_ssn.data_scripts.builder import ReadOptions
from hf_ssn.data_scripts.formats.records import Part, RecordBuilder, Records
from hf_ssn.data_scripts.io.columns import DIALOGUE_COLUMNS, UTTERANCE_COLUMNS, candidates
from hf_ssn.data_scripts.io.files import Allowance, File
from hf_ssn.data_scripts.schema import Dialogue
from hf_ssn.data_scripts.splits import splits_by_name
from hf_ssn.modeling.errors import InputError

logger = logging.getLogger(__name__)

BATCH_ROWS = 500
Rows: TypeAlias = Dataset | Sequence[Any]


def _decoder(feature: Any) -> Callable[[Any], Any] | None:
    """What turns a stored value into a plain one, with class labels by name. None if it is plain already."""
    if isinstance(feature, ClassLabel):
        return dict(enumerate(feature.names)).get
    if isinstance(feature, Json):
        return lambda text: text and json.loads(text)
    if isinstance(feature, Mapping) and (fields := {k: d for k, part in feature.items() if (d := _decoder(part))}):
        return lambda row: row and row | {key: decode(row[key]) for key, decode in fields.items()}
    if hasattr(feature, "feature") and (decode := _decoder(feature.feature)):
        return lambda values: values and list(map(decode, values))
    return None


class ArrowBuilder(RecordBuilder):
    def decoded(self, name: str, features: Features, batches: Iterable[pa.Table | pa.RecordBatch]) -> Records:
        for usual in (DIALOGUE_COLUMNS, UTTERANCE_COLUMNS):
            for column in candidates(list(features), "act", usual, self.options.columns):
                if isinstance(labels := getattr(features[column], "feature", features[column]), ClassLabel):
                    acts = (act.strip().lower() for act in labels.names)
                    self.declared_acts = list(dict.fromkeys([*self.declared_acts, *filter(None, acts)]))
        decode = _decoder(features)
        rows = (row for batch in batches for row in batch.to_pylist())
        for number, row in enumerate(rows, start=1):
            yield f"{name}, row {number}", decode(row) if decode else row


class ParquetBuilder(ArrowBuilder):
    def records(self, file: File) -> Records:
        try:
            with file.open() as stream:
                table = pq.ParquetFile(stream)
                groups = map(table.metadata.row_group, range(table.num_row_groups))
                Allowance(file.origin).spend(sum(group.total_byte_size for group in groups))
                features = Features.from_arrow_schema(table.schema_arrow)
                yield from self.decoded(file.name, features, table.iter_batches(BATCH_ROWS))
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(f"{file.name}: the Parquet file is damaged or cut short ({error}).") from None


class MemoryBuilder(ArrowBuilder):
    """Reads `Dataset`s and lists. `splits` has each under its name."""

    def __init__(self, source: str, splits: Mapping[str, Rows], options: ReadOptions) -> None:
        self.splits = splits
        super().__init__(source, [], options)

    def content(self) -> Iterator[bytes]:
        for part in self.parts():
            yield from (ascii(record).encode() for record in part.records)
        yield ascii((list(self.splits), self.declared_acts)).encode()

    def read(self) -> Iterator[Dialogue]:
        titles = list(map(str, self.splits))
        if len(titles) > 1 and not splits_by_name(titles):
            logger.warning(
                f"{self.source}: {', '.join(titles)} are not train, validation and test, so all are split anew."
            )
        return super().read()

    def parts(self) -> list[Part]:
        names = {title: f"{self.source}, {title}" if len(self.splits) > 1 else self.source for title in self.splits}
        return [Part(name, str(title), self._records(name, self.splits[title])) for title, name in names.items()]

    def _records(self, name: str, rows: Rows) -> Records:
        if isinstance(rows, Dataset):
            return self.decoded(name, rows.features, rows.with_format("arrow").iter(BATCH_ROWS))
        return ((f"{name}, item {number}", row) for number, row in enumerate(rows, start=1))

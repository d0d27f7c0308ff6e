"""The rows of Parquet files and of `datasets` objects, with class labels by name."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Dataset, Features, Json

from hf_ssn.data_scripts.io.files import Allowance, File
from hf_ssn.modeling.errors import InputError

BATCH_ROWS = 500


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


def _rows(name: str, features: Features, batches: Iterable[pa.Table | pa.RecordBatch]) -> Iterator[tuple[str, Any]]:
    decode = _decoder(features)
    rows = (row for batch in batches for row in batch.to_pylist())
    for number, row in enumerate(rows, start=1):
        yield f"{name}, row {number}", decode(row) if decode else row


def class_labels(features: Features) -> dict[str, list[str]]:
    """The names of the classes of each column that holds class labels, or lists of them."""
    inner = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    return {column: feature.names for column, feature in inner.items() if isinstance(feature, ClassLabel)}


def dataset_rows(name: str, rows: Dataset) -> Iterator[tuple[str, Any]]:
    return _rows(name, rows.features, rows.with_format("arrow").iter(BATCH_ROWS))


@contextmanager
def parquet(file: File) -> Iterator[pq.ParquetFile]:
    try:
        with file.open() as stream:
            table = pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)  # Or it holds whole row groups.
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            Allowance(file.origin).spend(sum(group.total_byte_size for group in groups))
            yield table
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{file.name}: the Parquet file is damaged or cut short ({error}).") from None


def parquet_schema(file: File) -> pa.Schema:
    with parquet(file) as table:
        return table.schema_arrow


def parquet_features(file: File) -> Features:
    with parquet(file) as table:
        return Features.from_arrow_schema(table.schema_arrow)


def parquet_batches(file: File) -> Iterator[pa.RecordBatch]:
    with parquet(file) as table:
        yield from table.iter_batches(BATCH_ROWS, use_threads=False)


def parquet_rows(file: File) -> Iterator[tuple[str, Any]]:
    with parquet(file) as table:
        yield from _rows(file.name, parquet_features(file), table.iter_batches(BATCH_ROWS, use_threads=False))

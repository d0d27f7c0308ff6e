"""A corpus as a file: its dialogues, its order triples or its act examples, in JSON Lines or Parquet."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Dataset, Features, Json, List, Value

from hf_ssn.data_scripts.examples import reply_meta
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.data_scripts.schema import act_names, named_acts
from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_generator import ActGeneratorConfig
from hf_ssn.modeling.modeling_ssn import SSNConfig

Rows = Iterator[dict[str, Any]]

TEXT, TEXTS = Value("string"), List(Value("string"))
TRIPLES = ("target", "ordered_reference", "misordered_reference")


def _dialogues(dialogues: Dataset) -> Rows:
    names = act_names(dialogues)
    return ({**row, "acts": named_acts(row["acts"], names)} for row in dialogues)


def _examples(dialogues: Dataset) -> Rows:
    """`context`, `speakers`, `act` and `meta` are as the `dialogue-reply` pipeline takes them."""
    for row in _dialogues(dialogues):
        for turn in range(1, len(row["utterances"])):
            start = max(0, turn - ActGeneratorConfig.context_window)
            yield {
                "id": row["id"],
                "turn": turn,
                "context": row["utterances"][start:turn],
                "reply": row["utterances"][turn],
                "speakers": row["speakers"][start : turn + 1],
                "act": row["acts"][turn],
                "meta": reply_meta(row["meta"], row["speakers"][turn]),
                "split": row["split"],
            }


def _triples(dialogues: Dataset) -> Rows:
    """An ordered and a misordered target for each turn that strict sampling can judge. Padding is empty text."""
    for seed, row in enumerate(dialogues):
        texts = ["", *row["utterances"]]
        _, samples, labels = order_triples([row["utterances"]], "strict", SSNConfig.context_window, 1, [seed])
        for turns, label in zip(samples.tolist(), labels.tolist(), strict=True):
            pairs = [[texts[turn : turn + 2] if turn >= 0 else ["", ""] for turn in triple] for triple in turns]
            parts = dict(zip(TRIPLES, pairs, strict=True))
            yield {"id": row["id"], **parts, "turns": turns, "label": int(label), "split": row["split"]}


KINDS: dict[str, Callable[[Dataset], Rows]] = {"dialogues": _dialogues, "triples": _triples, "examples": _examples}


def _features(kind: str, dialogues: Dataset) -> Features:
    if kind == "triples":
        turns, label = List(List(Value("int64"))), ClassLabel(names=["ordered", "misordered"])
        return Features(id=TEXT, **dict.fromkeys(TRIPLES, List(TEXTS)), turns=turns, label=label, split=TEXT)
    if kind == "examples":
        turn = Value("int64")
        return Features(
            id=TEXT, turn=turn, context=TEXTS, reply=TEXT, speakers=TEXTS, act=TEXT, meta=Json(), split=TEXT
        )
    return dialogues.features


def _write_jsonl(dialogues: Dataset, kind: str, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in KINDS[kind](dialogues))


def _write_parquet(dialogues: Dataset, kind: str, path: Path) -> None:
    schema = _features(kind, dialogues).arrow_schema
    rows = iter(dialogues) if kind == "dialogues" else KINDS[kind](dialogues)  # Parquet keeps the class labels.
    with pq.ParquetWriter(path, schema) as writer:
        while batch := [{**row, "meta": json.dumps(row.get("meta"))} for row in islice(rows, 2000)]:
            writer.write_table(pa.Table.from_pylist(batch, schema))


WRITERS = {".jsonl": _write_jsonl, ".parquet": _write_parquet}


def check_export_name(path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"{path}: the output's name must end in {' or '.join(WRITERS)}.")


def export(dialogues: Dataset, path: Path, kind: str = "dialogues", overwrite: bool = False) -> None:
    """Write dialogues that have a `split` column."""
    check_export_name(path)
    with whole_or_nothing(path, overwrite) as partial:
        WRITERS[path.suffix.lower()](dialogues, kind, partial)

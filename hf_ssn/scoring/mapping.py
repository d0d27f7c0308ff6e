"""Scoring a batch of a `datasets` object, streamed or not."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from hf_ssn.data_scripts.loading import Columns, find_builder
from hf_ssn.modeling.errors import InputError
from hf_ssn.scoring.job import Job
from hf_ssn.scoring.results import OF_A_DIALOGUE, OF_ITS_TURNS, PREFIX, added_columns

if TYPE_CHECKING:
    from hf_ssn.scoring.scorer import CoherenceScorer

USAGE = "Call it as dataset.map(scorer.score_batch, batched=True), on rows that each hold one whole dialogue."


class Column(list[Any]):
    """Values that know their type. `datasets` would guess it from the first batch, which may have no fault at all."""

    def __init__(self, values: Any = (), kind: pa.DataType | None = None) -> None:
        super().__init__(values)
        self.kind = kind

    def __arrow_array__(self, type: pa.DataType | None = None) -> pa.Array:
        return pa.array(list(self), type or self.kind)


def scored_columns(
    scorer: "CoherenceScorer", batch: Mapping[str, Sequence[Any]], columns: Columns, speaker: str | None
) -> dict[str, list[Any]]:
    lists = {name: batch[name] for name in batch}
    if not all(isinstance(values, list) for values in lists.values()) or len(set(map(len, lists.values()))) != 1:
        raise InputError(
            f"Expected a batch, with a list of the same length for each column, and no format set. {USAGE}"
        )
    rows = [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]
    results: list[dict[str, Any]] = [{} for _ in rows]
    try:
        dialogues = list(find_builder(rows, columns).read()) if rows else []
    except InputError as error:
        raise InputError(f"{error} {USAGE}") from None
    job = Job(scorer, speaker=speaker)
    if speaker not in scorer.found_speakers:  # A later batch need not have them.
        job.check(dialogues)
        scorer.found_speakers.add(speaker)
    for scored in job.run(dialogues):
        records = scored.dialogue["trace"].records
        if len(set(records)) != 1 or results[records[0][1]]:
            raise InputError(f"These rows are not a dialogue each. {USAGE} hf_ssn.load_dialogues makes such rows.")
        results[records[0][1]] = scored.result(job.version)
    kinds = added_columns(OF_A_DIALOGUE | OF_ITS_TURNS, scorer.model.finds_pushback)
    return {f"{PREFIX}_{key}": Column((own.get(key) for own in results), kind) for key, kind in kinds.items()}

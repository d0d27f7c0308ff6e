"""What the models learn from, derived from dialogues: act-labelled examples and order triples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset, Features, Json, List, Value
from torch import Tensor

from hf_ssn.data_scripts.schema import act_names, named_acts
from hf_ssn.modeling.triples import DRAWS_PER_SAMPLE, order_turns, sample_triples

EXAMPLE_FEATURES = Features(
    context=List(Value("string")),
    speakers=List(Value("string")),
    reply=Value("string"),
    act=Value("string"),
    meta=Json(),
)
MIN_META_DIALOGUES = 5


def act_examples(dialogues: Dataset, context_window: int) -> Dataset:
    """One row for each utterance after a dialogue's first. `speakers` ends with the replier; `act` may be None."""
    names = act_names(dialogues)

    def explode(batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        rows: dict[str, list[Any]] = {column: [] for column in EXAMPLE_FEATURES}
        columns = (batch[column] for column in ("utterances", "speakers", "acts", "meta"))
        for utterances, speakers, labels, meta in zip(*columns, strict=True):
            for turn in range(1, len(utterances)):
                start = max(0, turn - context_window)
                rows["context"].append(utterances[start:turn])
                rows["speakers"].append(speakers[start : turn + 1])
            rows["reply"] += utterances[1:]
            rows["act"] += named_acts(labels[1:], names)
            rows["meta"] += [meta] * len(utterances[1:])
        return rows

    return dialogues.map(
        explode,
        batched=True,
        remove_columns=dialogues.column_names,
        features=EXAMPLE_FEATURES,
        keep_in_memory=True,
        load_from_cache_file=False,
        desc="Deriving examples",
    )


def meta_values(dialogues: Dataset) -> dict[str, list[str]]:
    """Each meta feature's values that are common enough to learn, which leaves out ids and timestamps."""
    counts = Counter(item for meta in dialogues["meta"][:] for item in meta.items())
    values = defaultdict(list)
    for (name, value), count in sorted(counts.items()):
        if count >= MIN_META_DIALOGUES:
            values[name].append(value)
    return dict(values)


def order_triples(
    dialogues: Sequence[Sequence[str]],
    sampling: str,
    context_window: int,
    samples: int,
    generator: torch.Generator | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Balanced triples: each of `samples` draws for every turn that can be judged, both ordered and misordered.

    Returns:
        For each triple, its dialogue's index [n], its target and references [n, 3, 3], and whether the target is
        misordered [n].
    """
    targets = [(row, turn) for row, dialogue in enumerate(dialogues) for turn in order_turns(len(dialogue), sampling)]
    owners, turns = torch.tensor(targets, dtype=torch.long).view(-1, 2).repeat_interleave(2 * samples, dim=0).unbind(1)
    draws = torch.rand(len(turns) // 2, DRAWS_PER_SAMPLE, generator=generator).repeat_interleave(2, dim=0)
    misordered = torch.arange(len(turns)) % 2 == 1
    return owners, sample_triples(turns, misordered, draws, sampling, context_window), misordered

"""A corpus as a summary and as a file."""

import json
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

from datasets import Dataset, DatasetDict

from hf_ssn.data_scripts.schema import act_names, named_acts
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.modeling.errors import InputError


def summary(data: DatasetDict) -> dict[str, Any]:
    """Each split's counts of dialogues, utterances and acts."""
    result = {}
    for split, dialogues in data.items():
        labels = Counter(chain.from_iterable(dialogues["acts"][:]))
        result[split] = {
            "dialogues": len(dialogues),
            "utterances": labels.total(),
            "acts": {name: labels[label] for label, name in enumerate(act_names(dialogues))},
            "without_act": labels[-1],
        }
        if split != "train":
            result[split]["copies_of_training"] = len(dialogues) - len(without_copies(dialogues, data["train"]))
    return result


def write_jsonl(dialogues: Dataset, path: Path) -> None:
    """One dialogue a line, with acts by name. The file appears whole or not at all."""
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"{path}: the output is JSON Lines, so its name must end in .jsonl.")
    names, partial = act_names(dialogues), path.with_name(path.name + ".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("w", encoding="utf-8") as file:
            for row in dialogues:
                print(json.dumps({**row, "acts": named_acts(row["acts"], names)}, ensure_ascii=False), file=file)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

"""The one dialogue schema that every reader yields."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from datasets import ClassLabel, Dataset, Features, Json, List, Value

SPLITS = ("train", "validation", "test")


class Dialogue(TypedDict):
    """A dialogue as a reader yields it and as `hf-ssn data` writes it: acts by name, and None where unknown."""

    id: str
    utterances: list[str]
    speakers: list[str]
    acts: list[str | None]
    meta: dict[str, str]
    split: str


def dialogue_features(acts: Sequence[str]) -> Features:
    """In a dataset an act is a class label, and -1 where unknown."""
    return Features(
        id=Value("string"),
        utterances=List(Value("string")),
        speakers=List(Value("string")),
        acts=List(ClassLabel(names=list(acts))),
        meta=Json(),
        split=Value("string"),
    )


def act_names(dialogues: Dataset) -> list[str]:
    """The acts of the whole corpus. They are the same in every split, whichever of them it holds."""
    return list(dialogues.features["acts"].feature.names)


def named_acts(labels: Sequence[int], names: Sequence[str]) -> list[str | None]:
    return [names[label] if label >= 0 else None for label in labels]


def alternating_speakers(num_utterances: int) -> list[str]:
    return ["AB"[turn % 2] for turn in range(num_utterances)]


def column(dialogues: Dataset, name: str) -> Iterator[Any]:
    """A column's values, without holding them all."""
    for batch in dialogues.select_columns(name).iter(batch_size=1000):
        yield from batch[name]


def all_utterances(dialogues: Dataset) -> Iterator[str]:
    return (text for utterances in column(dialogues, "utterances") for text in utterances)

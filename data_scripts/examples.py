"""What the generators learn from: each reply with its context, its act and its meta features."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from datasets import Dataset

from hf_ssn.data_scripts.io.columns import plain
from hf_ssn.data_scripts.notes import Notes
from hf_ssn.data_scripts.schema import act_names, column
from hf_ssn.modeling.prompts import Prompt, floor_of

MIN_META_DIALOGUES = 5


class Example(NamedTuple):
    prompt: Prompt
    reply: str


def reply_meta(meta: Mapping[str, str], replier: str) -> dict[str, str]:
    """A dialogue's meta as one speaker sees it: for A, `A.age` is `own.age` and `B.age` is `other.age`."""
    if not any(name.startswith(f"{replier}.") for name in meta):
        return dict(meta)
    parts = ((*name.partition("."), value) for name, value in meta.items())
    return {
        f"{'own' if who == replier else 'other'}.{trait}" if dot else who: value for who, dot, trait, value in parts
    }


class ActExamples(torch.utils.data.Dataset[Example]):
    """One example for each utterance after a dialogue's first. Each utterance is stored once, not once a context.

    Args:
        replies: For each utterance, whether it is one to learn. By default, all are.
        stride: A context starts at a multiple of this turn, so that neighbouring examples start alike.

    Attributes:
        texts: Every utterance, one dialogue after another.
        places, turns: For each example, its reply's place in `texts` and in its dialogue.
    """

    def __init__(
        self, dialogues: Dataset, context_window: int, replies: np.ndarray | None = None, stride: int = 1
    ) -> None:
        self.stride, self.systems = stride, dialogues["system"][:] if "system" in dialogues.column_names else None
        self.context_window, self.names, self.meta = context_window, [*act_names(dialogues), None], dialogues["meta"][:]
        tables = list(dialogues.select_columns(["utterances", "speakers", "acts"]).with_format("arrow").iter(10_000))

        def joined(name: str, kind: pa.DataType) -> pa.Array:
            chunks = [chunk.cast(pa.large_list(kind)) for table in tables for chunk in table[name].chunks]
            return pa.chunked_array(chunks, pa.large_list(kind)).combine_chunks()

        utterances = joined("utterances", pa.large_string())
        self.texts, self.speakers = utterances.flatten(), joined("speakers", pa.large_string()).flatten()
        self.acts = joined("acts", pa.int32()).flatten().to_numpy()
        sizes = utterances.value_lengths().to_numpy()
        dialogue_index = np.repeat(np.arange(len(sizes)), sizes)
        turns = np.arange(len(dialogue_index)) - (sizes.cumsum() - sizes)[dialogue_index]
        self.places = (turns if replies is None else turns * replies).nonzero()[0]
        self.turns, self.dialogue_index = turns[self.places], dialogue_index[self.places]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Example:
        place, turn, dialogue = int(self.places[index]), int(self.turns[index]), self.dialogue_index[index]
        size = turn - math.ceil(max(0, turn - self.context_window) / self.stride) * self.stride
        *context, reply = self.texts.slice(place - size, size + 1).to_pylist()
        speakers = self.speakers.slice(place - size, size + 1).to_pylist()
        meta = reply_meta(self.meta[dialogue], speakers[-1])
        act, system = self.names[self.acts[place]], (self.systems and self.systems[dialogue]) or ""
        return Example(Prompt(context, floor_of(speakers, size), act, meta, system=system), reply)

    def columns(self) -> tuple[list[Prompt], list[str]]:
        """Every prompt, and every reply."""
        rows = [self[index] for index in range(len(self))]
        return [row.prompt for row in rows], [row.reply for row in rows]


def turns_of(utterances: Sequence[str], speakers: Sequence[str], window: int) -> list[Example]:
    """Every utterance of a dialogue, the first included, with its newest context."""
    spans = ((max(0, turn - window), turn) for turn in range(len(utterances)))
    return [
        Example(
            Prompt(utterances[start:turn], floor_of(speakers[start : turn + 1], turn - start), None, {}),
            utterances[turn],
        )
        for start, turn in spans
    ]


def meta_values(dialogues: Dataset) -> dict[str, list[str]]:
    """The values that are common enough to learn, of each meta key that the user named or the corpus declares."""
    named = set(map(plain, Notes.read(dialogues.info).meta_features))
    counts: Counter[tuple[str, str]] = Counter()
    for meta, speakers in zip(column(dialogues, "meta"), column(dialogues, "speakers"), strict=True):
        features = {key: value for key, value in meta.items() if plain(key) in named}
        counts.update({item for speaker in set(speakers) for item in reply_meta(features, speaker).items()})
    values = defaultdict(list)
    for (name, value), count in sorted(counts.items()):
        if count >= MIN_META_DIALOGUES:
            values[name].append(value)
    return dict(values)

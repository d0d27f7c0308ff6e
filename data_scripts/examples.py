"""What the models learn from, derived from dialogues: act-labelled examples and order triples."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from datasets import Dataset
from torch import Tensor

from hf_ssn.data_scripts.io.columns import plain
from hf_ssn.data_scripts.notes import Notes
from hf_ssn.data_scripts.schema import act_names, column, named_acts
from hf_ssn.modeling.encoding import Tokens
from hf_ssn.modeling.prompts import Prompt, floor_of
from hf_ssn.modeling.triples import DRAWS_PER_SAMPLE, order_turns, sample_triples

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

    Attributes:
        texts: Every utterance, one dialogue after another.
        places, turns: For each example, its reply's place in `texts` and in its dialogue.
    """

    def __init__(self, dialogues: Dataset, context_window: int) -> None:
        self.context_window, self.names, self.meta = context_window, [*act_names(dialogues), None], dialogues["meta"][:]
        tables = list(dialogues.select_columns(["utterances", "speakers", "acts"]).with_format("arrow").iter(10_000))

        def joined(name: str, kind: pa.DataType) -> pa.Array:
            chunks = [chunk.cast(pa.large_list(kind)) for table in tables for chunk in table[name].chunks]
            return pa.chunked_array(chunks, pa.large_list(kind)).combine_chunks()

        utterances = joined("utterances", pa.large_string())
        self.texts, self.speakers = utterances.flatten(), joined("speakers", pa.large_string()).flatten()
        self.acts = joined("acts", pa.int32()).flatten().to_numpy()
        sizes = utterances.value_lengths().to_numpy()
        owners = np.repeat(np.arange(len(sizes)), sizes)
        turns = np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
        self.places = turns.nonzero()[0]
        self.turns, self.owners = turns[self.places], owners[self.places]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: int) -> Example:
        place, size = int(self.places[index]), min(int(self.turns[index]), self.context_window)
        *context, reply = self.texts.slice(place - size, size + 1).to_pylist()
        speakers = self.speakers.slice(place - size, size + 1).to_pylist()
        meta = reply_meta(self.meta[self.owners[index]], speakers[-1])
        return Example(Prompt(context, floor_of(speakers, size), self.names[self.acts[place]], meta), reply)

    def columns(self) -> tuple[list[Prompt], list[str]]:
        """Every prompt, and every reply."""
        rows = [self[index] for index in range(len(self))]
        return [row.prompt for row in rows], [row.reply for row in rows]


@dataclass
class Window:
    """Consecutive utterances of a dialogue. `first` is the place of the first among all the corpus's utterances."""

    first: int
    utterances: list[str]
    speakers: list[str]
    acts: list[str | None]
    known: Tokens = field(default_factory=dict)


class Windows(torch.utils.data.Dataset[Window]):
    """Dialogues cut to at most `size` utterances, so that a film costs a batch no more than a chat does.

    The last turn of one window opens the next. Windows of under `shortest` utterances are left out.
    """

    def __init__(self, dialogues: Dataset, size: int, shortest: int) -> None:
        self.dialogues, self.size, self.spans, first = dialogues, size, [], 0
        self.names = act_names(dialogues)
        for row, turns in enumerate(map(len, column(dialogues, "utterances"))):
            self.spans += [(row, start, first + start) for start in range(0, turns - shortest + 1, size - 1)]
            first += turns

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: int) -> Window:
        row, start, first = self.spans[index]
        dialogue, part = self.dialogues[row], slice(start, start + self.size)
        return Window(
            first,
            dialogue["utterances"][part],
            dialogue["speakers"][part],
            named_acts(dialogue["acts"][part], self.names),
        )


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


def order_triples(
    dialogues: Sequence[Sequence[str]],
    sampling: str,
    context_window: int,
    samples: int,
    seeds: Sequence[int] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Balanced triples: each of `samples` draws for every turn that can be judged, both ordered and misordered.

    With `seeds`, one a dialogue, a dialogue's triples do not depend on the others.

    Returns:
        For each triple, its dialogue's index [n], its target and references [n, 3, 3], and whether the target is
        misordered [n].
    """
    judged = [order_turns(len(dialogue), sampling) for dialogue in dialogues]
    targets = [(row, turn) for row, turns in enumerate(judged) for turn in turns]
    owners, turns = torch.tensor(targets, dtype=torch.long).view(-1, 2).repeat_interleave(2 * samples, dim=0).unbind(1)
    generators = [None] * len(judged) if seeds is None else [torch.Generator().manual_seed(seed) for seed in seeds]
    parts = [
        torch.rand(samples * len(found), DRAWS_PER_SAMPLE, generator=generator)
        for found, generator in zip(judged, generators, strict=True)
    ]
    draws = torch.cat(parts).repeat_interleave(2, dim=0)
    misordered = torch.arange(len(turns)) % 2 == 1
    return owners, sample_triples(turns, misordered, draws, sampling, context_window), misordered

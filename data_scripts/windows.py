"""Long dialogues cut into windows, so that a film costs a batch no more than a chat does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import torch
from datasets import Dataset

from hf_ssn.data_scripts.schema import act_names, column, named_acts
from hf_ssn.modeling.encoding import Tokens


def window_spans(turns: int, size: int, shortest: int = 1, overlap: int = 0) -> Iterator[slice]:
    """The windows of a dialogue of this many turns. One of under `shortest` turns is left out."""
    return (slice(start, start + size) for start in range(0, turns - shortest + 1, size - overlap))


def cut(dialogues: Iterable[list[str]], size: int, shortest: int = 1) -> list[list[str]]:
    """Windows that do not overlap."""
    return [texts[span] for texts in dialogues for span in window_spans(len(texts), size, shortest)]


@dataclass
class Window:
    """Consecutive utterances of a dialogue.

    Attributes:
        first: The place of the first among all the corpus's utterances.
        seed: Of whatever is drawn for this window, whichever batch or process it is in.
        opens: Whether its first utterance is the dialogue's.
        known: The ids of those utterances that are tokenized already.
    """

    first: int
    utterances: list[str]
    speakers: list[str]
    acts: list[str | None]
    seed: int
    opens: bool
    known: Tokens = field(default_factory=dict)


class Windows(torch.utils.data.Dataset[Window]):
    """The last turn of one window opens the next. An index may come with numbers that change the window's `seed`."""

    def __init__(self, dialogues: Dataset, size: int, shortest: int) -> None:
        self.dialogues, self.names = dialogues, act_names(dialogues)
        self.spans: list[tuple[int, slice, int]] = []
        first = 0
        for row, turns in enumerate(map(len, column(dialogues, "utterances"))):
            self.spans += [(row, span, first + span.start) for span in window_spans(turns, size, shortest, overlap=1)]
            first += turns

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, key: int | tuple[int, ...]) -> Window:
        index, *seeds = key if isinstance(key, tuple) else (key,)
        row, span, first = self.spans[index]
        dialogue = self.dialogues[row]
        acts = named_acts(dialogue["acts"][span], self.names)
        texts, speakers = dialogue["utterances"][span], dialogue["speakers"][span]
        return Window(first, texts, speakers, acts, hash((*seeds, first)), opens=not span.start)

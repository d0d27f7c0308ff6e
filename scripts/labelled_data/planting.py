"""Lessons that need no labels: faults planted in real chats."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from hf_ssn.data_scripts.corruptions import base
from hf_ssn.data_scripts.corruptions.assistants import ASSISTANT_FAULTS
from scripts.labelled_data.corpora import Chat, load_corpus, task_of

SOUND_CORPORA = (
    *("botbots_reasoning", "botbots_tasks", "mtbench101", "mteval", "mtrag_un", "multiwoz21", "oasst_100_trees"),
    *("star", "taskmaster4", "tau_retail"),
)
"""Assistants whose replies are nearly all sound."""
MOST_CHATS = 1500
"""Of one corpus, so that the large ones of short turns do not drown the others."""


def planted(folder: Path, seed: int = 0) -> Iterator[tuple[str, Chat, base.Chat]]:
    """The kind, the source and the changed chat, for each kind that a training chat allows."""
    rng = Random(seed)
    for name in SOUND_CORPORA:
        sources = [chat for chat in load_corpus(folder, name) if chat["split"] == "train"][:MOST_CHATS]
        chats = [base.Chat(base.Said(own["role"], own["content"]) for own in chat["messages"]) for chat in sources]
        corpus = base.Corpus((), chats=chats, tasks=[task_of(name, chat) for chat in sources])
        for kind in (kind(corpus) for kind in ASSISTANT_FAULTS):
            for source, chat in zip(sources, chats, strict=True):
                turns = rng.sample(range(1, len(chat)), len(chat) - 1)
                if changed := next(filter(None, (kind.plant(chat, turn, rng) for turn in turns)), None):
                    yield kind.name, source, changed

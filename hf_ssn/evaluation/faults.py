"""How well a scorer finds and names the faults that are planted in dialogues, and leaves the rest alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

import numpy as np

from hf_ssn.data_scripts.corruptions.base import Chat, Corpus, Corruption
from hf_ssn.data_scripts.corruptions.misplaced import RandomReply, SameSide, Swapped
from hf_ssn.data_scripts.corruptions.planting import plant
from hf_ssn.evaluation.statistics import Estimate, auc, mean_by_dialogue
from hf_ssn.modeling.scorer import Dialogues
from hf_ssn.modeling.verdicts import Verdict, weakest_turn

Judging = Callable[[Dialogues], list[list[Verdict]]]
"""From dialogues to the verdicts on their turns."""
JudgingReplies = Callable[[Dialogues], list[Verdict]]
"""From dialogues to the verdict on the last utterance of each."""

SEARCHED_TURNS = 10
FEWEST_TURNS = 4
SEARCHES: tuple[type[Corruption], ...] = (RandomReply, SameSide, Swapped)
TRIES = 0.5
LONGEST_CHAT = 30


def spread(chats: Sequence[Chat], turns: int) -> list[Chat]:
    """An even sample of those that have a reply, each cut to `LONGEST_CHAT`, of about this many turns at most."""
    short = [Chat(chat[:LONGEST_CHAT]) for chat in chats if len(chat) > 1]
    return short[:: 1 + sum(map(len, short)) // turns]


def _means(outcomes: Iterable[tuple[str, float, int]]) -> dict[str, Estimate]:
    """From measures' names, their values, and the numbers of their dialogues."""
    rows = defaultdict(list)
    for name, *row in outcomes:
        rows[name].append(row)
    return {name: mean_by_dialogue(*zip(*own, strict=True)) for name, own in sorted(rows.items())}


def search_metrics(judge: Judging, chats: Sequence[Chat]) -> dict[str, Estimate]:
    """How often a planted turn is the weakest of a dialogue's first `SEARCHED_TURNS`."""
    short = [Chat(chat[:SEARCHED_TURNS]) for chat in chats if len(chat) >= FEWEST_TURNS]
    rng, planted = Random(0), []
    kinds = [kind(Corpus.of(short)) for kind in SEARCHES] if short else []
    for number, chat in enumerate(short):
        changes = ((kind.name, kind.plant(chat, rng.randrange(1, len(chat)), rng)) for kind in kinds)
        planted += [(name, changed, number) for name, changed in changes if changed]
    outcomes = []
    for (name, chat, number), verdicts in zip(planted, judge([own.utterances for _, own, _ in planted]), strict=True):
        if (weakest := weakest_turn([verdict.parts.get("score") for verdict in verdicts])) is not None:
            outcomes.append((f"{name}_weakest", chat[weakest].fault is not None, number))
    return _means(outcomes)


def _judged(judge: JudgingReplies, chats: Sequence[Chat]) -> Iterator[tuple[str, str | None, int, Verdict]]:
    """Every true turn and some planted ones: its kind, its fault, its dialogue's number, and the verdict on it."""
    numbers = {id(chat): number for number, chat in enumerate(chats)}
    cases = [("untouched", chat, turn, numbers[id(chat)]) for chat in chats for turn in range(1, len(chat))]
    for kind, chat, _, changed in plant(chats, TRIES, Random(0)):
        turns = [turn for turn, said in enumerate(changed) if said.fault] or changed.changes_from(chat)
        cases += [(kind, changed, turn, numbers[id(chat)]) for turn in turns]
    cases.sort(key=lambda case: case[3])  # A dialogue's versions share most of their work.
    verdicts = judge([Chat(chat[: turn + 1]).utterances for _, chat, turn, _ in cases])
    for (kind, chat, turn, number), verdict in zip(cases, verdicts, strict=True):
        if verdict.parts:
            yield kind, chat[turn].fault, number, verdict


def fault_metrics(judge: JudgingReplies, chats: Sequence[Chat]) -> dict[str, Estimate]:
    """How often turns get a fault, and how often a planted one that does gets the right name."""
    outcomes = []
    for kind, fault, number, verdict in _judged(judge, chats):
        outcomes.append((f"flagged_{kind}", verdict.fault is not None, number))
        if fault:
            outcomes.append(("faults_found", verdict.fault is not None, number))
            names = ("faults_named", f"named_{fault}") if verdict.fault else ()
            outcomes += [(name, verdict.fault == fault, number) for name in names]
    return _means(outcomes)


def separation(judge: JudgingReplies, chats: Sequence[Chat]) -> float:
    """How often a sound turn scores above any that has a planted fault."""
    rows = [(fault is None, verdict.parts["score"]) for _, fault, _, verdict in _judged(judge, chats)]
    return auc(*np.array(rows).reshape(-1, 2).T)

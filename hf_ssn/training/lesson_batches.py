"""Labelled chats as batches for `CausalSSN`.

A lesson is a list of messages. A message may have these labels, and with none it is only context:

- `grade`, from 0 for senseless to 4 for sound, or else the `score` that it should get;
- `fault`, its name, and `because`, the index of the message that it is about;
- `pushback`, true or false, or its chance;
- `weight`, by which its losses are multiplied, and `sound_weight`, by which that of its grade is too;
- `others`, messages that could stand in its place, with labels of their own.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hf_ssn.data_scripts.corruptions.lessons import Lesson
from hf_ssn.modeling.messages import is_blank
from hf_ssn.modeling.prefix_tree import Tree
from hf_ssn.modeling.prompts import utterances_of
from hf_ssn.modeling.speakers import Utterance
from hf_ssn.modeling.transcripts import Transcriber, Window, tree_inputs, window_ids

CHANCE_OF_BEING_SOUND = (0.0, 0.05, 0.45, 0.85, 1.0)
"""What the score should be at each grade."""
NO_LABEL = -100


class Case(NamedTuple):
    """A labelled turn. `because` is a place in the window: the last, if the fault is about no earlier turn."""

    window: Window
    sound: float
    pushback: float
    fault: int
    because: int
    weight: float
    sound_weight: float


def _case(transcriber: Transcriber, dialogue: list[str], labels: dict[str, Any], indexes: dict[int, int]) -> Case:
    """Label the dialogue's last turn. `indexes` gives the utterance of each message that has one."""
    window, faults = transcriber.windows(dialogue)[-1], transcriber.config.faults
    places = (place for place, turn in enumerate(window) if indexes.get(labels.get("because", -1)) in turn.utterances)
    grades = range(len(CHANCE_OF_BEING_SOUND))
    return Case(
        window,
        sound=float(np.interp(labels["grade"], grades, CHANCE_OF_BEING_SOUND))
        if "grade" in labels
        else labels.get("score", NO_LABEL),
        pushback=float(labels.get("pushback", NO_LABEL)),
        fault=faults.index(labels["fault"]) if labels.get("fault") in faults else NO_LABEL,
        because=NO_LABEL if labels.get("because") is None else next(places, len(window) - 1),
        weight=labels.get("weight", 1.0),
        sound_weight=labels.get("sound_weight", 1.0),
    )


def cases_of(transcriber: Transcriber, lessons: Iterable[Lesson]) -> list[Case]:
    """List the labelled turns of one chat's lessons. Of two that read the same, the first is kept."""
    cases: dict[tuple[int, ...], Case] = {}
    for lesson in lessons:
        context, indexes = list[str](), dict[int, int]()
        for index, (message, text) in enumerate(zip(lesson, utterances_of(lesson), strict=True)):
            if not isinstance(text, Utterance):
                continue
            others = (
                (other, Utterance(other["content"], text.speaker, text.system, text.tools))
                for other in message.get("others", ())
            )
            for labels, reply in ((message, text), *others):
                if context and not is_blank(reply) and labels.keys() & {"grade", "score", "pushback"}:
                    case = _case(transcriber, [*context, reply], labels, indexes)
                    cases.setdefault(tuple(window_ids(case.window)), case)
            indexes[index] = len(context)
            context.append(text)
    return list(cases.values())


def token_count(cases: Iterable[Case]) -> int:
    tree = Tree()
    for case in cases:
        tree.add(window_ids(case.window))
    return len(tree.ids)


def packed(chats: Iterable[Sequence[Case]], tokens: int) -> Iterator[list[Case]]:
    """Put chats together in rows of about this many tokens. A chat is parted only where it has half as many again."""
    row, tree = list[Case](), Tree()
    for cases in chats:
        for number, case in enumerate(cases):
            ids = window_ids(case.window)
            size = len(tree.ids) + (tree.new_tokens(ids) if number else token_count(cases) // 2)
            if row and size > (max(tokens, len(ids)) * 3 // 2 if number else tokens):
                yield row
                row, tree = [], Tree()
            row.append(case)
            tree.add(ids)
    if row:
        yield row


def collate_cases(rows: Sequence[Sequence[Case]]) -> dict[str, Any]:
    """Make one tree of the rows. `labels` has a value for each case, and its row of the output in `turns`."""
    cases = [case for row in rows for case in row]
    inputs, turns = tree_inputs([case.window for case in cases])
    in_window = torch.zeros(len(cases), len(inputs["turn_ends"]), dtype=torch.bool)
    for number, own in enumerate(turns):
        in_window[number, own] = True
    because = [
        NO_LABEL if case.because == NO_LABEL else own[case.because] for case, own in zip(cases, turns, strict=True)
    ]
    labels: dict[str, Tensor] = {
        "turns": torch.tensor([own[-1] for own in turns]),
        "contexts": torch.tensor([own[-2] if len(own) > 1 else -1 - own[-1] for own in turns]),
        "in_window": in_window,
        "because": torch.tensor(because),
        "fault": torch.tensor([case.fault for case in cases]),
    }
    for name in ("sound", "pushback", "weight", "sound_weight"):
        labels[name] = torch.tensor([getattr(case, name) for case in cases], dtype=torch.float32)
    return {"inputs": inputs, "labels": labels}

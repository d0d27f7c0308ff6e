"""A chat as the tokens that `CausalSSN` reads.

A transcript has a line for the system message, for each tool call and result, and for each turn. A line is its
speaker's label, its text and the end token. One speaker's messages in a row are one turn.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain
from string import ascii_uppercase
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .messages import is_blank
from .prefix_tree import Tree
from .speakers import Utterance, side_of, speakers_of

MOST_CHARACTERS_IN_A_TOKEN = 32
"""More of a text than this many characters for each token that is read is not even tokenized."""


class Turn(NamedTuple):
    """One speaker's messages in a row.

    Attributes:
        utterances: Their indexes in the dialogue.
        system: The line of the system message, if that is new with this turn.
        tools: The lines of the tool calls and results that led to it.
        line: Its own line.
    """

    utterances: range
    system: tuple[int, ...]
    tools: tuple[int, ...]
    line: tuple[int, ...]

    @property
    def ids(self) -> tuple[int, ...]:
        return self.system + self.tools + self.line


Window = Sequence[Turn]
"""What is read to judge one turn, which is the last."""


def turn_ranges(dialogue: Sequence[str]) -> list[range]:
    """Group a dialogue's utterances into turns. A tool's use or a new system message starts another turn."""
    speakers = speakers_of(dialogue)
    systems = [getattr(text, "system", "") for text in dialogue]
    starts = [
        index
        for index, text in enumerate(dialogue)
        if not index
        or speakers[index] != speakers[index - 1]
        or systems[index] not in ("", systems[index - 1])
        or (isinstance(text, Utterance) and text.tools)
    ]
    return list(map(range, starts, [*starts[1:], len(dialogue)]))


class Transcriber:
    """Turns dialogues into windows of tokens, by the limits in a `CausalSSNConfig`."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, config: Any) -> None:
        self.tokenizer, self.config = tokenizer, config
        self._gap = self._tokenize(config.gap_mark)
        self._line = lru_cache(maxsize=4096)(self._line)  # type: ignore[method-assign]

    def _tokenize(self, text: str) -> list[int]:
        """A template's token in a user's text stays text."""
        return self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]

    def _line(self, label: str, text: str, limit: int) -> tuple[int, ...]:
        """A text of more than `limit` tokens loses its middle."""
        if len(text := text.strip()) > 2 * (reach := limit * MOST_CHARACTERS_IN_A_TOKEN):
            text = text[:reach] + text[-reach:]
        ids = self._tokenize(f"{label}: {text}")
        if len(ids) > limit:
            tail = limit // 3
            ids[limit - tail - len(self._gap) : len(ids) - tail] = self._gap
        return (*ids, self.tokenizer.eos_token_id)

    def turns(self, dialogue: Sequence[str]) -> list[Turn]:
        """A speaker with no role is labelled by a letter, in the order in which they first speak."""
        config, speakers, turns = self.config, speakers_of(dialogue), []
        unknown = dict.fromkeys(speaker for speaker in speakers if side_of(speaker) not in config.speaker_labels)
        letters = {speaker: ascii_uppercase[number % len(ascii_uppercase)] for number, speaker in enumerate(unknown)}
        system_in_force = ""
        for utterances in turn_ranges(dialogue):
            first, speaker = dialogue[utterances[0]], speakers[utterances[0]]
            system_line: tuple[int, ...] = ()
            if (system := getattr(first, "system", "")) not in ("", system_in_force):
                system_line = self._line(config.speaker_labels["system"], system, config.max_system_tokens)
                system_in_force = system
            uses = getattr(first, "tools", ())[-config.max_tool_uses :]
            tools = (self._line(config.speaker_labels[kind], text, config.max_tool_tokens) for kind, text in uses)
            text = "\n".join(dialogue[index] for index in utterances if not is_blank(dialogue[index]))
            line = self._line(
                letters.get(speaker) or config.speaker_labels[side_of(speaker)], text, config.max_turn_tokens
            )
            turns.append(Turn(utterances, system_line, tuple(chain.from_iterable(tools)), line))
        return turns

    def windows(self, dialogue: Sequence[str]) -> list[Window]:
        """Give each turn its window: the chat's opening, and the newest turns up to this one.

        When a window is full, the older half of what follows the opening is dropped. So later turns share the rest,
        no token is read more than about twice, and a window depends on no later turn.
        """
        turns = self.turns(dialogue)
        ends = [0, *accumulate(len(turn.ids) for turn in turns)]
        opening = max(1, sum(end <= self.config.max_opening_tokens for end in ends[1:]))
        room = self.config.max_window_tokens - ends[min(opening, len(turns))]
        windows: list[Window] = []
        start = opening
        for last in range(len(turns)):
            if last > start and ends[last + 1] - ends[start] > room:
                while start < last - 1 and ends[last + 1] - ends[start] > room // 2:
                    start += 1
            windows.append(turns[: min(opening, last + 1)] + turns[start : last + 1])
        return windows


def window_ids(window: Window) -> list[int]:
    return list(chain.from_iterable(turn.ids for turn in window))


def tree_inputs(windows: Sequence[Window]) -> tuple[dict[str, Tensor], list[list[int]]]:
    """Make one prefix tree of some windows, so that what they share is read once.

    Returns:
        The arguments of `CausalSSN.forward`, and for each window the rows that its turns have in the model's output.
    """
    tree, rows = Tree(), []
    lines: dict[int, tuple[int, list[int]]] = {}  # By the place of its last token, each turn's row and its places.
    for window in windows:
        tree.add(window_ids(window))
        path, ends = tree.paths[-1], accumulate(len(turn.ids) for turn in window)
        spans = [path[end - len(turn.line) : end] for turn, end in zip(window, ends, strict=True)]
        rows.append([lines.setdefault(span[-1], (len(lines), span))[0] for span in spans])
    turn_mask = torch.zeros(len(lines), len(tree.ids), dtype=torch.bool)
    for row, span in lines.values():
        turn_mask[row, span] = True
    inputs = {
        "input_ids": torch.tensor(tree.ids),
        "position_ids": torch.tensor(tree.depths),
        "attention_mask": tree.ancestors(),
        "turn_mask": turn_mask,
        "turn_ends": torch.tensor(list(lines)),
    }
    return inputs, rows

"""The SSN's score of a reply: Eq. 5 of "Self-Supervised Dialogue Learning"."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from statistics import fmean

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .encoding import encode_pairs, to_device
from .modeling_ssn import SSNModel
from .triples import DRAWS_PER_SAMPLE, FIRST_ORDERED_TURN, sample_triples

NEUTRAL_SCORE = 0.5
TURNS_PER_BATCH = 256


@cache
def _fixed_draws(samples: int) -> Tensor:
    # Python promises the same `random()` sequence in every version, so a checkpoint's scores never change.
    generator = random.Random(0)
    draws = [[generator.random() for _ in range(DRAWS_PER_SAMPLE)] for _ in range(samples)]
    # One target from each equal slice of the possible ones: a much steadier mean than independent draws give.
    return torch.tensor([[(n + row[0]) / samples, *row[1:]] for n, row in enumerate(draws)], dtype=torch.float64)


def misorder_logits(model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Sequence[Sequence[str]]) -> Tensor:
    """The SSN's logits [dialogues, samples] for misordered targets that hold each dialogue's last utterance.

    Every dialogue gets the same draws, so a score is the same on every call and in any batch. Where the history has
    no real pair the logits are zero, which is `NEUTRAL_SCORE`.
    """
    config = model.config
    logits = torch.zeros(len(dialogues), config.score_samples, device=model.device)
    judged = [row for row, dialogue in enumerate(dialogues) if len(dialogue) > FIRST_ORDERED_TURN]
    if not judged:
        return logits
    owners = torch.tensor(judged).repeat_interleave(config.score_samples)
    turns = torch.tensor([len(dialogue) - 1 for dialogue in dialogues])[owners]
    draws = _fixed_draws(config.score_samples).repeat(len(judged), 1)
    triples = sample_triples(turns, torch.ones_like(turns).bool(), draws, config.sampling, config.context_window)
    inputs = to_device(encode_pairs(tokenizer, config, dialogues, owners, triples), model.device)
    logits[judged] = model(**inputs).logits.float().view(len(judged), -1)
    return logits


def coherence(logits: Tensor) -> Tensor:
    """Eq. 5: how surely the misorder is detected, on average. [dialogues, samples] to [dialogues], from 0 to 1."""
    return logits.sigmoid().mean(dim=-1)


@torch.no_grad()
def reply_scores(
    model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Sequence[Sequence[str]]
) -> list[float]:
    """The score of each dialogue's last utterance."""
    batches = (dialogues[start : start + TURNS_PER_BATCH] for start in range(0, len(dialogues), TURNS_PER_BATCH))
    return [score for batch in batches for score in coherence(misorder_logits(model, tokenizer, batch)).tolist()]


def turn_scores(
    model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Sequence[Sequence[str]]
) -> list[list[float]]:
    """The score of every utterance of each dialogue, as a reply to those before it."""
    window = model.config.context_window
    prefixes = [dialogue[max(0, turn - window) : turn + 1] for dialogue in dialogues for turn in range(len(dialogue))]
    scores = iter(reply_scores(model, tokenizer, prefixes))
    return [[next(scores) for _ in dialogue] for dialogue in dialogues]


def stream_scores(
    model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Iterable[Sequence[str]]
) -> Iterator[list[float]]:
    """`turn_scores` for any number of dialogues, reading only a few batches ahead."""
    batch, turns = [], 0
    for dialogue in dialogues:
        batch.append(dialogue)
        turns += 1 + len(dialogue)
        if turns >= 4 * TURNS_PER_BATCH:
            yield from turn_scores(model, tokenizer, batch)
            batch, turns = [], 0
    yield from turn_scores(model, tokenizer, batch)


def dialogue_score(scores: Sequence[float]) -> float:
    """The mean of a dialogue's turn scores, over the turns of which order says something."""
    return fmean(scores[FIRST_ORDERED_TURN:] or [NEUTRAL_SCORE])

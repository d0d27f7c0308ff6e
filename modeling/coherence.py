"""The SSN's score of a reply: Eq. 5 of "Self-Supervised Dialogue Learning", alone or with reply matching."""

import random
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .encoding import to_device
from .modeling_ssn import SSNModel
from .ssn_inputs import encode_ssn
from .triples import DRAWS_PER_SAMPLE, FIRST_ORDERED_TURN, sample_triples

TURNS_PER_BATCH = 512
PARTS = ("score", "matching", "order")

Dialogues = Sequence[Sequence[str]]


@cache
def _fixed_draws(samples: int) -> Tensor:
    # Python promises the same `random()` sequence in every version, so a checkpoint's scores never change.
    generator = random.Random(0)
    draws = [[generator.random() for _ in range(DRAWS_PER_SAMPLE)] for _ in range(samples)]
    # One target from each equal slice of the possible ones: a much steadier mean than independent draws give.
    return torch.tensor([[(n + row[0]) / samples, *row[1:]] for n, row in enumerate(draws)], dtype=torch.float64)


def reply_logits(model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> tuple[Tensor, Tensor]:
    """Of each dialogue's last utterance: the logits [dialogues, samples] of misordered targets, and that of matching.

    Every dialogue gets the same draws, so a score is the same on every call and in any batch. A logit is zero where the
    history has no real pair, or for matching, where there is no context or no pretrained encoder.
    """
    config, sizes = model.config, torch.tensor([len(dialogue) for dialogue in dialogues])
    order = torch.zeros(len(dialogues), config.score_samples, device=model.device)
    match = torch.zeros(len(dialogues), device=model.device)
    judged = (sizes > FIRST_ORDERED_TURN).nonzero()[:, 0]
    matched = (sizes > 1).nonzero()[:, 0].tolist() if config.matches_replies else []
    if not len(judged) and not matched:
        return order, match
    owners, draws = (
        judged.repeat_interleave(config.score_samples),
        _fixed_draws(config.score_samples).repeat(len(judged), 1),
    )
    triples = sample_triples(
        sizes[owners] - 1, torch.ones_like(owners).bool(), draws, config.sampling, config.context_window
    )
    inputs = encode_ssn(tokenizer, config, dialogues, owners, triples, exchanges=[dialogues[row] for row in matched])
    output = model(**to_device(inputs, model.device))
    if len(judged):
        order[judged.tolist()] = output.logits.float().view(len(judged), -1)
    if matched:
        match[matched] = output.matching_logits.float()
    return order, match


def coherence(logits: Tensor) -> Tensor:
    """Eq. 5: how surely the misorder is detected, on average. [dialogues, samples] to [dialogues], from 0 to 1."""
    return logits.sigmoid().mean(dim=-1)


def score_features(model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Tensor:
    """What `config.score_weights` weighs: [dialogues, 4], on the CPU."""
    batches = (dialogues[start : start + TURNS_PER_BATCH] for start in range(0, len(dialogues), TURNS_PER_BATCH))
    with torch.no_grad():
        logits = [reply_logits(model, tokenizer, batch) for batch in batches]
    if not logits:
        return torch.zeros(0, 4)
    order, match = (torch.cat(part).cpu() for part in zip(*logits, strict=True))
    has_order = torch.tensor([len(dialogue) > FIRST_ORDERED_TURN for dialogue in dialogues])
    return torch.stack([torch.ones_like(match), match, has_order, coherence(order).logit(eps=1e-6)], dim=1)


def score_parts(model: SSNModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> dict[str, list[float]]:
    """The score of each dialogue's last utterance, and its part, both from 0 to 1."""
    features = score_features(model, tokenizer, dialogues).double()
    if not model.config.matches_replies:
        return dict.fromkeys(("score", "order"), features[:, 3].sigmoid().tolist())
    combined = features @ torch.tensor(model.config.score_weights).double()
    return {"score": combined.sigmoid().tolist(), "matching": features[:, 1].sigmoid().tolist()}

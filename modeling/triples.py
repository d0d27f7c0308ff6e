"""Sampling of target and reference triples: sections 3.1 and 3.2.1 of "Self-Supervised Dialogue Learning".

A pair is named by the position in the dialogue of its second utterance. The reply at position `turn` closes pair
`turn`, and its history is the pairs `turn - 2`, `turn - 4` and so on. Pair 0 is the first utterance with padding
before it. The three padding pairs that precede every dialogue are -3, -2 and -1.
"""

import torch
from torch import Tensor

NUM_PADDING_PAIRS = 3
DRAWS_PER_SAMPLE = 7
FIRST_ORDERED_TURN = 3
"""The first position whose history holds a real pair, that is, one without padding."""


def _pick(draws: Tensor, count: Tensor) -> Tensor:
    """An integer below `count` for each draw from [0, 1)."""
    return (draws.double() * count).long()


def _two_in_order(draws: Tensor, size: Tensor, lowest_second: Tensor) -> tuple[Tensor, Tensor]:
    """i < j < size, uniform over those with j >= lowest_second. The couples are numbered j (j - 1) / 2 + i."""
    first_number = lowest_second * (lowest_second - 1) // 2
    number = first_number + _pick(draws, size * (size - 1) // 2 - first_number)
    j = ((1 + (1 + 8 * number.double()).sqrt()) / 2).long()
    return number - j * (j - 1) // 2, j


def _three_in_order(draws: Tensor, size: Tensor) -> Tensor:
    """[samples, 3] draws to three different integers below `size`, rising, uniform over all such triples."""
    a, b, c = (_pick(draws[:, taken], size - taken) for taken in range(3))
    b = b + (b >= a)
    c = c + (c >= torch.minimum(a, b))
    c = c + (c >= torch.maximum(a, b))
    return torch.stack([a, b, c], dim=1).sort(dim=1).values


def sample_triples(turns: Tensor, misordered: Tensor, draws: Tensor, sampling: str, context_window: int) -> Tensor:
    """A target, an ordered reference and a misordered reference for each sample: pair names, [samples, 3, 3].

    The target is <i, j, turn>, or <i, turn, j> where `misordered`. Pair `turn` is never padding and never in a
    reference, so under the "paper" sampling a j that is either gives the order away. Under "strict" sampling, j is a
    real pair and the references are drawn from the history without it.

    Args:
        turns: [samples], the position of the reply. Strict sampling needs `FIRST_ORDERED_TURN` or later.
        misordered: [samples], booleans.
        draws: [samples, DRAWS_PER_SAMPLE], uniform in [0, 1). Nothing else is random.
    """
    history = (turns // 2).clamp(max=(context_window - 1) // 2)
    oldest = turns - 2 * history
    size = NUM_PADDING_PAIRS + history
    strict = sampling == "strict"

    lowest_j = NUM_PADDING_PAIRS + (oldest == 0).long() if strict else torch.ones_like(turns)
    i, j = _two_in_order(draws[:, 0], size, lowest_j)
    references = torch.stack([_three_in_order(part, size - int(strict)) for part in draws[:, 1:].split(3, dim=1)], 1)
    if strict:
        references = references + (references >= j[:, None, None])

    places = torch.cat([torch.stack([i, j, size], dim=1)[:, None], references], dim=1) - NUM_PADDING_PAIRS
    triples = torch.where(places < 0, places, oldest[:, None, None] + 2 * places)
    swapped = torch.stack([misordered, torch.zeros_like(misordered), torch.ones_like(misordered)], dim=1)
    return torch.where(swapped[..., None], triples[..., [0, 2, 1]], triples)


def order_turns(num_utterances: int, sampling: str) -> range:
    """The positions in a dialogue that can close a target triple."""
    return range(FIRST_ORDERED_TURN if sampling == "strict" else 1, num_utterances)

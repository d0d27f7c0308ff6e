"""Order triples, derived from dialogues."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hf_ssn.modeling.triples import DRAWS_PER_SAMPLE, order_turns, sample_triples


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
    repeated = torch.tensor(targets, dtype=torch.long).view(-1, 2).repeat_interleave(2 * samples, dim=0)
    dialogue_index, turns = repeated.unbind(dim=1)
    rngs = [None] * len(judged) if seeds is None else [torch.Generator().manual_seed(seed) for seed in seeds]
    parts = [
        torch.rand(samples * len(found), DRAWS_PER_SAMPLE, generator=rng)
        for found, rng in zip(judged, rngs, strict=True)
    ]
    draws = torch.cat(parts).repeat_interleave(2, dim=0)
    misordered = torch.arange(len(turns)) % 2 == 1
    return dialogue_index, sample_triples(turns, misordered, draws, sampling, context_window), misordered

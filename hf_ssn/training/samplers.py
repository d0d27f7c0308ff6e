"""The orders in which trainers read their rows.

An order depends only on the seed and the epoch, so a run resumed in mid-epoch sees the same batches. Trainer's own
length grouping draws from the global random state.
"""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.utils.data import Sampler

BATCHES_PER_POOL = 50
TURNS_PER_RUN = 16
NEIGHBOURHOOD = 150
SCALING_ROUNDS = 20
MOST_REPEATS = 6

Order = Callable[[torch.Generator], Tensor]


def by_length(lengths: Tensor, batch_size: int, rng: torch.Generator) -> Tensor:
    """Shuffled batches of rows with like lengths."""
    pools = torch.randperm(len(lengths), generator=rng).split(BATCHES_PER_POOL * batch_size)
    rows = torch.cat([pool[lengths[pool].argsort(stable=True)] for pool in pools])
    whole = len(rows) - len(rows) % batch_size  # A short batch must come last, or it would shift the rest.
    batches = rows[:whole].view(-1, batch_size)
    return torch.cat([batches[torch.randperm(len(batches), generator=rng)].flatten(), rows[whole:]])


def by_dialogue(turns: Tensor, rng: torch.Generator) -> Tensor:
    """Shuffled runs of consecutive examples, which share their history. `turns` counts from 1 in each dialogue.

    A long dialogue is cut into several runs, or it would fill whole batches by itself.
    """
    runs = ((turns - 1) % TURNS_PER_RUN == 0).cumsum(dim=0) - 1
    return torch.randperm(int(runs[-1]) + 1, generator=rng)[runs].argsort(stable=True)


def _balancing_weights(runs: Tensor, sizes: Tensor, acts: Tensor) -> Tensor:
    """A weight for each run under which the acts are about as common as one another, by iterative scaling."""
    weights, known = torch.ones(len(sizes), dtype=torch.float64), acts >= 0
    for _ in range(SCALING_ROUNDS if known.any() else 0):
        totals = acts[known].bincount(weights[runs[known]])
        shortfalls = (totals[totals > 0].mean() / totals).log()[acts[known]]
        weights = weights * (runs[known].bincount(shortfalls, len(sizes)) / sizes).exp()
        weights = (weights / weights.mean()).clamp(max=MOST_REPEATS)
    return weights


def by_rare_acts(dialogue_index: Tensor, acts: Tensor, rng: torch.Generator) -> Tensor:
    """Runs of a dialogue's consecutive examples, drawn with replacement: the richer in rare acts, the more often.

    A pretrained model is trained on a fraction of a large corpus, so which fraction matters. `acts` has -1 for none.
    """
    firsts = torch.searchsorted(dialogue_index, dialogue_index)
    runs = ((torch.arange(len(acts)) - firsts) % TURNS_PER_RUN == 0).cumsum(dim=0) - 1
    weights = _balancing_weights(runs, sizes := runs.bincount(), acts)
    # Evenly spaced draws, so that no run comes more often than its weight says, and with equal weights each comes once.
    number = math.ceil(len(acts) * weights.sum() / (weights * sizes).sum())
    spots = (torch.arange(number) + torch.rand((), generator=rng, dtype=torch.float64)) / number * weights.sum()
    drawn = torch.searchsorted(weights.cumsum(dim=0), spots).clamp(max=len(sizes) - 1)
    drawn = drawn[torch.randperm(number, generator=rng)]
    starts, lengths = (sizes.cumsum(dim=0) - sizes)[drawn], sizes[drawn]
    rows = (starts - lengths.cumsum(dim=0) + lengths).repeat_interleave(lengths) + torch.arange(int(lengths.sum()))
    return rows.repeat(math.ceil(len(acts) / len(rows)))[: len(acts)]


def by_neighbourhood(size: int, run: int, rng: torch.Generator) -> Tensor:
    """Shuffled runs of rows that stand near one another, and so tend to share a source and a topic.

    Such dialogues are the hard rivals, and the only kind that one company's logs hold.
    """
    nearby = (torch.arange(size) // NEIGHBOURHOOD + torch.rand(size, generator=rng, dtype=torch.float64)).argsort()
    whole = size - size % run
    runs = nearby[:whole].view(-1, run)
    return torch.cat([runs[torch.randperm(len(runs), generator=rng)].flatten(), nearby[whole:]])


class SeededSampler(Sampler[int]):
    """Asks for its seed at each pass. accelerate's wrappers lose `set_epoch` when several processes resume."""

    def __init__(self, size: int, order: Order, seed: Callable[[], int]) -> None:
        self.size, self.order, self.seed = size, order, seed

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[int]:
        yield from map(int, self.order(torch.Generator().manual_seed(self.seed())).numpy())


class SamplerWithSteps(Sampler[tuple[int, int, int]]):
    """Gives each row's number with the seed and the step that will train on it, from which a collator draws."""

    def __init__(self, sampler: SeededSampler, step_size: int, seed: int, epoch: Callable[[], int]) -> None:
        self.sampler, self.step_size, self.seed, self.epoch = sampler, step_size, seed, epoch

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        first_step = self.epoch() * math.ceil(len(self) / self.step_size)
        for place, row in enumerate(self.sampler):
            yield row, self.seed, first_step + place // self.step_size

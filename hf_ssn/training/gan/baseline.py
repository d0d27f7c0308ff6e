"""From rewards to advantages."""

import torch
from torch import Tensor, nn

from hf_ssn.training.processes import summed

BASELINE_DECAY = 0.9
MIN_DEVIATION = 1e-8


def beside_siblings(rewards: Tensor, mask: Tensor, count: int) -> Tensor:
    """Less the mean of each run of `count` replies to one request, which takes out how easy the context is."""
    means = ((rewards * mask).sum(dim=1) / mask.sum(dim=1)).view(-1, count).mean(dim=1).repeat_interleave(count)
    return (rewards - means[:, None]) * (mask & ~torch.isclose(rewards, means[:, None]))


class Baseline(nn.Module):
    """Turns rewards into advantages, by running statistics that all processes share and a checkpoint saves.

    Each requested act has its own mean, since a rare act earns less whatever the generator says. The result is scaled
    to unit deviation, so that the likelihood share means the same under any reward.
    """

    weights: Tensor
    means: Tensor
    squares: Tensor

    def __init__(self, num_acts: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(1 + num_acts))
        self.register_buffer("means", torch.zeros(1 + num_acts))
        self.register_buffer("squares", torch.zeros(()))

    def forward(self, rewards: Tensor, mask: Tensor, act_ids: Tensor) -> Tensor:
        """[batch, time] rewards and mask, and [batch] act ids, to [batch, time] advantages."""
        groups = act_ids + 1
        surprises = ((rewards - self.means[groups, None]) * mask).sum(dim=1)
        totals = self.means.new_zeros(2, len(self.means)).index_add_(1, groups, torch.stack([mask.sum(1), surprises]))
        counts, surprises = summed(totals)
        self.weights.mul_(BASELINE_DECAY).add_(counts)
        self.means.add_(surprises / self.weights.clamp(min=1))

        means = self.means[groups, None]
        # A constant reward must leave exactly nothing: scaling, and then Adam, would blow rounding error up.
        advantages = (rewards - means) * (mask & ~torch.isclose(rewards, means))
        self.squares.mul_(BASELINE_DECAY).add_(summed(advantages.square().sum()))
        return advantages / (self.squares / self.weights.sum()).sqrt().clamp(min=MIN_DEVIATION)

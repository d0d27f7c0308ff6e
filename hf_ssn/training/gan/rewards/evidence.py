"""How much a discriminator that is still learning deserves to be followed."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from hf_ssn.training.processes import summed

DECAY = 0.95
STANDARD_ERRORS = 2


class Evidence(nn.Module):
    """Counts how often a discriminator puts a person's reply above the generator's, before it learns from the pair.

    Advantages are scaled to one size, so without this a discriminator at chance would push noise at full strength.
    """

    tally: Tensor
    pending: Tensor

    def __init__(self) -> None:
        super().__init__()
        # Decaying sums, of wins less losses, of the pairs' weights, and of the squares of those.
        self.register_buffer("tally", torch.zeros(3))
        self.register_buffer("pending", torch.zeros(2), persistent=False)

    def see(self, people: Tensor, machines: Tensor) -> None:
        """Its scores [batch] for two replies in each context."""
        self.pending[0] += (people - machines).detach().sign().sum()
        self.pending[1] += len(people)

    def settle(self) -> None:
        """Every process calls this after an update, whether or not it saw a pair."""
        lead, pairs = summed(self.pending)
        decay = torch.where(pairs > 0, DECAY, 1.0)
        self.tally.mul_(torch.stack([decay, decay, decay**2])).add_(torch.stack([lead, pairs, pairs]))
        self.pending.zero_()

    def strength(self) -> float:
        """The share of wins less that of losses, and less what luck could give. It is 1 until anything is counted."""
        lead, weight, squares = self.tally.tolist()
        return max(0.0, (lead - STANDARD_ERRORS * math.sqrt(squares)) / weight) if weight > 0 else 1.0

    def fill_in(self, saved: dict[str, Any], prefix: str) -> None:
        """A run of format 1 counted nothing, and goes on as it began."""
        saved.setdefault(f"{prefix}.tally", torch.full((3,), torch.nan))

"""The generator as it was before adversarial training, which holds replies to their context."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from hf_ssn.modeling.layers import no_dropout
from hf_ssn.modeling.replying import Generator


class Reference(nn.Module):
    """A frozen copy of a generator."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator: Any = deepcopy(generator).requires_grad_(False)

    @torch.no_grad()
    def context_gain(self, inputs: dict[str, Tensor], act_ids: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        """How much likelier each token [batch, time] is after its own context than after another, in nats.

        This estimates their mutual information, as in Li et al. (2016). A reply that would fit anywhere gains nothing.
        """
        shift = len(ids) // 2  # Neighbouring rows are turns of one dialogue.
        both = {name: torch.cat([rows, rows.roll(shift, dims=0)]) for name, rows in inputs.items()}
        with no_dropout(self.generator):
            context = self.generator.read_context(**both)
            state = self.generator.initial_state(context, act_ids.repeat(2), both["meta_ids"])
            own, other = self.generator.per_token_logps(state, ids.repeat(2, 1), mask.repeat(2, 1)).chunk(2)
        return own - other

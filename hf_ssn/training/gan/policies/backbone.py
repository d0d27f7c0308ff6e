"""The policy of a `BackboneGenerator`."""

from collections.abc import Callable
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn

from hf_ssn.modeling.modeling_backbone_generator import BackboneGenerator
from hf_ssn.training.gan.policies.base import Policy, lora_on

ROWS_AT_ONCE = 256  # Each has a cache of keys and values.


class BackbonePolicy(Policy):
    """A state is the prompt's ids."""

    model_class = BackboneGenerator
    description = "a BackboneGenerator"

    def token_states(self, state: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        return state[mask.nonzero()[:, 0]]

    @torch.no_grad()
    def complete(self, state: Tensor, prefix_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        parts = zip(*(part.split(ROWS_AT_ONCE) for part in (state, prefix_ids, lengths)), strict=True)
        drawn = [row for part in parts for row in self._continue(*part)]
        return self.up_to_the_end(nn.utils.rnn.pad_sequence(drawn, batch_first=True))

    def _continue(self, state: Tensor, prefix_ids: Tensor, lengths: Tensor) -> Tensor:
        """By the backbone's own loop and cache, in which each row's prefix is forced."""
        steps = count()

        def force(_: Tensor, scores: Tensor) -> Tensor:
            if (step := next(steps)) >= prefix_ids.shape[1]:
                return scores
            only = torch.full_like(scores, -torch.inf).scatter_(1, prefix_ids[:, step, None], 0.0)
            return torch.where((step < lengths)[:, None], only, scores)

        return self.model.continue_from(state, do_sample=True, top_k=0, logits_processor=[force])

    def add_adapters(self, peft_config: Any) -> Callable[[], object]:
        return lora_on(self.model.backbone, peft_config)

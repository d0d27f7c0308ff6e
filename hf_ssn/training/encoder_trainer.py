"""What the trainers of a pretrained encoder with new layers share."""

from typing import Any

import torch
from torch import nn

from hf_ssn.data_scripts.examples import Window
from hf_ssn.training.base import DialogueTrainer

WINDOW_TURNS = 16  # With the batch size, this bounds the encoder's memory.
HEAD_RATE_FACTOR = 8.0


def collate_windows(rows: list[Window]) -> dict[str, Any]:
    return {"rows": rows}


class EncoderTrainer(DialogueTrainer):
    """`learning_rate` is that of `model.backbone`. The new layers learn `HEAD_RATE_FACTOR` times faster."""

    def __init__(self, model: Any, **kwargs: Any) -> None:
        # A corpus this small would move only its own words, away from those of the domains that the model must serve.
        model.get_input_embeddings().requires_grad_(False)
        super().__init__(model=model, data_collator=collate_windows, **kwargs)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            optimizer, pretrained = super().create_optimizer(model), set(self.model.backbone.parameters())
            for group in list(optimizer.param_groups):
                heads = [parameter for parameter in group["params"] if parameter not in pretrained]
                group["params"] = [parameter for parameter in group["params"] if parameter in pretrained]
                optimizer.add_param_group(group | {"params": heads, "lr": group["lr"] * HEAD_RATE_FACTOR})
        return self.optimizer

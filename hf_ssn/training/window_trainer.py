"""What the trainers share whose batch is a number of windows of dialogues."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from hf_ssn.modeling.encoding import IGNORED_LABEL
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.collators import Batch
from hf_ssn.training.samplers import SamplerWithSteps
from hf_ssn.training.unusable import unusable_but

ENCODER_WINDOW_TURNS = 16  # With the batch size, this bounds a pretrained encoder's memory.
HEAD_RATE_FACTOR = 8.0


def by_row(values: Tensor, sizes: Sequence[int]) -> Tensor:
    """[terms, ...] to [batch, most terms, ...], padded as `Trainer` pads."""
    return nn.utils.rnn.pad_sequence(list(values.split(sizes)), batch_first=True, padding_value=IGNORED_LABEL)


def row_sums(values: Tensor, sizes: Sequence[int]) -> Tensor:
    """[terms] to [batch]."""
    return torch.stack([part.sum() for part in values.split(sizes)])


class WindowTrainer(DialogueTrainer):
    """What is drawn for a window changes at each step, and is the same after resuming and in any process."""

    def _get_train_sampler(self, train_dataset: Any = None) -> SamplerWithSteps:
        sampler = super()._get_train_sampler(train_dataset)
        return SamplerWithSteps(sampler, self.step_size, self.args.seed, lambda: int(self.state.epoch or 0))

    def count(self, inputs: Batch) -> Tensor:
        return inputs["terms"].sum().clamp(min=1)

    def mean_loss(self, model: nn.Module, inputs: Batch) -> Tensor:
        return model(**inputs["inputs"]).loss


class EncoderTrainer(WindowTrainer):
    """`learning_rate` is that of `model.backbone`. The new layers learn `HEAD_RATE_FACTOR` times faster."""

    unusable: ClassVar = unusable_but()

    def adopt(self, model: Any) -> nn.Module:
        # A corpus this small would move only its own words, away from those of the domains that the model must serve.
        model.get_input_embeddings().requires_grad_(False)
        return model

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            optimizer, pretrained = super().create_optimizer(model), set(self.model.backbone.parameters())
            for group in list(optimizer.param_groups):
                heads = [parameter for parameter in group["params"] if parameter not in pretrained]
                group["params"] = [parameter for parameter in group["params"] if parameter in pretrained]
                optimizer.add_param_group(group | {"params": heads, "lr": group["lr"] * HEAD_RATE_FACTOR})
        return self.optimizer

"""Building blocks that the models share."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init

from .configuration import ConditionalConfig


class DialogueModel(PreTrainedModel):
    """Base of the three models."""

    def _init_weights(self, module: nn.Module) -> None:
        # The inherited method skips GRUs and bare parameters, which would leave them as uninitialised memory.
        for parameter in module.parameters(recurse=False):
            init.uniform_(parameter, -self.config.initializer_range, self.config.initializer_range)


@contextmanager
def no_dropout(model: nn.Module) -> Iterator[None]:
    """Switch dropout off and nothing else: cuDNN's recurrent backward pass fails after `model.eval()`."""
    active = [module for module in model.modules() if isinstance(module, nn.Dropout) and module.training]
    for module in active:
        module.eval()
    try:
        yield
    finally:
        for module in active:
            module.train()


def take_steps(sequence: Tensor, steps: Tensor) -> Tensor:
    """`sequence[b, steps[b, s]]`: [batch, time, width] and [batch, s] to [batch, s, width]."""
    batch, time, width = sequence.shape
    rows = steps + time * torch.arange(batch, device=steps.device)[:, None]
    return sequence.reshape(-1, width).index_select(0, rows.flatten()).view(batch, -1, width)


def real_steps_first(mask: Tensor) -> Tensor:
    """The steps [batch, time] that move each row's padding, wherever it is, to the row's end."""
    return (mask == 0).to(torch.uint8).argsort(dim=1, stable=True)


class Bidirectional(nn.Module):
    """A bidirectional recurrent layer over right-padded rows, whose outputs do not depend on the padding.

    Each row is reversed within its own length for the second direction. That gives the result of a packed sequence,
    which on a CPU falls off the fused kernels and is up to three times slower.
    """

    def __init__(self, layer: type[nn.GRU] | type[nn.LSTM], input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.onward = layer(input_size, hidden_size, batch_first=True)
        self.backward = layer(input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Both directions' states at every step: [batch, time, 2 * hidden]."""
        time = inputs.shape[1]
        mirror = (lengths[:, None] - 1 - torch.arange(time, device=lengths.device)) % time
        backward = take_steps(self.backward(take_steps(inputs, mirror))[0], mirror)
        return torch.cat([self.onward(inputs)[0], backward], dim=-1)


def final_states(states: Tensor, lengths: Tensor) -> Tensor:
    """From `Bidirectional`'s states, each direction's once it has read the whole row: [batch, 2 * hidden]."""
    ends = take_steps(states, torch.stack([lengths - 1, torch.zeros_like(lengths)], dim=1))
    onward, backward = ends.chunk(2, dim=-1)
    return torch.cat([onward[:, 0], backward[:, 1]], dim=-1)


class LabelEmbedding(nn.Module):
    """The sum of the embeddings of some labels, where -1 is "unknown". Training hides some rows' labels."""

    def __init__(self, num_labels: int, size: int, dropout: float) -> None:
        super().__init__()
        self.table = nn.Embedding(num_labels + 1, size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, label_ids: Tensor | None, batch_size: int) -> Tensor:
        """[batch], [batch, labels] or None, to [batch, size]."""
        unknown = self.table.weight[0].expand(batch_size, -1)
        if label_ids is None:
            return unknown
        label_ids = label_ids[:, None] if label_ids.dim() == 1 else label_ids
        known = (label_ids >= 0) & (self.dropout(unknown.new_ones(batch_size, 1)) > 0)
        return unknown + (self.table(label_ids + 1) * known[..., None]).sum(dim=1)


def meta_embedding(config: ConditionalConfig) -> LabelEmbedding:
    """One table for the values of all meta features."""
    return LabelEmbedding(sum(map(len, config.meta_values.values())), config.condition_size, config.condition_dropout)

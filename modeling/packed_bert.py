"""A BERT's forward pass for many short texts on a CPU, without gradients.

Its products take most of a scorer's time. Here they see no padding, and go to oneDNN with their weights laid out once.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from .kernels import multiplier

TOKENS_PER_PASS = 768
ROW_MULTIPLE = 64  # oneDNN keeps a kernel for each shape, so there must be few.
FEWEST_TOKENS = 256
"""With fewer, laying the weights out costs more than it saves."""


def can_pack(model: PreTrainedModel, attention_mask: Tensor) -> bool:
    config = model.config
    if torch.is_grad_enabled() or model.training or not attention_mask.is_cpu or torch.is_autocast_enabled("cpu"):
        return False
    is_plain = config.model_type == "bert" and not config.is_decoder
    if not is_plain or model.dtype != torch.float32 or attention_mask.sum() < FEWEST_TOKENS:
        return False
    return sum(type(module) is nn.Linear for module in model.encoder.modules()) == 6 * config.num_hidden_layers


class Layer:
    def __init__(self, layer: nn.Module, heads: int) -> None:
        part = layer.get_submodule
        views = [part(f"attention.self.{name}") for name in ("query", "key", "value")]
        self.views = multiplier(*(torch.cat([own.get_parameter(name) for own in views]) for name in ("weight", "bias")))
        self.mix, self.widen, self.narrow = (
            multiplier(*part(f"{name}.dense").parameters()) for name in ("attention.output", "intermediate", "output")
        )
        self.activate: Any = part("intermediate").intermediate_act_fn
        self.norms, self.heads = [part(f"{name}.LayerNorm") for name in ("attention.output", "output")], heads

    def __call__(self, states: Tensor, shapes: list[tuple[int, int]]) -> Tensor:
        """`shapes` has the number and the length of each run of equally long texts, which need no mask."""
        views, read, start = self.views(states), torch.zeros_like(states), 0
        for count, length in shapes:
            rows = slice(start, start := start + count * length)
            query, key, value = views[rows].view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(query, key, value)
            read[rows].view(count, length, self.heads, -1).copy_(attended.transpose(1, 2))
        states = self.norms[0](self.mix(read).add_(states))
        return self.norms[1](self.narrow(self.activate(self.widen(states))).add_(states))


def packed_states(model: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """For a few rows at a time, in their order: their last hidden states [rows, time, width], and their mask."""
    layers = [Layer(layer, model.config.num_attention_heads) for layer in model.encoder.layer]
    lengths = attention_mask.sum(dim=1)
    sizes = ((lengths.cumsum(dim=0) - 1) // TOKENS_PER_PASS).unique_consecutive(return_counts=True)[1].tolist()
    for ids, mask, own in zip(
        *(part.split(sizes) for part in (input_ids, attention_mask.bool(), lengths)), strict=True
    ):
        tokens = ids[mask][None]
        states = model.embeddings(tokens, torch.zeros_like(tokens), mask.nonzero()[None, :, 1])[0]
        states = F.pad(states, (0, 0, 0, -len(states) % ROW_MULTIPLE))
        shapes = [(len(list(run)), length) for length, run in groupby(own.tolist())]
        for layer in layers:
            states = layer(states, shapes)
        mask = mask[:, : own.max()]
        yield states.new_zeros(*mask.shape, states.shape[1]).index_put_((mask,), states[: tokens.shape[1]]), mask

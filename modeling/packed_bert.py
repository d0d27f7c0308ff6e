"""A BERT's forward pass for many short texts on a CPU, without gradients.

Its products take most of a scorer's time. Here they see no padding, and with AVX-512 they go to oneDNN.

They may be rounded to bfloat16, which doubles their rate. Rounding would magnify any difference in the last bit, so a
text's arithmetic never depends on its batch: every product has `TILE` rows, and attention reads a text at its length.
Products in int8 would be faster on AVX2, but they move some scores by tenths.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from .kernels import PlainGELU, rounding_pays, tile_multiplier

TILE = 256
TOKENS_PER_PASS = 4 * TILE


def can_pack(model: PreTrainedModel, attention_mask: Tensor, may_round: bool = False) -> bool:
    config = model.config
    if torch.is_grad_enabled() or model.training or not attention_mask.is_cpu or torch.is_autocast_enabled("cpu"):
        return False
    if config.model_type != "bert" or config.is_decoder or model.dtype != torch.float32:
        return False
    if sum(type(module) is nn.Linear for module in model.encoder.modules()) != 6 * config.num_hidden_layers:
        return False
    return _dtype(model, may_round) != torch.float32 or int(attention_mask.sum()) >= TILE


def _dtype(model: PreTrainedModel, may_round: bool) -> torch.dtype:
    rounds = may_round and rounding_pays(model.encoder.layer[0].attention.output.dense.weight)
    return torch.bfloat16 if rounds else torch.float32


class Layer:
    """Attention, the norms and the sums stay in float32, whatever the products' `dtype`."""

    def __init__(self, layer: nn.Module, heads: int, dtype: torch.dtype) -> None:
        def product(*names: str) -> Any:
            pairs = (part(name).parameters() for name in names)
            return tile_multiplier(*(torch.cat(own).to(dtype) for own in zip(*pairs, strict=True)))

        part = layer.get_submodule
        self.views = product(*(f"attention.self.{name}" for name in ("query", "key", "value")))
        self.mix, self.widen, self.narrow = (
            product(f"{name}.dense") for name in ("attention.output", "intermediate", "output")
        )
        # PyTorch's own GELU rounds the end of each thread's share otherwise. oneDNN's treats all places alike.
        activation = part("intermediate").intermediate_act_fn
        self.activate: Any = F.gelu if isinstance(activation, PlainGELU) else activation
        self.norms = [part(f"{name}.LayerNorm") for name in ("attention.output", "output")]
        self.heads, self.dtype = heads, dtype

    def __call__(self, states: Tensor, shapes: list[tuple[int, int]]) -> None:
        """Changes `states` in place. `shapes` has the number and the length of each run of equally long texts."""
        views = states.new_empty(len(states), 3 * states.shape[1])
        for tile, own in zip(states.split(TILE), views.split(TILE), strict=True):
            own.copy_(self.views(tile.to(self.dtype)))
        read, start = torch.zeros_like(states, dtype=self.dtype), 0
        for count, length in shapes:
            rows = slice(start, start := start + count * length)
            query, key, value = views[rows].view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(query, key, value)
            read[rows].view(count, length, self.heads, -1).copy_(attended.transpose(1, 2))
        for tile, own in zip(states.split(TILE), read.split(TILE), strict=True):
            mixed = self.norms[0](tile.add_(self.mix(own)))
            tile.copy_(self.norms[1](mixed.add_(self.narrow(self.activate(self.widen(mixed.to(self.dtype)))))))


_LAID_OUT: WeakKeyDictionary[PreTrainedModel, tuple[Any, Tensor, list[Layer]]] = WeakKeyDictionary()


def _layers(model: PreTrainedModel, dtype: torch.dtype) -> list[Layer]:
    """Kept until the weights change. A change through `.data` leaves their versions, so some values are compared.

    Those are in every row and every column.
    """
    weights = list(model.encoder.parameters())
    key = [dtype, *((id(own), own.data_ptr(), 0 if own.is_inference() else own._version) for own in weights)]
    sample = torch.cat([own.flatten()[:: max(1, min(own.shape) - 1)] if own.dim() == 2 else own for own in weights])
    known = _LAID_OUT.get(model)
    if not (known and known[0] == key and torch.equal(known[1], sample)):
        layers = [Layer(layer, model.config.num_attention_heads, dtype) for layer in model.encoder.layer]
        known = _LAID_OUT[model] = key, sample, layers
    return known[2]


def _pass_sizes(lengths: list[int]) -> list[int]:
    sizes, room = [], 0
    for length in lengths:
        if length > room:
            sizes.append(0)
            room = TOKENS_PER_PASS
        sizes[-1], room = sizes[-1] + 1, room - length
    return sizes


def packed_states(
    model: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor, may_round: bool = False
) -> Iterator[tuple[Tensor, Tensor]]:
    """For a few rows at a time, in their order: their last hidden states [rows, time, width], and their mask."""
    layers, lengths = _layers(model, _dtype(model, may_round)), attention_mask.sum(dim=1)
    sizes = _pass_sizes(lengths.tolist())
    for ids, mask, own in zip(
        *(part.split(sizes) for part in (input_ids, attention_mask.bool(), lengths)), strict=True
    ):
        tokens = ids[mask][None]
        states = model.embeddings(tokens, torch.zeros_like(tokens), mask.nonzero()[None, :, 1])[0]
        states = F.pad(states, (0, 0, 0, -len(states) % TILE))
        shapes = [(len(list(run)), length) for length, run in groupby(own.tolist())]
        for layer in layers:
            layer(states, shapes)
        mask = mask[:, : own.max()]
        yield states.new_zeros(*mask.shape, states.shape[1]).index_put_((mask,), states[: tokens.shape[1]]), mask

"""Running a recurrent layer over sequences of unlike lengths, with no work on padding."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from .kernels import direction_weights, linear, product_dtype
from .recurrences import GRURecurrence, LSTMRecurrence

Layer = nn.GRU | nn.LSTM


class Packing:
    """The layout of a packed sequence: step 0 of every sequence from the longest down, then step 1, and so on.

    Args:
        lengths: [sequences], each at least 1.
        starts: [sequences], where each begins in a flat stream. By default they follow one another.

    Attributes:
        places: [packed], the place in the stream of each packed position.
        firsts, lasts: [sequences], the packed positions of each sequence's two ends.
    """

    def __init__(self, lengths: Tensor, starts: Tensor | None = None) -> None:
        starts = lengths.cumsum(dim=0) - lengths if starts is None else starts
        descending, self.order = lengths.sort(descending=True, stable=True)
        running = torch.arange(int(descending[0]), device=lengths.device)[:, None] < descending
        sizes = running.sum(dim=1)
        steps, ranks = running.nonzero(as_tuple=True)
        self.sizes = sizes.cpu()
        self.places = starts[self.order][ranks] + steps
        self.firsts = self.order.argsort()
        self.lasts = (sizes.cumsum(dim=0) - sizes)[lengths - 1] + self.firsts

    def final_states(self, packed: Tensor) -> Tensor:
        """From a bidirectional layer's states, each direction's once it has read the sequence: [sequences, width]."""
        ends = packed.index_select(0, torch.cat([self.lasts, self.firsts])).view(2, len(self.lasts), 2, -1)
        return torch.cat([ends[0, :, 0], ends[1, :, 1]], dim=-1)


def own_precision(layer: Layer) -> torch.autocast:
    """Under any autocast, cuDNN computes in float16. With no loss scaling, its small gradients would vanish."""
    return torch.autocast(next(layer.parameters()).device.type, enabled=False)


def run_stock(
    layer: Layer, inputs: Tensor, packing: Packing, state: Tensor | None, rows: Tensor | None = None
) -> Tensor:
    """By PyTorch's own layer, which on a GPU is cuDNN's."""
    dtype, inputs = next(layer.parameters()).dtype, inputs if rows is None else inputs.index_select(0, rows)
    first = None if state is None else state.index_select(0, packing.order)[None].to(dtype)
    with own_precision(layer):
        return layer(PackedSequence(inputs.to(dtype), packing.sizes), first)[0].data


def run_on_cpu(
    layer: Layer, inputs: Tensor, packing: Packing, state: Tensor | None, rows: Tensor | None = None
) -> Tensor:
    recurrence = GRURecurrence if isinstance(layer, nn.GRU) else LSTMRecurrence
    if state is None:
        first = inputs.new_zeros(len(packing.order), layer.hidden_size)
    else:
        first = state.index_select(0, packing.order)
    directions = []
    for reverse in (False, True)[: 1 + layer.bidirectional]:
        weight_ih, bias_ih, weight, bias = direction_weights(layer, reverse)
        gates = linear(inputs, weight_ih, bias_ih).to(weight.dtype)
        gates = gates if rows is None else gates.index_select(0, rows)
        operands = gates, first.to(weight.dtype), weight.to(product_dtype(weight)), bias
        with own_precision(layer):
            directions.append(recurrence.apply(*operands, packing.sizes.tolist(), reverse))
    return torch.cat(directions, dim=1) if layer.bidirectional else directions[0]


def run(layer: Layer, inputs: Tensor, packing: Packing, state: Tensor | None = None) -> Tensor:
    """A one-layer network's states [packed, width] for [packed, in] inputs. A GRU may start from [sequences, width]."""
    return (run_on_cpu if inputs.is_cpu else run_stock)(layer, inputs, packing, state)


def run_on_tokens(layer: Layer, embeddings: nn.Module, ids: Tensor, packing: Packing) -> Tensor:
    """As `run`, on the embeddings of [packed] ids. A CPU multiplies each distinct one once."""
    if not ids.is_cpu:
        return run_stock(layer, embeddings(ids), packing, None)
    distinct, rows = ids.unique(return_inverse=True)
    return run_on_cpu(layer, embeddings(distinct), packing, None, rows)

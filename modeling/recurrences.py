"""The step loops of a GRU and an LSTM over packed sequences, for a CPU.

Autograd would take the recurrent weight's gradient at every step and add them up. These take it in one product, and
keep in the loops only what depends on the step before. Gates have PyTorch's order and equations.

Both take the inputs' share of the gates [packed, gates * hidden], the first state [sequences, hidden], the recurrent
weight and bias, how many sequences run at each step, and the direction. Both return the states [packed, hidden].
The weight may have a lower precision than the rest, which then holds for its products alone.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.amp import custom_bwd, custom_fwd

from .kernels import multiplier, weight_gradient

# f(g, y) is g times the slope of the function where its value is y.
times_sigmoid_slope, times_tanh_slope = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward


def _product(weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    product = multiplier(weight, None if bias is None else bias.to(weight.dtype))
    return lambda rows: product(rows.to(weight.dtype)).to(rows.dtype)


def _gradient(weight: Tensor, grad: Tensor, inputs: Tensor) -> Tensor:
    return weight_gradient(grad.to(weight.dtype), inputs.to(weight.dtype))


def _steps(sizes: list[int], reverse: bool, *packed: Tensor) -> list[tuple[Tensor, ...]]:
    """For each step, its view of each tensor."""
    steps = list(zip(*(tensor.split_with_sizes(sizes) for tensor in packed), strict=True))
    return steps[::-1] if reverse else steps


def _resized(state: Tensor, first: Tensor, size: int) -> Tensor:
    """Going onward, sequences end and leave. In reverse they join, with their first state."""
    rows = state.shape[0]
    return state if rows == size else state[:size] if rows > size else torch.cat([state, first[rows:size]])


def _joined(steps: list[Tensor], reverse: bool) -> Tensor:
    return torch.cat(steps[::-1] if reverse else steps)


def gru_step(
    inputs: Sequence[Tensor], recurrent: Sequence[Tensor], h: Tensor, out: Sequence[Tensor | None] = (None, None, None)
) -> Tensor:
    """A GRU's next state [rows, hidden].

    Args:
        inputs, recurrent: The input's and the state's shares of the gates, as `gru_gates` splits them.
        out: Where to put the gates r and z, the gate n and the state, if no gradient is needed.
    """
    r, z = torch.add(inputs[0], recurrent[0], out=out[0]).sigmoid_().chunk(2, dim=1)
    n = torch.addcmul(inputs[1], r, recurrent[1], out=out[1]).tanh_()
    return torch.lerp(n, h, z, out=out[2])


def gru_gates(product: Tensor) -> Sequence[Tensor]:
    """[rows, 3 * hidden] to the part for r and z, and that for n."""
    width = product.shape[1] // 3
    return product.split_with_sizes([2 * width, width], dim=1)


class GRURecurrence(torch.autograd.Function):
    @staticmethod
    @custom_fwd(device_type="cpu")
    def forward(
        ctx: Any, gates: Tensor, first: Tensor, weight: Tensor, bias: Tensor, sizes: list[int], reverse: bool
    ) -> Tensor:
        width, recur = first.shape[1], _product(weight, bias)
        rz, n, states = (gates.new_empty(len(gates), size) for size in (2 * width, width, width))
        h, previous, recurrent_n = first[:0], [], []
        for step in _steps(sizes, reverse, *gru_gates(gates), rz, n, states):
            h = _resized(h, first, step[0].shape[0])
            recurrent = gru_gates(recur(h))
            if any(ctx.needs_input_grad):
                previous.append(h)
                recurrent_n.append(recurrent[1])
            h = gru_step(step[:2], recurrent, h, out=step[2:])
        if previous:
            ctx.save_for_backward(weight, rz, n, _joined(previous, reverse), _joined(recurrent_n, reverse))
            ctx.sizes, ctx.reverse = sizes, reverse
        return states

    @staticmethod
    @custom_bwd(device_type="cpu")
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        weight, rz, n, previous, recurrent_n = ctx.saved_tensors
        r, z = rz.chunk(2, dim=1)
        # Each gate's gradient is the state's times a slope that the forward pass has fixed.
        n_slope = times_tanh_slope(1 - z, n)
        d_gates = grad.new_empty(len(grad), 3, grad.shape[1])
        times_sigmoid_slope(n_slope * recurrent_n, r, grad_input=d_gates[:, 0])
        times_sigmoid_slope(previous - n, z, grad_input=d_gates[:, 1])
        torch.mul(n_slope, r, out=d_gates[:, 2])

        recur, flat = _product(weight.t()), d_gates.flatten(1)
        d_states, carried = grad.clone(memory_format=torch.contiguous_format), grad.new_zeros(ctx.sizes[0], z.shape[1])
        views = _steps(ctx.sizes, not ctx.reverse, d_states, d_states[:, None], d_gates, flat, z)
        for d_h, d_h_for_gates, d_gates_t, flat_t, z_t in views:
            d_previous = carried[: d_h.shape[0]]
            d_h.add_(d_previous)
            d_gates_t.mul_(d_h_for_gates)
            torch.addcmul(recur(flat_t), d_h, z_t, out=d_previous)
        d_weight, d_bias = _gradient(weight, flat, previous), flat.sum(dim=0)
        torch.mul(n_slope, d_states, out=d_gates[:, 2])  # The input's share of n does not pass through r.
        return flat, carried, d_weight, d_bias, None, None


class LSTMRecurrence(torch.autograd.Function):
    """The cell starts at zero."""

    @staticmethod
    @custom_fwd(device_type="cpu")
    def forward(
        ctx: Any, gates: Tensor, first: Tensor, weight: Tensor, bias: Tensor, sizes: list[int], reverse: bool
    ) -> Tensor:
        recur, empty = _product(weight, bias), torch.zeros_like(first)
        ifgo = torch.empty_like(gates)
        g, tanh_c, states = (gates.new_empty(len(gates), first.shape[1]) for _ in range(3))
        h, c, previous_h, previous_c = first[:0], first[:0], [], []
        views = _steps(sizes, reverse, gates, ifgo, *ifgo.chunk(4, dim=1), g, tanh_c, states)
        for inputs, ifgo_t, i_t, f_t, raw_g, o_t, g_t, tanh_c_t, h_t in views:
            h, c = _resized(h, first, h_t.shape[0]), _resized(c, empty, h_t.shape[0])
            if any(ctx.needs_input_grad):
                previous_h.append(h)
                previous_c.append(c)
            torch.add(inputs, recur(h), out=ifgo_t)
            g_t.copy_(raw_g).tanh_()
            ifgo_t.sigmoid_()  # One contiguous pass, which spoils `raw_g`, is faster than two around it.
            c = (f_t * c).addcmul_(i_t, g_t)
            h = torch.mul(o_t, torch.tanh(c, out=tanh_c_t), out=h_t)
        if previous_h:
            ctx.save_for_backward(weight, ifgo, g, tanh_c, _joined(previous_h, reverse), _joined(previous_c, reverse))
            ctx.sizes, ctx.reverse = sizes, reverse
        return states

    @staticmethod
    @custom_bwd(device_type="cpu")
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        weight, ifgo, g, tanh_c, previous_h, previous_c = ctx.saved_tensors
        i, f, _, o = ifgo.chunk(4, dim=1)
        # The gradients of i, f and g are the cell's times a fixed slope, and that of o is the state's times one.
        d_gates = grad.new_empty(len(grad), 4, grad.shape[1])
        times_sigmoid_slope(g, i, grad_input=d_gates[:, 0])
        times_sigmoid_slope(previous_c, f, grad_input=d_gates[:, 1])
        times_tanh_slope(i, g, grad_input=d_gates[:, 2])
        times_sigmoid_slope(tanh_c, o, grad_input=d_gates[:, 3])

        recur, flat = _product(weight.t()), d_gates.flatten(1)
        carried_h, carried_c = grad.new_zeros(2, ctx.sizes[0], grad.shape[1])
        c_slope = times_tanh_slope(o, tanh_c)
        views = _steps(ctx.sizes, not ctx.reverse, grad, c_slope, d_gates[:, :3], d_gates[:, 3], flat, f)
        for grad_t, c_slope_t, d_ifg, d_o, flat_t, f_t in views:
            d_h = carried_h[: f_t.shape[0]].add_(grad_t)
            d_c = carried_c[: f_t.shape[0]].addcmul_(d_h, c_slope_t)
            d_ifg.mul_(d_c[:, None])
            d_o.mul_(d_h)
            d_h.copy_(recur(flat_t))
            d_c.mul_(f_t)
        return flat, carried_h, _gradient(weight, flat, previous_h), flat.sum(dim=0), None, None

"""Which library does the work on a CPU. Matrix products are most of the models' cost.

PyTorch gives float32 products on a CPU to MKL, which leaves AVX-512 unused on AMD processors and rearranges the weight
on every call. These functions give the large ones to oneDNN, and are `F.linear` everywhere else.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.activations import GELUActivation

from .devices import CPU_HAS_BFLOAT16

VECTORS = torch.backends.cpu.get_cpu_capability()
USE_ONEDNN = torch.backends.mkldnn.is_available() and VECTORS in ("AVX2", "AVX512")
WIDE = VECTORS == "AVX512"  # Without it MKL is as fast on many rows, and oneDNN gains only on few.
# oneDNN compiles a kernel for each new shape, in about a millisecond. Less work for each thread does not repay that.
MIN_MULTIPLICATIONS = 2**26
MIN_WEIGHTS = 2**20  # With few rows the time goes into reading the weight, and there are few shapes.
MIN_REUSED_WEIGHTS = 2**17 if WIDE else 400_000
FEW_ROWS = 256
LAYOUT_ROWS = 32


def direction_weights(layer: nn.GRU | nn.LSTM, reverse: bool = False) -> list[Tensor]:
    """The input weight and bias, and the recurrent weight and bias."""
    suffix = "_l0_reverse" if reverse else "_l0"
    return [getattr(layer, name + suffix) for name in ("weight_ih", "bias_ih", "weight_hh", "bias_hh")]


@cache
def _onednn_works(dtype: torch.dtype) -> bool:
    """PyTorch has no public way to oneDNN's product, and a checkpoint may outlive its private one."""
    inputs, weight = torch.arange(12.0, dtype=dtype, device="cpu").view(2, 2, 3)
    try:
        products = [_onednn(inputs, own) for own in (weight, _laid_out(weight))]
    except (AttributeError, RuntimeError, TypeError):
        return False
    return all(torch.equal(product, inputs @ weight.t()) for product in products)


def _suits_onednn(weight: Tensor) -> bool:
    known = weight.dtype == torch.float32 or (weight.dtype == torch.bfloat16 and CPU_HAS_BFLOAT16)
    plain = weight.is_cpu and known and not torch.is_autocast_enabled("cpu")
    is_allowed = USE_ONEDNN and not torch.compiler.is_compiling() and bool(torch.backends.mkldnn.enabled)
    return plain and is_allowed and _onednn_works(weight.dtype)


def rounding_pays(weight: Tensor) -> bool:
    """Whether a `multiplier` of this weight is faster in bfloat16."""
    is_large = weight.numel() >= MIN_REUSED_WEIGHTS
    return CPU_HAS_BFLOAT16 and is_large and _suits_onednn(weight) and _onednn_works(torch.bfloat16)


def product_dtype(weight: Tensor) -> torch.dtype:
    """The weight's own, or autocast's where that is faster."""
    if not (weight.is_cpu and torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16):
        return weight.dtype
    with torch.autocast("cpu", enabled=False):
        return torch.bfloat16 if rounding_pays(weight) else weight.dtype


def _repays(multiplications: int) -> bool:
    return multiplications >= MIN_MULTIPLICATIONS * torch.get_num_threads()


def _is_large(inputs: Tensor, weight: Tensor) -> bool:
    rows = inputs.shape[:-1].numel()
    if not WIDE:
        return 0 < rows <= FEW_ROWS and weight.numel() >= MIN_WEIGHTS
    return rows > 0 and (weight.numel() >= MIN_WEIGHTS or _repays(rows * weight.numel()))


def _onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _laid_out(weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), LAYOUT_ROWS)


def multiplier(weight: Tensor, bias: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """`F.linear` without gradients, for a weight that many steps will use: it is laid out once."""
    if (dtype := product_dtype(weight)) != weight.dtype:
        with torch.autocast("cpu", enabled=False):
            rounded = multiplier(weight.to(dtype), None if bias is None else bias.to(dtype))
        return lambda inputs: rounded(inputs.to(dtype))
    if not _suits_onednn(weight) or weight.numel() < MIN_REUSED_WEIGHTS:
        if torch.is_autocast_enabled(device := weight.device.type):
            dtype = torch.get_autocast_dtype(device)
            weight, bias = weight.to(dtype), None if bias is None else bias.to(dtype)
        return lambda inputs: F.linear(inputs, weight, bias)
    # A transposed one is already close to the layout of the wide float32 kernels.
    if weight.is_contiguous() or not WIDE or weight.dtype != torch.float32:
        weight = _laid_out(weight)
    return lambda inputs: _onednn(inputs, weight, bias)


def tile_multiplier(weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
    """A `multiplier` for hundreds of rows at a time."""
    return multiplier(weight, bias) if WIDE else partial(F.linear, weight=weight, bias=bias)


def multiply(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` without gradients."""
    return (_onednn if _suits_onednn(weight) and _is_large(inputs, weight) else F.linear)(inputs, weight, bias)


def weight_gradient(grad: Tensor, inputs: Tensor) -> Tensor:
    """[rows, out] and [rows, in] to [out, in]."""
    if not (WIDE and _suits_onednn(grad)) or not _repays(grad.numel() * inputs.shape[1]):
        return grad.t() @ inputs
    # oneDNN copies its first operand, and autograd copies a result that is transposed.
    if grad.numel() <= inputs.numel() + grad.shape[1] * inputs.shape[1]:
        return _onednn(grad.t(), inputs.t())
    return _onednn(inputs.t(), grad.t()).t()


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return multiply(inputs, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        rows, needed = grad.flatten(end_dim=-2), ctx.needs_input_grad
        return (
            multiply(grad, weight.t()) if needed[0] else None,
            weight_gradient(rows, inputs.flatten(end_dim=-2)) if needed[1] else None,
            rows.sum(dim=0) if needed[2] else None,
        )


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`."""
    if _suits_onednn(weight) and _is_large(inputs, weight):
        return _Linear.apply(inputs, weight, bias)
    return F.linear(inputs, weight, bias)


class _TargetLogps(torch.autograd.Function):
    """Works in one [tokens, vocabulary] buffer, where autograd would fill four."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        table = multiply(states, weight, bias)
        logps = torch.log_softmax(table, dim=1, out=table).gather(1, targets[:, None])
        if any(ctx.needs_input_grad):
            errors = table.exp_().scatter_(1, targets[:, None], logps.expm1())
            ctx.save_for_backward(states, weight, errors)
        return logps[:, 0]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, errors = ctx.saved_tensors
        scale = -grad[:, None]
        return multiply(errors, weight.t()) * scale, weight_gradient(errors, states * scale), -grad @ errors, None


def target_logps(states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """The float32 log-probability of each of [tokens] targets, under the softmax of `F.linear` of [tokens, in]."""
    if states.is_cpu and weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu"):
        return _TargetLogps.apply(states, weight, bias, targets)
    return -F.cross_entropy(F.linear(states, weight, bias).float(), targets, reduction="none")


class PlainGELU(nn.Module):
    """oneDNN, which takes only contiguous input, keeps a kernel for every shape, and so memory grows with a log."""

    def forward(self, inputs: Tensor) -> Tensor:
        return F.gelu(inputs.transpose(0, -1)).transpose(0, -1)


def use_plain_gelu(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if isinstance(module, GELUActivation) or (isinstance(module, nn.GELU) and module.approximate == "none"):
            model.set_submodule(name, PlainGELU())

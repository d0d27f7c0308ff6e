"""Activation checkpointing of a pretrained backbone's layers.

transformers' own acts only on layers in training mode. A policy's are not in it, since dropout must be off.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers import Cache, TrainingArguments
from transformers.modeling_layers import GradientCheckpointingLayer

from hf_ssn.modeling.errors import InputError

NAMES = ("activation_checkpointing", "gradient_checkpointing")
NO_BACKBONE = "only a pretrained backbone's layers can be computed again"


@contextmanager
def _for_now(changes: Iterable[tuple[object, str, Any]]) -> Iterator[None]:
    """Each is an object, the name of its attribute, and the value."""
    with ExitStack() as stack:
        for owner, name, value in changes:
            own = vars(owner)
            stack.callback(partial(own.__setitem__, name, own[name]) if name in own else partial(own.pop, name))
            own[name] = value
        yield


def _recomputed(layer: nn.Module, forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if not torch.is_grad_enabled():
        return forward(*args, **kwargs)
    modes = [(module, "training", module.training) for module in layer.modules()]
    # The second pass would add to a cache again.
    args = tuple(None if isinstance(value, Cache) else value for value in args)
    kwargs = {name: None if isinstance(value, Cache) else value for name, value in kwargs.items()}
    return checkpoint(
        partial(forward, **kwargs), *args, use_reentrant=False, context_fn=lambda: (nullcontext(), _for_now(modes))
    )


def layers_of(model: nn.Module) -> list[nn.Module]:
    if not (layers := [module for module in model.modules() if isinstance(module, GradientCheckpointingLayer)]):
        raise InputError(f"activation_checkpointing cannot be used: {NO_BACKBONE}, and this model has none.")
    return layers


def is_asked_for(args: TrainingArguments) -> bool:
    return any(getattr(args, name, False) for name in NAMES)


def hidden_from_trainer(args: TrainingArguments) -> AbstractContextManager[None]:
    """It would switch on the model's own, and stop the processes from looking for weights that got no gradient."""
    return _for_now((args, name, False) for name in NAMES)


def recomputing(model: nn.Module) -> AbstractContextManager[None]:
    """Within this, a layer keeps only its inputs for the backward pass."""
    return _for_now((layer, "forward", partial(_recomputed, layer, layer.forward)) for layer in layers_of(model))

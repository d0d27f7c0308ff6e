"""The one optimiser of adversarial training, since Trainer restores only one on resume."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import TrainingArguments
from transformers.trainer import OPTIMIZER_NAME

from hf_ssn.modeling.errors import InputError
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.updates import DialogueGAN
from hf_ssn.training.unusable import check_optimizer_settings


def has_two_groups(checkpoint: Path) -> bool:
    """Whether its optimiser has one group for each network, as in format 1. It must go on so."""
    path = checkpoint / OPTIMIZER_NAME
    return path.is_file() and len(torch.load(path, map_location="meta", weights_only=True)["param_groups"]) == 2


def check_optimizer(args: TrainingArguments, kind: Any, options: dict[str, Any]) -> None:
    """Refuse an optimiser that takes no groups of weights, and each setting that did not reach its `options`."""
    if not (isinstance(kind, type) and issubclass(kind, torch.optim.Optimizer)) or options.keys() & {"params", "model"}:
        raise InputError("optim: adversarial training needs an optimiser that takes a learning rate for each network.")
    if args.optim_target_modules:
        raise InputError(f"The optimiser {kind.__name__} has no use for optim_target_modules.")
    check_optimizer_settings(args, kind, options)


def weight_groups(
    model: DialogueGAN, args: DialogueGANArguments, options: dict[str, Any], decayed: Collection[str] | None
) -> list[dict[str, Any]]:
    """For each network, the `decayed` weights and the rest. With None, one group in which all decay."""
    decay, groups = options.get("weight_decay", args.weight_decay), []
    rates = {"generator": options.get("lr", args.learning_rate), "reward": args.discriminator_learning_rate}
    for network, rate in rates.items():
        weights: dict[str, nn.Parameter] = dict(model.get_submodule(network).named_parameters(network))
        exempt = [] if decayed is None else [name for name in weights if name not in decayed]
        rest = [weights.pop(name) for name in exempt]
        groups.append({"params": list(weights.values()), "lr": rate, "weight_decay": decay})
        if decayed is not None:
            groups.append({"params": rest, "lr": rate, "weight_decay": 0.0})
    return groups

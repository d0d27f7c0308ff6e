"""Loading a model and its tokenizer by path, with errors that name the cause."""

from os import PathLike
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from .causal import is_causal
from .devices import best_device
from .errors import InputError
from .hub import hub_reason, located
from .layers import Generator


def _unloadable(path: str | PathLike[str], error: Exception) -> InputError:
    return InputError(f"{path}: cannot load a model from here. {hub_reason(error)}.")


def pretrained_config(path: str | PathLike[str]) -> PreTrainedConfig:
    """That of any model."""
    return AutoConfig.from_pretrained(**located(path))


def load_config(path: str | PathLike[str]) -> PreTrainedConfig:
    """That of one of this package's models."""
    try:
        config = pretrained_config(path)
    except (OSError, ValueError) as error:
        raise _unloadable(path, error) from error
    if not hasattr(config, "provenance"):
        raise InputError(f"{path}: this {config.model_type} model was not made by hf-ssn.")
    return config


def load_model(
    path: str | PathLike[str], kind: type[PreTrainedModel] | None = None, **options: Any
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model at `path`, which must be of this `kind` if one is given, and its tokenizer.

    A causal generator counts as a `Generator`. The `options` go to `from_pretrained`.
    """
    if Path(path).is_dir() and not Path(path, "config.json").exists():
        inner = ", ".join(str(config.parent) for config in sorted(Path(path).glob("*/config.json")))
        raise InputError(f"{path}: there is no config.json here." + (f" Models within it: {inner}." if inner else ""))
    try:
        where = located(path, needs_owner=True) | options
        causal = is_causal(AutoConfig.from_pretrained(**where))
        loader = AutoModelForCausalLM if causal else AutoModel
        model, info = loader.from_pretrained(**where, output_loading_info=True)
        if causal and info["missing_keys"]:
            raise InputError(f"The checkpoint lacks weights, such as {min(info['missing_keys'])}")
        if kind is None or issubclass(Generator if causal else type(model), kind):
            return model, AutoTokenizer.from_pretrained(**where)
    except (OSError, ValueError, SafetensorError) as error:
        raise _unloadable(path, error) from error
    raise InputError(f"{path}: expected {kind.description}, but the model is {type(model).__name__}.")


def language_model_class(config: PreTrainedConfig) -> Any:
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


def on_best_device(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    return model.to(best_device()), tokenizer


def load_encoder(name: str, generates: bool = False) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Any pretrained text model, with its language-model head if it `generates`, and its tokenizer."""
    # On a CPU, the fused kernel's backward pass is the slower one for texts as short as utterances.
    attention = None if generates or best_device() != "cpu" else "eager"
    try:
        kind = language_model_class(pretrained_config(name)) if generates else AutoModel
        model = kind.from_pretrained(**located(name), dtype=torch.float32, attn_implementation=attention)
        return model, AutoTokenizer.from_pretrained(**located(name))
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{name}: cannot load a pretrained model from here. {hub_reason(error)}.") from error

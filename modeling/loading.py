"""Loading a model and its tokenizer by path, with errors that name the cause."""

from os import PathLike
from pathlib import Path
from typing import Any

import torch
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

from .adapter import is_adapter
from .causal import is_causal
from .devices import best_device
from .errors import InputError
from .hub import hub_reason, keep_private, located
from .integrity import check_weights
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
    for name in ("tokenizer.json", "tokenizer_config.json"):
        if Path(path).is_dir() and not is_adapter(path) and not Path(path, name).exists():
            raise InputError(f"{path}: cannot load a model from here. Its tokenizer's {name} is missing.")
    try:
        where = located(path, needs_owner=True) | options
        causal = is_causal(AutoConfig.from_pretrained(**where))
        loader = AutoModelForCausalLM if causal else AutoModel
        model, info = loader.from_pretrained(**where, output_loading_info=True, use_kernels=False)
        if causal and info["missing_keys"]:
            raise InputError(f"The checkpoint lacks weights, such as {min(info['missing_keys'])}")
        if causal:  # This package's own classes check themselves.
            check_weights(model, where["pretrained_model_name_or_path"], where.get("revision"))
        if kind is None or issubclass(Generator if causal else type(model), kind):
            tokenizer = AutoTokenizer.from_pretrained(**where)
            if not tokenizer.special_tokens_map:
                raise InputError("Its tokenizer_config.json is missing or damaged")
            return keep_private(model), keep_private(tokenizer)
    except Exception as error:  # Each file's reader has errors of its own for a damaged one.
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
        options = {"dtype": torch.float32, "attn_implementation": attention, "use_kernels": False}
        model = kind.from_pretrained(**located(name), **options)
        return model, AutoTokenizer.from_pretrained(**located(name))
    except Exception as error:  # As above.
        raise InputError(f"{name}: cannot load a pretrained model from here. {hub_reason(error)}.") from error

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
from .errors import InputError, first_line
from .layers import Generator


def _unloadable(path: str | PathLike[str], error: Exception) -> InputError:
    return InputError(f"{path}: cannot load a model from here. {first_line(error)}.")


def load_config(path: str | PathLike[str]) -> PreTrainedConfig:
    """That of one of this package's models."""
    try:
        config = AutoConfig.from_pretrained(path, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise _unloadable(path, error) from error
    if not hasattr(config, "provenance"):
        raise InputError(f"{path}: this {config.model_type} model was not made by hf-ssn.")
    return config


def load_model(
    path: str | PathLike[str], kind: type[PreTrainedModel] | None = None
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model at `path`, which must be of this `kind` if one is given, and its tokenizer.

    A causal generator counts as a `Generator`.
    """
    if Path(path).is_dir() and not Path(path, "config.json").exists():
        inner = ", ".join(str(config.parent) for config in sorted(Path(path).glob("*/config.json")))
        raise InputError(f"{path}: there is no config.json here." + (f" Models within it: {inner}." if inner else ""))
    try:
        causal = is_causal(AutoConfig.from_pretrained(path, trust_remote_code=False))
        loader = AutoModelForCausalLM if causal else AutoModel
        model, info = loader.from_pretrained(path, trust_remote_code=False, output_loading_info=True)
        if causal and info["missing_keys"]:
            raise InputError(f"The checkpoint lacks weights, such as {min(info['missing_keys'])}")
        if kind is None or issubclass(Generator if causal else type(model), kind):
            return model, AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise _unloadable(path, error) from error
    raise InputError(f"{path}: expected {kind.description}, but the model is {type(model).__name__}.")


def language_model_class(config: PreTrainedConfig) -> Any:
    return AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def on_best_device(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    return model.to(best_device()), tokenizer


def load_encoder(name: str, generates: bool = False) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Any pretrained text model, with its language-model head if it `generates`, and its tokenizer."""
    # On a CPU, the fused kernel's backward pass is the slower one for texts as short as utterances.
    attention = None if generates or torch.accelerator.is_available() else "eager"
    try:
        kind = (
            language_model_class(AutoConfig.from_pretrained(name, trust_remote_code=False)) if generates else AutoModel
        )
        model = kind.from_pretrained(name, dtype=torch.float32, attn_implementation=attention, trust_remote_code=False)
        return model, AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{name}: cannot load a pretrained model from here. {first_line(error)}.") from error

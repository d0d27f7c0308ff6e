"""Loading a model and its tokenizer by path, with errors that name the cause."""

from os import PathLike
from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from .errors import InputError, first_line
from .modeling_backbone_generator import language_model_class


def load_model(
    path: str | PathLike[str], *kinds: type[PreTrainedModel]
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model at `path`, which must be of one of these `kinds`, and its tokenizer."""
    if Path(path).is_dir() and not Path(path, "config.json").exists():
        inner = ", ".join(str(config.parent) for config in sorted(Path(path).glob("*/config.json")))
        raise InputError(f"{path}: there is no config.json here." + (f" Models within it: {inner}." if inner else ""))
    try:
        model = AutoModel.from_pretrained(path, trust_remote_code=False)
        if isinstance(model, kinds):
            return model, AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{path}: cannot load a model from here. {first_line(error)}.") from error
    expected = " or ".join(kind.__name__ for kind in kinds)
    raise InputError(f"{path}: expected {expected}, but the model is {type(model).__name__}.")


def on_best_device(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer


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

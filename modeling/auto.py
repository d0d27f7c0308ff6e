"""Registration with the Auto classes and `pipeline`, and loading by path."""

from os import PathLike
from pathlib import Path

import torch
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PreTrainedTokenizerFast,
)
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration import ActGeneratorConfig
from .errors import InputError
from .modeling_discriminator import TokenDiscriminator
from .modeling_generator import ActGenerator
from .modeling_ssn import SSNModel
from .pipelines import CoherencePipeline, ReplyPipeline

MODELS = (SSNModel, ActGenerator, TokenDiscriminator)


def register() -> None:
    for model in MODELS:
        AutoConfig.register(model.config_class.model_type, model.config_class)
        AutoModel.register(model.config_class, model)
        AutoTokenizer.register(model.config_class, PreTrainedTokenizerFast)
    AutoModelForSeq2SeqLM.register(ActGeneratorConfig, ActGenerator)
    # AutoModel for both, so that a folder with the wrong kind of model reaches the pipeline's own message.
    PIPELINE_REGISTRY.register_pipeline("dialogue-coherence", CoherencePipeline, AutoModel, type="text")
    PIPELINE_REGISTRY.register_pipeline("dialogue-reply", ReplyPipeline, AutoModel, type="text")


def load_model(
    path: str | PathLike[str], *kinds: type[PreTrainedModel]
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model at `path`, which must be of one of these `kinds`, and its tokenizer."""
    if Path(path).is_dir() and not Path(path, "config.json").exists():
        inner = ", ".join(str(config.parent) for config in sorted(Path(path).glob("*/config.json")))
        raise InputError(f"{path}: there is no config.json here." + (f" Models within it: {inner}." if inner else ""))
    try:
        model = AutoModel.from_pretrained(path, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{path}: cannot load a model from here. {str(error).splitlines()[0]}") from error
    if not isinstance(model, kinds):
        expected = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"{path}: expected {expected}, but the model is {type(model).__name__}.")
    return model, tokenizer


def on_best_device(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer


def load_encoder(name: str) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Any pretrained text model, and its tokenizer."""
    try:
        model = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
        return model, AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"{name}: cannot load an encoder from here. {str(error).splitlines()[0]}") from error

"""A model kept as its differences from a public backbone, at eight bits a weight, so that it fits in a package."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from .errors import InputError
from .hub import hub_reason
from .integrity import check_ending

READY = Path(__file__).with_name("ready")
"""The folder of the scorer that comes with the package."""
ADAPTER = "adapter.safetensors"
BACKBONE_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
SCALE = ".scale"


def is_adapter(folder: Any) -> bool:
    return isinstance(folder, str | PathLike) and Path(folder, ADAPTER).is_file()


def backbone_folder(name: str, revision: str) -> Path:
    """Where the Hub's client keeps the backbone. Once it is there, nothing is asked of the network."""
    for file in BACKBONE_FILES:
        try:
            cached = try_to_load_from_cache(name, file, revision=revision)
            path = cached if isinstance(cached, str) else hf_hub_download(name, file, revision=revision)
        except Exception as error:  # The client, and its HTTP library, each have errors of their own.
            raise InputError(
                f"The scorer needs its backbone, {name}, which is not cached and cannot be downloaded: "
                f"{hub_reason(error)}. Where there is a network, run `hf download {name} "
                f"{' '.join(BACKBONE_FILES)} --revision {revision}`, and copy that cache to this machine's HF_HOME."
            ) from None
    return Path(path).parent


def _backbone_of(folder: str | PathLike[str]) -> Path:
    return backbone_folder(**json.loads(Path(folder, "config.json").read_bytes())["backbone"])


def _base_weights(folder: str | PathLike[str]) -> dict[str, Tensor]:
    weights = load_file(_backbone_of(folder) / "model.safetensors")
    return {f"backbone.{name}": value for name, value in weights.items() if value.is_floating_point()}


def save_adapter(weights: Mapping[str, Tensor], folder: Path) -> None:
    """The folder's `config.json` names the backbone."""
    base, stored = _base_weights(folder), {}
    for name, value in weights.items():
        change = value.cpu() - base.get(name, 0)
        if name in base and not change.any():
            continue
        if change.dim() == 2:
            stored[name + SCALE] = scale = change.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
            change = (change / scale).round().to(torch.int8)
        stored[name] = change.contiguous()
    save_file(stored, folder / ADAPTER)


def whole_weights(folder: str | PathLike[str]) -> dict[str, Tensor]:
    weights, stored = _base_weights(folder), load_file(Path(folder, ADAPTER))
    for path in (_backbone_of(folder) / "model.safetensors", Path(folder, ADAPTER)):
        check_ending(path)
    for name, change in stored.items():
        if not name.endswith(SCALE):
            weights[name] = weights.get(name, 0) + change * stored.get(name + SCALE, 1)
    return weights


class AdapterTokenizer(PreTrainedTokenizerFast):
    """Lets `AutoTokenizer` load from an adapter's folder, which has no tokenizer of its own."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        if is_adapter(folder := pretrained_model_name_or_path):
            return AutoTokenizer.from_pretrained(_backbone_of(folder), trust_remote_code=False)
        return PreTrainedTokenizerFast.from_pretrained(folder, *args, **kwargs)

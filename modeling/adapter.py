"""A model kept as its differences from a public backbone, so that it fits in a package.

The ready scorer is a peft adapter. That of 0.2.0 held each changed weight's difference, at eight bits.
"""

import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from .errors import InputError
from .hub import hub_reason
from .integrity import check_ending

READY = Path(__file__).with_name("ready")
"""The folder of the scorer that comes with the package."""
ADAPTER, DIFFERENCES = "adapter_model.safetensors", "adapter.safetensors"
PEFT_PREFIX = "base_model.model."
LAYER = re.compile(r"\.layers\.(\d+)\.")
BACKBONE_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
SCALE = ".scale"


def is_adapter(folder: Any) -> bool:
    return isinstance(folder, str | PathLike) and any(Path(folder, name).is_file() for name in (ADAPTER, DIFFERENCES))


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


def _checked_weights(path: Path) -> dict[str, Tensor]:
    try:
        weights = load_file(path)
    except SafetensorError as error:
        raise InputError(f"{path}: the file of weights is damaged or cut short ({error}).") from None
    check_ending(path)
    return weights


def merged_weights(folder: str | PathLike[str], layers: int) -> dict[str, Tensor]:
    """The backbone's lowest `layers` with the folder's LoRA adapter merged in, and the heads that it holds."""
    base = _checked_weights(_backbone_of(folder) / "model.safetensors")
    weights = {name: own.float() for name, own in base.items() if not (at := LAYER.search(name)) or int(at[1]) < layers}
    stored = {
        name.removeprefix(PEFT_PREFIX): own.float() for name, own in _checked_weights(Path(folder, ADAPTER)).items()
    }
    settings = json.loads(Path(folder, "adapter_config.json").read_bytes())
    for name, own in stored.items():
        if ".lora_A" in name:
            change = stored[name.replace(".lora_A", ".lora_B")] @ own * (settings["lora_alpha"] / settings["r"])
            weights[name.replace(".lora_A", "")] += change
        elif ".lora_B" not in name:
            weights[name] = own
    return weights


def whole_weights(folder: str | PathLike[str]) -> dict[str, Tensor]:
    """The backbone's weights, with the differences that 0.2.0 stored."""
    base = _checked_weights(_backbone_of(folder) / "model.safetensors")
    weights = {f"backbone.{name}": value for name, value in base.items() if value.is_floating_point()}
    for name, change in (stored := _checked_weights(Path(folder, DIFFERENCES))).items():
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

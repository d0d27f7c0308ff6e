"""A stage's adapter as a folder that `CoherenceScorer` loads."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from transformers import AutoConfig

from hf_ssn.modeling.adapter import ADAPTER, PEFT_PREFIX
from hf_ssn.modeling.modeling_causal_ssn import CausalSSNConfig
from hf_ssn.modeling.staging import staged
from scripts.ready_scorer.calibration import Line
from scripts.ready_scorer.training import BACKBONE, LAYERS, REVISION

PROVENANCE = {
    "source": "public corpora with model-labelled grades, and model-written chats, as hf-ssn's ready scorer lists",
    "licence": "Apache-2.0, MIT, BSD and CC BY",
    "licence_id": "apache-2.0",
}


def pack(adapter: Path, folder: Path, lines: Mapping[str, Line], **settings: Any) -> None:
    """Write the adapter in float16, with each of these lines folded into its head, and the scorer's config."""
    weights = load_file(adapter / ADAPTER)
    for head, (scale, shift) in lines.items():
        weights[f"{PEFT_PREFIX}heads.{head}.weight"] *= scale
        weights[f"{PEFT_PREFIX}heads.{head}.bias"].mul_(scale).add_(shift)
    halved = {name: own.half() if ".lora_" in name else own for name, own in weights.items()}
    with staged(folder) as staging:
        save_file(halved, staging / ADAPTER, {"format": "pt"})
    peft_config = json.loads((adapter / "adapter_config.json").read_bytes())
    peft_config |= {"base_model_name_or_path": BACKBONE, "revision": REVISION, "auto_mapping": None}
    peft_config["target_modules"].sort()
    (folder / "adapter_config.json").write_text(json.dumps(peft_config, indent=2) + "\n", encoding="utf-8")
    CausalSSNConfig(
        backbone_config=AutoConfig.from_pretrained(
            BACKBONE, revision=REVISION, num_hidden_layers=LAYERS, dtype="float32"
        ),
        backbone={"name": BACKBONE, "revision": REVISION},
        provenance=PROVENANCE,
        architectures=["CausalSSN"],
        dtype="float32",
        **settings,
    ).save_pretrained(folder)

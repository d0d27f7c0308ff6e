"""Training a backbone through LoRA."""

from typing import Any

from transformers import TrainerCallback

from hf_ssn.modeling.errors import require
from hf_ssn.modeling.modeling_backbone_generator import BackboneGenerator


def lora_config(rank: int) -> Any:
    require("peft", "lora")
    from peft import LoraConfig

    return LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")


class Lora(TrainerCallback):
    """Adds adapters to a generator, and merges them when training ends, so that the result loads without peft."""

    def __init__(self, generator: BackboneGenerator, rank: int) -> None:
        config = lora_config(rank)
        from peft import LoraModel

        self.adapted = LoraModel(generator.backbone, config, "default")  # It changes the backbone in place.

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        self.adapted.merge_and_unload()

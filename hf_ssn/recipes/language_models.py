"""What the recipes that train a causal language model share: its adapters and its limits."""

import re
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
from datasets import Dataset
from peft import LoraConfig
from torch import nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.pytorch_utils import Conv1D

from hf_ssn.data_scripts.schema import all_utterances
from hf_ssn.modeling.chat_template import reply_ids
from hf_ssn.modeling.errors import InputError
from hf_ssn.recipes.unused import Unused

REPLY_TOKENS = (32, 256)
WHOLE_REPLIES = 0.98
SAMPLED_REPLIES = 5000


@dataclass
class AdapterSettings:
    """`lora_layers` is the share of the layers, from the top, with adapters. With `lora_rank` 0, all weights learn."""

    lora_rank: int = 16
    lora_layers: float = 0.5

    def __post_init__(self) -> None:
        if self.lora_rank < 0:
            raise InputError(f"lora_rank must be 0 or more, not {self.lora_rank}.")
        if not 0 < self.lora_layers <= 1:
            raise InputError(f"lora_layers must be above 0 and at most 1, not {self.lora_layers}.")

    def unused(self) -> Unused:
        return {} if self.lora_rank else {"start.lora_layers": "lora_rank is 0"}


@dataclass
class GeneratorSettings:
    """As in `as_generator`. By default, `max_utterance_tokens` leaves 98% of the corpus's replies whole."""

    context_window: int = 24
    max_context_tokens: int = 1024
    max_utterance_tokens: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}.")

    def limits(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset, learned: np.ndarray) -> dict[str, int]:
        """`learned` tells of each utterance whether it is one of the replies."""
        if self.max_utterance_tokens:
            return vars(self)
        texts = islice(compress(all_utterances(dialogues), learned), 0, None, 1 + int(learned.sum()) // SAMPLED_REPLIES)
        lengths = list(map(len, reply_ids(tokenizer, list(texts), REPLY_TOKENS[1])))
        return vars(self) | {"max_utterance_tokens": max(REPLY_TOKENS[0], int(np.quantile(lengths, WHOLE_REPLIES)))}


def lora_config(model: PreTrainedModel, start: AdapterSettings) -> LoraConfig | None:
    """For the linear maps of the top layers. The backward pass ends at the lowest of those."""
    if not start.lora_rank:
        return None
    maps = {name: own for name, own in model.named_modules() if isinstance(own, nn.Linear | Conv1D)}
    layers = {name: int(number[1]) for name in maps if (number := re.search(r"\.(\d+)\.", name))}
    lowest = int((1 + max(layers.values())) * (1 - start.lora_layers))
    return LoraConfig(
        r=start.lora_rank,
        lora_alpha=2 * start.lora_rank,
        target_modules=[name for name, layer in layers.items() if layer >= lowest],
        fan_in_fan_out=any(isinstance(own, Conv1D) for own in maps.values()),
    )

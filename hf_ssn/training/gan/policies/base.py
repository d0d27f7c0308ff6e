"""What a trainer may ask of a generator."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, Self

import torch
from datasets import Dataset
from peft import LoraConfig, LoraModel
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.acts import spoken_for
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.data_scripts.schema import all_utterances
from hf_ssn.modeling.encoding import IGNORED_LABEL
from hf_ssn.modeling.errors import InputError
from hf_ssn.training.collators import Batch, ExampleCollator, TokenizedExample
from hf_ssn.training.samplers import Order, by_length
from hf_ssn.training.token_store import TokenStore


class TokenizedExamples(torch.utils.data.Dataset[TokenizedExample]):
    """Each act example, with the ids of its texts."""

    def __init__(
        self, examples: ActExamples, dialogues: Dataset, tokenizer: PreTrainedTokenizerBase, limit: int
    ) -> None:
        self.examples = examples
        self.tokens = TokenStore(tokenizer, all_utterances(dialogues), limit)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> TokenizedExample:
        prompt, reply = example = self.examples[index]
        return example, self.tokens.known(self.examples.places[index] - len(prompt.context), [*prompt.context, reply])


def pace(device: torch.device) -> tuple[int, int]:
    """How many steps pass between looks for finished rows, and how many rows' logits are held at once.

    A look makes the host wait for an accelerator. A CPU gains most by dropping rows at once and staying in its cache.
    """
    return (1, 256) if device.type == "cpu" else (8, 8192)


def lora_on(model: nn.Module, peft_config: Any) -> Callable[[], object]:
    """Add adapters in place. Returns what merges them into the weights."""
    if not isinstance(peft_config, LoraConfig):
        raise InputError(f"peft_config must be a LoraConfig, not {type(peft_config).__name__}.")
    others = {
        "modules_to_save": peft_config.modules_to_save,
        "trainable_token_indices": peft_config.trainable_token_indices,
        "bias": peft_config.bias != "none",
        "init_lora_weights": peft_config.init_lora_weights not in (True, False, "gaussian", "orthogonal"),
    }
    if name := next(filter(others.get, others), None):
        raise InputError(
            f"This {name} of peft_config cannot be used: the weights beneath the adapters must not change."
        )
    return LoraModel(model, deepcopy(peft_config), "default").merge_and_unload  # It fills in its config.


class Policy:
    """A generator and its tokenizer, as the trainers and the rewards use them. It is never saved.

    A `state` is whatever the generator goes on from, for each of a number of rows. It has a tensor's `len`, indexing,
    `device` and `detach`. Replies are ids and a mask, both [rows, time], with no start token.

    A subclass has a `model_class` and its `description`, and implements `token_states` and `complete`.
    """

    model_class: ClassVar[type]
    description: ClassVar[str]

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model, tokenizer

    @classmethod
    def fits(cls, model: Any) -> bool:
        return isinstance(model, cls.model_class)

    @property
    def acts(self) -> list[str]:
        return self.model.config.acts

    @property
    def context_window(self) -> int:
        return self.model.config.context_window

    def examples(self, dialogues: Dataset, context_window: int) -> Any:
        """The rows to train on. A reward may need a longer `context_window` than the generator's own."""
        examples = ActExamples(dialogues, context_window, spoken_for(self.model.config, dialogues))
        return TokenizedExamples(examples, dialogues, self.tokenizer, self.model.config.max_context_tokens)

    def order(self, rows: Any, step_size: int) -> Order:
        """How an epoch is shuffled: by default, into batches whose contexts have like lengths."""
        examples, offsets = rows.examples, rows.tokens.offsets
        lengths = offsets[examples.places] - offsets[examples.places - examples.turns.clip(max=self.context_window)]
        return partial(by_length, torch.from_numpy(lengths.clip(max=self.model.config.max_context_tokens)), step_size)

    def collator(self) -> Callable[[Sequence[Any]], Batch]:
        """A batch has the `prompts`, their `act_ids`, people's replies as `labels`, and the generator's inputs."""
        return ExampleCollator(self.tokenizer, self.model.config)

    def for_likelihood(self) -> nn.Module:
        """The module whose `loss`, given `inputs` and `labels`, is the mean negative log-likelihood."""
        return self.model

    def inputs(self, batch: Batch) -> Batch:
        return {name: value for name, value in batch.items() if name not in ("labels", "prompts")}

    def with_other_contexts(self, batch: Batch, shift: int) -> Batch:
        """The batch's inputs, and then the same acts again, each after the context `shift` rows before it."""
        both = {name: torch.cat([rows, rows.roll(shift, dims=0)]) for name, rows in self.inputs(batch).items()}
        return both | {"act_ids": batch["act_ids"].repeat(2)}

    def people(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """People's replies."""
        mask = batch["labels"] != IGNORED_LABEL
        return batch["labels"].where(mask, self.model.config.pad_token_id), mask

    def read(self, batch: Batch) -> Any:
        """One pass over the contexts, which serves any number of `start`s."""
        return self.model.read_context(**self.inputs(batch))

    def start(self, contexts: Any, batch: Batch) -> Any:
        """The state before each reply, for the batch's acts."""
        return self.model.initial_state(contexts, batch["act_ids"], batch["meta_ids"])

    def logps(self, state: Any, ids: Tensor, mask: Tensor) -> Tensor:
        """Each token's log-probability [rows, time] in float32, and zero on padding."""
        return self.model.per_token_logps(state, ids, mask)

    def logits(self, state: Any, ids: Tensor, mask: Tensor) -> Tensor:
        """[tokens, vocabulary] in float32: what predicts each real token of the replies."""
        raise InputError(f"distillation_weight is for a causal generator, not for a {type(self.model).__name__}.")

    def token_states(self, state: Any, ids: Tensor, mask: Tensor) -> Any:
        """For each real token of the replies, the state with which `complete` goes on after it."""
        raise NotImplementedError

    def complete(self, state: Any, prefix_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Whole replies, sampled from the generator's own distribution, whatever its generation config says.

        Args:
            prefix_ids: [rows, time]; row r holds `lengths[r]` tokens, which may be none, and has not ended.
        """
        raise NotImplementedError

    def sample(self, state: Any, limit: int | None = None) -> tuple[Tensor, Tensor]:
        """One reply from each `start`, or its first `limit` tokens."""
        nothing = torch.zeros(len(state), 0, dtype=torch.long, device=state.device)
        ids, mask = self.complete(state, nothing, nothing.sum(dim=1))
        return ids[:, :limit], mask[:, :limit]

    def generate(self, batch: Batch) -> Tensor:
        """The ids of the replies that a user would get, by the generation config."""
        return self.model.generate(**self.inputs(batch))

    @classmethod
    def feature_size(cls, model: Any) -> int:
        """The width of `features`."""
        raise InputError(f"A {type(model).__name__} does not show its states, which a value head reads.")

    def features(self, state: Any, ids: Tensor, mask: Tensor) -> Tensor:
        """[tokens, width]: what the generator knows before each real token of the replies."""
        raise NotImplementedError

    def reference(self) -> Self:
        """The generator as it is now, frozen."""
        return type(self)(deepcopy(self.model).requires_grad_(False), self.tokenizer)

    def add_adapters(self, peft_config: Any) -> Callable[[], object]:
        """Train through peft's adapters. Returns what merges them into the weights."""
        raise InputError(f"peft_config is for a pretrained backbone, not for a {type(self.model).__name__}.")

    def frozen_weights(self) -> list[nn.Parameter]:
        """Those that a checkpoint leaves out, as resuming starts from the same pretrained model."""
        return []

    def to_save(self) -> Any:
        """The generator as it is to be saved, which may be a copy."""
        return self.model

    def up_to_the_end(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Replies, from ids that may run on after their end tokens."""
        mask = F.pad(ids == self.model.config.eos_token_id, (1, -1)).cumsum(dim=1) == 0
        width = int(mask.sum(dim=1).max())
        return ids[:, :width].masked_fill(~mask[:, :width], self.model.config.pad_token_id), mask[:, :width]

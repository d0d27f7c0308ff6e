"""The policy of a bare causal language model with its chat template."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import torch
from datasets import Dataset
from peft.tuners.tuners_utils import BaseTunerLayer
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase
from transformers.modeling_outputs import CausalLMOutput

from hf_ssn.data_scripts.acts import spoken_for
from hf_ssn.data_scripts.examples import ActExamples, Example
from hf_ssn.modeling.causal import causal_replies, is_causal
from hf_ssn.modeling.chat_template import prompt_ids, reply_ids
from hf_ssn.modeling.encoding import IGNORED_LABEL, act_id, pad
from hf_ssn.modeling.prefix_tree import TreeReader
from hf_ssn.training.collators import Batch
from hf_ssn.training.gan.policies.base import Policy, lora_on
from hf_ssn.training.gan.policies.recurrent import draw_tokens
from hf_ssn.training.samplers import Order, by_rare_acts

NO_ACT_SHARE = 0.1
NO_META_SHARE = 0.5


def _rows(ids: Tensor, mask: Tensor) -> list[list[int]]:
    return [row[real].tolist() for row, real in zip(ids.cpu(), mask.bool().cpu(), strict=True)]


def _spread(values: Tensor, mask: Tensor) -> Tensor:
    return values.new_zeros(mask.shape).masked_scatter(mask.bool(), values)


@dataclass
class ChatCollator:
    """A prompt stays text until its act is settled."""

    tokenizer: PreTrainedTokenizerBase
    config: Any

    def __call__(self, rows: Sequence[Example]) -> Batch:
        config, (prompts, replies) = self.config, zip(*rows, strict=True)
        return {
            "prompts": list(prompts),
            "act_ids": torch.tensor([act_id(config, prompt.act) if config.acts else -1 for prompt in prompts]),
            "labels": pad(reply_ids(self.tokenizer, replies, config.max_utterance_tokens), IGNORED_LABEL)[0],
        }


class Likelihood(nn.Module):
    """A batch's loss in one call, as mixed precision and several processes need it, however many passes it takes."""

    def __init__(self, policy: "CausalPolicy") -> None:
        super().__init__()
        self.policy, self.generator = policy, policy.model

    def forward(self, **batch: Any) -> CausalLMOutput:
        """Some acts are hidden, and some batches' meta, since callers leave those out too."""
        hidden, hides_meta = torch.rand(len(batch["prompts"])) < NO_ACT_SHARE, torch.rand(()) < NO_META_SHARE
        prompts = [
            replace(prompt, act=None if hide else prompt.act, meta={} if hides_meta else prompt.meta)
            for prompt, hide in zip(batch["prompts"], hidden.tolist(), strict=True)
        ]
        ids, mask = self.policy.people(batch)
        return CausalLMOutput(
            loss=-self.policy.logps(self.policy.start(None, {"prompts": prompts}), ids, mask).sum() / mask.sum()
        )


class CausalPolicy(Policy):
    """A state is the prompt's ids, padded with -1. Rows that start alike are computed once."""

    description = "a causal language model that add_acts or as_generator has prepared"

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(model, tokenizer)
        self.reader, self.adapters_off = TreeReader(model), False

    @classmethod
    def fits(cls, model: Any) -> bool:
        return is_causal(getattr(model, "config", None))

    def examples(self, dialogues: Dataset, context_window: int) -> ActExamples:
        stride = max(1, 2 * self.context_window // 3)
        return ActExamples(dialogues, context_window, spoken_for(self.model.config, dialogues), stride)

    def order(self, rows: ActExamples, step_size: int) -> Order:
        acts = torch.from_numpy(rows.acts[rows.places]).long()
        known = acts if self.acts else torch.full_like(acts, -1)
        return partial(by_rare_acts, torch.from_numpy(rows.dialogue_index), known)

    def collator(self) -> ChatCollator:
        return ChatCollator(self.tokenizer, self.model.config)

    def for_likelihood(self) -> nn.Module:
        return Likelihood(self)

    def inputs(self, batch: Batch) -> Batch:
        return {"prompts": batch["prompts"]}

    def with_other_contexts(self, batch: Batch, shift: int) -> Batch:
        prompts = batch["prompts"]
        others = (replace(prompts[row - shift], act=prompt.act) for row, prompt in enumerate(prompts))
        return {"prompts": [*prompts, *others]}

    def read(self, batch: Batch) -> None:
        return None

    def start(self, contexts: None, batch: Batch) -> Tensor:
        prompts = {id(prompt): prompt for prompt in batch["prompts"]}
        ids = {key: prompt_ids(self.tokenizer, self.model.config, prompt) for key, prompt in prompts.items()}
        return pad([ids[id(prompt)] for prompt in batch["prompts"]], -1)[0].to(self.model.device)

    @contextmanager
    def _weights(self) -> Iterator[None]:
        layers = self._adapters() if self.adapters_off else []
        for layer in layers:
            layer.enable_adapters(False)
        try:
            yield
        finally:
            for layer in layers:
                layer.enable_adapters(True)

    def _adapters(self) -> list[Any]:
        return [module for module in self.model.modules() if isinstance(module, BaseTunerLayer)]

    def logps(self, state: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        with self._weights():
            return _spread(self.reader.logps(_rows(state, state >= 0), _rows(ids, mask)), mask)

    def _before_each_token(self, state: Tensor, ids: Tensor, mask: Tensor, hidden: bool) -> Tensor:
        replies = _rows(ids, mask)
        sequences = [prompt + reply[:-1] for prompt, reply in zip(_rows(state, state >= 0), replies, strict=True)]
        with self._weights():
            return self.reader.logits(sequences, list(map(len, replies)), hidden)

    def logits(self, state: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        return self._before_each_token(state, ids, mask, hidden=False)

    @classmethod
    def feature_size(cls, model: Any) -> int:
        return model.get_output_embeddings().weight.shape[1]

    def features(self, state: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        return self._before_each_token(state, ids, mask, hidden=True).float()

    def token_states(self, state: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        return state[mask.nonzero()[:, 0]]

    def complete(self, state: Tensor, prefix_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        prefixes = [row[:length] for row, length in zip(prefix_ids.tolist(), lengths.tolist(), strict=True)]
        return self._continue(state, prefixes, self.model.config.max_utterance_tokens)

    def sample(self, state: Tensor, limit: int | None = None) -> tuple[Tensor, Tensor]:
        most = self.model.config.max_utterance_tokens
        return self._continue(state, [[]] * len(state), min(most, limit or most))

    def _continue(self, state: Tensor, prefixes: list[list[int]], limit: int) -> tuple[Tensor, Tensor]:
        config, size = self.model.config, len(self.tokenizer)
        sequences = [prompt + prefix for prompt, prefix in zip(_rows(state, state >= 0), prefixes, strict=True)]
        limits = [limit - len(prefix) for prefix in prefixes]
        with self._weights():
            drawn = self.reader.continuations(
                sequences, limits, lambda logits: draw_tokens(logits[:, :size].contiguous())
            )
        ids, mask = pad([prefix + rest for prefix, rest in zip(prefixes, drawn, strict=True)], config.pad_token_id)
        return ids.to(state.device), mask.bool().to(state.device)

    def generate(self, batch: Batch) -> Tensor:
        config, texts = self.model.config, causal_replies(self.model, self.tokenizer, batch["prompts"])
        ids = pad(reply_ids(self.tokenizer, texts, config.max_utterance_tokens), config.pad_token_id)[0]
        return ids.to(self.model.device)

    def reference(self) -> Self:
        """With adapters, the same model with them switched off, which is as it was when they were added."""
        if not self._adapters():
            return super().reference()
        reference = copy(self)
        reference.adapters_off = True
        return reference

    def add_adapters(self, peft_config: Any) -> Callable[[], object]:
        return lora_on(self.model, peft_config)

    def frozen_weights(self) -> list[nn.Parameter]:
        return [weight for weight in self.model.parameters() if not weight.requires_grad] if self._adapters() else []

    def to_save(self) -> Any:
        if not self._adapters():
            return self.model
        # A GPU may have no room for a second model.
        on_host = {id(own): nn.Parameter(own.detach().to("cpu", copy=True), False) for own in self.model.parameters()}
        model = deepcopy(self.model, on_host)
        for name, layer in list(model.named_modules()):
            if isinstance(layer, BaseTunerLayer):
                layer.merge()
                model.set_submodule(name, layer.get_base_layer())
        return model

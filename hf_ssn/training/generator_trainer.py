"""Training the generator by likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import ActExamples, Example
from hf_ssn.data_scripts.schema import all_utterances
from hf_ssn.modeling.configuration import ConditionalConfig
from hf_ssn.modeling.encoding import Tokens, encode_prompts, encode_replies
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_generator import IGNORED_LABEL
from hf_ssn.modeling.replying import Generator
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.samplers import Order, by_dialogue, by_length
from hf_ssn.training.token_store import TokenStore
from hf_ssn.training.unusable import UNUSABLE

TokenizedExample = tuple[Example, Tokens]


class TokenizedExamples(torch.utils.data.Dataset[TokenizedExample]):
    """Each act example, with the ids of its texts."""

    def __init__(self, dialogues: Dataset, context_window: int, tokenizer: PreTrainedTokenizerBase, limit: int) -> None:
        self.examples = ActExamples(dialogues, context_window)
        self.tokens = TokenStore(tokenizer, all_utterances(dialogues), limit)

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> TokenizedExample:
        prompt, reply = example = self.examples[index]
        return example, self.tokens.known(self.examples.places[index] - len(prompt.context), [*prompt.context, reply])


@dataclass
class ExampleCollator:
    """Act examples to the generator's inputs and labels."""

    tokenizer: PreTrainedTokenizerBase
    config: ConditionalConfig

    def __call__(self, rows: Sequence[TokenizedExample]) -> dict[str, Any]:
        prompts, replies = zip(*(example for example, _ in rows), strict=True)
        known = {text: ids for _, tokens in rows for text, ids in tokens.items()}
        inputs = encode_prompts(self.tokenizer, self.config, prompts, known)
        reply_ids, reply_mask = encode_replies(self.tokenizer, self.config, replies, known)
        return {**inputs, "labels": reply_ids.masked_fill(reply_mask == 0, IGNORED_LABEL)}


class ExampleTrainer(DialogueTrainer):
    """A trainer on act examples, batched as the generator's encoder reads them fastest."""

    unusable: ClassVar = {name: why for name, why in UNUSABLE.items() if name != "include_num_input_tokens_seen"}
    generator: Any
    context_window: int

    def derive(self, dialogues: Dataset) -> TokenizedExamples:
        limit = self.generator.config.max_context_tokens
        examples = TokenizedExamples(dialogues, self.context_window, self.processing_class, limit)
        if not len(examples):
            raise InputError("Learning to reply takes dialogues of 2 or more utterances, and there are none.")
        return examples

    def order(self, rows: TokenizedExamples, step_size: int) -> Order:
        config, examples, offsets = self.generator.config, rows.examples, rows.tokens.offsets
        if getattr(config, "context_encoder", None) == "hierarchical":
            return partial(by_dialogue, torch.from_numpy(examples.turns))
        lengths = offsets[examples.places] - offsets[examples.places - examples.turns.clip(max=config.context_window)]
        return partial(by_length, torch.from_numpy(lengths.clip(max=config.max_context_tokens)), step_size)

    def count(self, inputs: dict[str, Any]) -> Tensor | int:
        return (inputs["labels"] != IGNORED_LABEL).sum()

    def row_losses(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        generator, mask = self.generator, inputs["labels"] != IGNORED_LABEL
        state = generator.initial_state(generator.read_context(**inputs), inputs["act_ids"], inputs["meta_ids"])
        return -generator.per_token_logps(state, inputs["labels"], mask).sum(dim=1), mask.sum(dim=1)

    def predictions(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """The ids of the generated replies, and of people's."""
        prompt = {name: value for name, value in inputs.items() if name not in ("labels", "prompts")}
        return self.generator.generate(**prompt), inputs["labels"]


class GeneratorTrainer(ExampleTrainer):
    """Trains a generator on the likelihood of people's replies, Eq. 16."""

    def __init__(
        self,
        model: Generator,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        **kwargs: Any,
    ) -> None:
        self.generator, self.context_window = model, model.config.context_window
        super().__init__(
            model=model,
            args=args,
            processing_class=processing_class,
            data_collator=ExampleCollator(processing_class, model.config),
            train_dataset=train_dataset,
            eval_dataset=eval_dataset,
            **kwargs,
        )

    def mean_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        return model(**inputs).loss

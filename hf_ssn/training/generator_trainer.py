"""Training the generator by likelihood."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import ActExamples, Example
from hf_ssn.modeling.configuration import ActGeneratorConfig
from hf_ssn.modeling.encoding import encode_prompts, encode_replies, tokenize
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_generator import IGNORED_LABEL, ActGenerator
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.samplers import Order, by_dialogue, by_length

TEXTS_PER_CALL = 4096


@dataclass
class ExampleCollator:
    """Act examples to the generator's inputs and labels."""

    tokenizer: PreTrainedTokenizerBase
    config: ActGeneratorConfig

    def __call__(self, examples: list[Example]) -> dict[str, Any]:
        inputs = encode_prompts(self.tokenizer, self.config, [example.prompt for example in examples])
        reply_ids, reply_mask = encode_replies(self.tokenizer, self.config, [example.reply for example in examples])
        return {**inputs, "labels": reply_ids.masked_fill(reply_mask == 0, IGNORED_LABEL)}


class ExampleTrainer(DialogueTrainer):
    """A trainer on act examples, batched as the generator's encoder reads them fastest."""

    generator: ActGenerator
    context_window: int

    def derive(self, dialogues: Dataset) -> ActExamples:
        examples = ActExamples(dialogues, self.context_window)
        if not len(examples):
            raise InputError("Learning to reply takes dialogues of 2 or more utterances, and there are none.")
        return examples

    def order(self, rows: ActExamples, step_size: int) -> Order:
        config, turns, places = self.generator.config, torch.from_numpy(rows.turns), torch.from_numpy(rows.places)
        if config.context_encoder == "hierarchical":
            return partial(by_dialogue, turns)
        sizes = []
        for start in range(0, len(rows.texts), TEXTS_PER_CALL):
            texts = rows.texts.slice(start, TEXTS_PER_CALL).to_pylist()
            tokens = tokenize(self.processing_class, texts, config.max_context_tokens)
            sizes.append(torch.tensor([len(tokens[text]) for text in texts]))
        before = F.pad(torch.cat(sizes).cumsum(dim=0), (1, 0))
        lengths = before[places] - before[places - turns.clamp(max=config.context_window)]
        return partial(by_length, lengths.clamp(max=config.max_context_tokens), step_size)

    def count(self, inputs: dict[str, Any]) -> Tensor | int:
        return (inputs["labels"] != IGNORED_LABEL).sum()

    def row_losses(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        generator, mask = self.generator, inputs["labels"] != IGNORED_LABEL
        state = generator.initial_state(generator.encoder(**inputs)[0], inputs["act_ids"], inputs["meta_ids"])
        return -generator.per_token_logps(state, inputs["labels"], mask).sum(dim=1), mask.sum(dim=1)


class GeneratorTrainer(ExampleTrainer):
    """Trains an `ActGenerator` on the likelihood of people's replies, Eq. 16."""

    def __init__(
        self,
        model: ActGenerator,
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

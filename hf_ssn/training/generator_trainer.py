"""Training the generator by likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from datasets import Dataset
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import act_examples
from hf_ssn.modeling.configuration import ActGeneratorConfig
from hf_ssn.modeling.encoding import encode_prompts, encode_replies, tokenize
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_generator import IGNORED_LABEL, ActGenerator
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.training.base import DialogueTrainer


@dataclass
class ExampleCollator:
    """Act examples to the generator's inputs and labels."""

    tokenizer: PreTrainedTokenizerBase
    config: ActGeneratorConfig

    def __call__(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        inputs = encode_prompts(self.tokenizer, self.config, [Prompt.parse(row) for row in rows])
        reply_ids, reply_mask = encode_replies(self.tokenizer, self.config, [row["reply"] for row in rows])
        return {**inputs, "labels": reply_ids.masked_fill(reply_mask == 0, IGNORED_LABEL)}


class ExampleTrainer(DialogueTrainer):
    """A trainer on act examples, bucketed by the length of their context, where most of the padding would be."""

    config: ActGeneratorConfig
    context_window: int

    def derive(self, dialogues: Dataset) -> Dataset:
        examples = act_examples(dialogues, self.context_window)
        if not len(examples):
            raise InputError("Learning to reply takes dialogues of 2 or more utterances, and there are none.")
        return examples

    def lengths(self, rows: Dataset) -> Sequence[int]:
        window, limit = self.config.context_window, self.config.max_context_tokens
        lengths: list[int] = []
        for batch in rows.select_columns("context").iter(batch_size=4096):
            tokens = tokenize(self.processing_class, chain.from_iterable(batch["context"]), limit)
            lengths += (min(sum(len(tokens[text]) for text in texts[-window:]), limit) for texts in batch["context"])
        return lengths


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
        self.config, self.context_window = model.config, model.config.context_window
        super().__init__(
            model=model,
            args=args,
            processing_class=processing_class,
            data_collator=ExampleCollator(processing_class, model.config),
            train_dataset=train_dataset,
            eval_dataset=eval_dataset,
            **kwargs,
        )

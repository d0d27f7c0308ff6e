"""Training a generator by likelihood, and what adversarial training shares with that."""

from collections.abc import Callable
from typing import Any, ClassVar

from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainerCallback, TrainingArguments

from hf_ssn.modeling.errors import InputError
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.collators import Batch
from hf_ssn.training.gan.policies import policy_for
from hf_ssn.training.gan.policies.base import Policy, TokenizedExamples
from hf_ssn.training.samplers import Order
from hf_ssn.training.unusable import UNUSABLE


class MergeAdapters(TrainerCallback):
    """When training ends, so that the result loads without peft."""

    def __init__(self, merge: Callable[[], object]) -> None:
        self.merge = merge

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        self.merge()


class PolicyTrainer(DialogueTrainer):
    """A trainer on act examples, batched as its policy reads them fastest."""

    unusable: ClassVar = {name: why for name, why in UNUSABLE.items() if name != "include_num_input_tokens_seen"}

    def __init__(
        self,
        policy: Policy,
        build: Callable[[], nn.Module],
        context_window: int,
        peft_config: Any,
        **kwargs: Any,
    ) -> None:
        """`build` makes the module to train, once the generator has any adapters."""
        self.policy, self.context_window = policy, context_window
        merge = None if peft_config is None else policy.add_adapters(peft_config)
        super().__init__(model=build(), processing_class=policy.tokenizer, data_collator=policy.collator(), **kwargs)
        if merge:
            self.add_callback(MergeAdapters(merge))

    def derive(self, dialogues: Dataset) -> TokenizedExamples:
        if not len(examples := self.policy.examples(dialogues, self.context_window)):
            raise InputError("Learning to reply takes dialogues of 2 or more utterances, and there are none.")
        return examples

    def order(self, rows: TokenizedExamples, step_size: int) -> Order:
        return self.policy.order(rows, step_size)

    def count(self, inputs: Batch) -> Tensor | int:
        return self.policy.people(inputs)[1].sum()

    def row_losses(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        ids, mask = self.policy.people(inputs)
        state = self.policy.start(self.policy.read(inputs), inputs)
        return -self.policy.logps(state, ids, mask).sum(dim=1), mask.sum(dim=1)

    def predictions(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        """The ids of the generated replies, and of people's."""
        return self.policy.generate(inputs), inputs["labels"]


class GeneratorTrainer(PolicyTrainer):
    """Trains a generator on the likelihood of people's replies, Eq. 16.

    Args:
        peft_config: A `peft.LoraConfig`, to train a backbone through adapters, which are merged when training ends.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        peft_config: Any = None,
        **kwargs: Any,
    ) -> None:
        policy = policy_for(model, processing_class)
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(policy, lambda: model, policy.context_window, peft_config, args=args, **splits, **kwargs)

    def mean_loss(self, model: nn.Module, inputs: Batch) -> Tensor:
        return model(**self.policy.inputs(inputs), labels=inputs["labels"]).loss

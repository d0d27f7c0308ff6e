"""Training a generator by likelihood, and what adversarial training shares with that."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainerCallback, TrainingArguments

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.saving import save_model
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.collators import Batch
from hf_ssn.training.gan.policies import policy_for
from hf_ssn.training.gan.policies.base import Policy
from hf_ssn.training.samplers import Order
from hf_ssn.training.unusable import unusable_but


class MergeAdapters(TrainerCallback):
    """When training ends, so that the result loads without peft."""

    merge: Callable[[], object] | None = None

    def on_train_end(self, *args: Any, **kwargs: Any) -> None:
        if self.merge:
            self.merge()
        self.merge = None


class PolicyTrainer(DialogueTrainer):
    """A trainer on act examples, batched as its policy reads them fastest."""

    model: Any
    unusable: ClassVar = unusable_but("include_num_input_tokens_seen")

    def __init__(self, *args: Any, peft_config: Any, **kwargs: Any) -> None:
        self.peft_config, self._merging = peft_config, MergeAdapters()
        super().__init__(*args, **kwargs)
        if peft_config is not None:
            self.add_callback(self._merging)

    def adopt(self, model: PreTrainedModel) -> nn.Module:
        self.policy = policy = policy_for(model, self.processing_class)
        self.context_window, self.data_collator = policy.context_window, policy.collator()
        if self.peft_config is not None:
            self._merging.merge = policy.add_adapters(self.peft_config)
        return self.around(policy)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        if self.peft_config is not None and not (self._merging.merge or self.model_init):  # The last ones were merged.
            self.model = self.model_wrapped = self.adopt(self.policy.model).to(self.args.device)
            self.optimizer = self.lr_scheduler = None
        return super().train(*args, **kwargs)

    def around(self, policy: Policy) -> nn.Module:
        """The module to train. The generator has any adapters by now."""
        return policy.for_likelihood()

    def derive(self, dialogues: Dataset) -> Any:
        if not len(examples := self.policy.examples(dialogues, self.context_window)):
            raise InputError("Learning to reply takes dialogues of 2 or more utterances, and there are none.")
        return examples

    def order(self, rows: Any, step_size: int) -> Order:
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

    def left_out(self) -> list[nn.Parameter]:
        return self.policy.frozen_weights()

    def models_to_save(self) -> dict[str, tuple[PreTrainedModel, PreTrainedTokenizerBase]]:
        return {"": (self.policy.to_save(), self.processing_class)}

    def save_models(self, folder: str) -> None:
        if self.args.should_save:
            for name, parts in self.models_to_save().items():
                save_model(*parts, Path(folder, name))

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        folder = output_dir or self.args.output_dir
        if self.model is self.policy.model:
            super().save_model(folder, _internal_call)
            return
        left_out = set(map(id, self.left_out()))
        if not (_internal_call and left_out):
            self.save_models(folder)
        if _internal_call:  # A checkpoint. Copies, as safetensors refuses shared memory, which cuDNN's weights have.
            weights = self.model.state_dict(keep_vars=True).items()
            self._save(folder, {name: own.detach().clone() for name, own in weights if id(own) not in left_out})
        elif self.args.push_to_hub:
            self.push_to_hub("Model save")


class GeneratorTrainer(PolicyTrainer):
    """Trains a generator on the likelihood of people's replies, Eq. 16.

    It learns the replies of the side that has acts, or of everyone if nobody has.

    Args:
        model: An `ActGenerator`, a `BackboneGenerator`, or a causal language model after `add_acts`.
        peft_config: A `peft.LoraConfig`, to train a pretrained model through adapters, which are merged when training
            ends. A causal generator's checkpoints then hold the adapters alone.
    """

    def __init__(
        self,
        model: PreTrainedModel | None = None,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        peft_config: Any = None,
        **kwargs: Any,
    ) -> None:
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, processing_class=processing_class, peft_config=peft_config, **splits, **kwargs)

    def mean_loss(self, model: nn.Module, inputs: Batch) -> Tensor:
        return model(**self.policy.inputs(inputs), labels=inputs["labels"]).loss

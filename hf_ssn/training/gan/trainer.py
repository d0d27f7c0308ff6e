"""Adversarial training on `Trainer`: the schedule, evaluation, logging and saving."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainerCallback, TrainerState

from hf_ssn.modeling.devices import seeded
from hf_ssn.modeling.errors import InputError
from hf_ssn.training.collators import Batch
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.optimizer import check_optimizer, has_two_groups, weight_groups
from hf_ssn.training.gan.policies.base import Policy
from hf_ssn.training.gan.rewards.base import ModelReward, Reward
from hf_ssn.training.gan.updates import DialogueGAN, generator_update, real_and_sampled, reward_update
from hf_ssn.training.generator_trainer import PolicyTrainer


class DropSamples(TrainerCallback):
    """The log of a run of format 1 quotes the user's dialogues."""

    def on_train_begin(self, args: Any, state: TrainerState, *others: Any, **kwargs: Any) -> None:
        for entry in state.log_history:
            entry.pop("samples", None)


class DialogueGANTrainer(PolicyTrainer):
    """Trains a generator by per-token REINFORCE against a reward, and the reward against the generator, in turns.

    `save_model` writes `generator` and, if the reward holds them, `discriminator` and `ssn`. `eval_loss` is the
    negative log-likelihood of people's replies, or with `generator_steps=0`, the reward's own loss.

    Args:
        model: A generator that has been trained by likelihood.
        reward: Any `Reward`, or a weighted sum of them.
        processing_class: The generator's tokenizer.
        train_dataset: Dialogues, as from `load_dialogues`.
        peft_config: As for `GeneratorTrainer`.
        model_init: As for `Trainer`. With each new generator, the reward goes back to its first weights.
    """

    _resumes_two_groups = False

    def __init__(
        self,
        model: PreTrainedModel | None = None,
        args: DialogueGANArguments | None = None,
        *,
        reward: Reward,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        peft_config: Any = None,
        **kwargs: Any,
    ) -> None:
        args = args or DialogueGANArguments()
        if not isinstance(args, DialogueGANArguments):
            raise InputError(f"args must be DialogueGANArguments, not {type(args).__name__}.")
        if not isinstance(reward, Reward):
            raise InputError(
                f"reward must be a Reward, not {type(reward).__name__}. Wrap a function in FunctionReward."
            )
        if args.shared_samples and not args.generator_steps:
            raise InputError("shared_samples needs generator_steps above 0.")
        if not (args.generator_steps or reward.learns):
            raise InputError("Nothing would be trained: generator_steps is 0, and the reward does not learn.")

        self.reward = reward
        self._first_reward = deepcopy(reward.state_dict()) if kwargs.get("model_init") else None
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, processing_class=processing_class, peft_config=peft_config, **splits, **kwargs)
        self.add_callback(DropSamples)

    def around(self, policy: Policy) -> DialogueGAN:
        if self._first_reward:
            self.reward.load_state_dict(self._first_reward)
        self.saved_models = {"generator": (policy.model, self.processing_class)}
        for module in self.reward.modules():
            if isinstance(module, ModelReward) and all(module.model is not m for m, _ in self.saved_models.values()):
                taken = sum(folder.startswith(module.folder) for folder in self.saved_models)
                self.saved_models[module.folder + (f"_{taken + 1}" if taken else "")] = module.model, module.tokenizer
        self.context_window = max(network.config.context_window for network, _ in self.saved_models.values())
        return DialogueGAN(policy, self.reward, self.args)

    def _hp_search_setup(self, trial: Any) -> None:
        super()._hp_search_setup(trial)
        if trial is not None:  # Its arguments are set only now, after its model was made.
            self.model.keep_reference()

    def how_trained(self, model: PreTrainedModel) -> dict[str, Any]:
        is_rewarded = model is self.policy.model and self.args.generator_steps and self.args.likelihood_share < 1
        return super().how_trained(model) | ({"reward": self.model.reward.describe()} if is_rewarded else {})

    def is_generator_step(self) -> bool:
        """The phase follows from the step count alone, so a resumed run finds its place in the cycle."""
        cycle = self.args.generator_steps + self.args.discriminator_steps * self.model.reward.learns
        return self.state.global_step % cycle < self.args.generator_steps

    def mean_loss(self, model: nn.Module, inputs: Batch) -> Tensor:
        return model(generator_update if self.is_generator_step() else reward_update, inputs)

    def count(self, inputs: Batch) -> Tensor | int:
        return super().count(inputs) if self.is_generator_step() else len(inputs["prompts"])

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        """Each evaluation makes the same draws, and none of those that training would."""
        with seeded(self.args.seed + self.args.process_index, self.args.device):
            return super().evaluation_loop(*args, **kwargs)

    def row_losses(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        if self.args.generator_steps:
            return super().row_losses(inputs)
        losses = self._reward_loss(inputs).expand(len(inputs["prompts"]))  # A reward has a loss only for a batch.
        return losses, torch.ones_like(losses)

    def _reward_loss(self, batch: Batch) -> Tensor:
        """What a step of the reward would minimise. Its running counts and its log stay as they were."""
        reward = self.model.reward
        buffers = {name: buffer.clone() for name, buffer in reward.named_buffers()}
        loss = reward.loss(*real_and_sampled(self.policy, batch))
        for name, buffer in buffers.items():
            reward.get_buffer(name).copy_(buffer)
        for part in self.model.monitor.rewards:
            part.logs.clear()
        return loss

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: nn.Module | None = None) -> None:
        super()._load_from_checkpoint(resume_from_checkpoint, model)
        self._resumes_two_groups = has_two_groups(Path(resume_from_checkpoint))

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            kind, options = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args, self.model)
            check_optimizer(self.args, kind, options)
            decayed = None if self._resumes_two_groups else set(self.get_decay_parameter_names(self.model))
            self.optimizer: Any = kind(weight_groups(self.model, self.args, options, decayed), **options)
        return self.optimizer

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            logs = logs | self.model.monitor.figures()
            self.model.monitor.show_samples(with_acts=bool(self.policy.acts))
        super().log(logs, start_time)

    def models_to_save(self) -> dict[str, tuple[PreTrainedModel, PreTrainedTokenizerBase]]:
        return self.saved_models | {"generator": (self.policy.to_save(), self.processing_class)}

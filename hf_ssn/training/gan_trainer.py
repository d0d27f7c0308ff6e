"""Adversarial training on `Trainer`: the schedule, the optimiser, logging and saving."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.replying import Generator
from hf_ssn.training.gan import DialogueGAN
from hf_ssn.training.gan_arguments import DialogueGANArguments
from hf_ssn.training.generator_trainer import ExampleCollator, ExampleTrainer, TokenizedExample
from hf_ssn.training.hub import upload
from hf_ssn.training.rewards.base import ModelReward, Reward

logger = logging.getLogger(__name__)


class PromptCollator(ExampleCollator):
    """Also passes the prompts on as text, for rewards that have their own tokenizer."""

    def __call__(self, rows: Sequence[TokenizedExample]) -> dict[str, Any]:
        return {**super().__call__(rows), "prompts": [example.prompt for example, _ in rows]}


class DialogueGANTrainer(ExampleTrainer):
    """Trains a generator by per-token REINFORCE against a reward, and the reward against the generator, in turns.

    `save_model` writes `generator` and, if the reward holds them, `discriminator` and `ssn`. `eval_loss` is the
    negative log-likelihood of people's replies.

    Args:
        model: A generator that has been trained by likelihood.
        reward: Any `Reward`, or a weighted sum of them.
        processing_class: The generator's tokenizer.
        train_dataset: Dialogues, as from `load_dialogues`.
    """

    def __init__(
        self,
        model: Generator,
        args: DialogueGANArguments | None = None,
        *,
        reward: Reward,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        **kwargs: Any,
    ) -> None:
        args = args or DialogueGANArguments()
        if not isinstance(args, DialogueGANArguments):
            raise InputError(f"args must be DialogueGANArguments, not {type(args).__name__}.")
        if not isinstance(reward, Reward):
            raise InputError(
                f"reward must be a Reward, not {type(reward).__name__}. Wrap a function in FunctionReward."
            )
        if not (args.generator_steps or reward.learns):
            raise InputError("Nothing would be trained: generator_steps is 0, and the reward does not learn.")

        self.generator = model
        self.saved_models = {"generator": (model, processing_class)}
        for module in reward.modules():
            if isinstance(module, ModelReward) and all(module.model is not m for m, _ in self.saved_models.values()):
                taken = sum(folder.startswith(module.folder) for folder in self.saved_models)
                self.saved_models[module.folder + (f"_{taken + 1}" if taken else "")] = module.model, module.tokenizer
        self.context_window = max(network.config.context_window for network, _ in self.saved_models.values())
        super().__init__(
            model=DialogueGAN(
                model, processing_class, reward, args.likelihood_share, args.random_act_share, args.context_weight
            ),
            args=args,
            processing_class=processing_class,
            data_collator=PromptCollator(processing_class, model.config),
            train_dataset=train_dataset,
            eval_dataset=eval_dataset,
            **kwargs,
        )

    def is_generator_step(self) -> bool:
        """The phase follows from the step count alone, so a resumed run finds its place in the cycle."""
        cycle = self.args.generator_steps + self.args.discriminator_steps * self.model.reward.learns
        return self.state.global_step % cycle < self.args.generator_steps

    def mean_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        return model(self.is_generator_step(), **inputs)

    def count(self, inputs: dict[str, Any]) -> Tensor | int:
        return super().count(inputs) if self.is_generator_step() else len(inputs["prompts"])

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        """One optimiser with a group for each network, since Trainer restores only one on resume."""
        if self.optimizer is None:
            optimizer_class, options = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args)
            groups = [
                {"params": list(self.model.generator.parameters()), "lr": self.args.learning_rate},
                {"params": list(self.model.reward.parameters()), "lr": self.args.discriminator_learning_rate},
            ]
            self.optimizer: Any = optimizer_class(groups, **{"weight_decay": self.args.weight_decay, **options})
        return self.optimizer

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" not in logs:
            super().log(logs, start_time)
            return
        super().log(logs | self.model.monitor.figures(), start_time)
        self.state.log_history[-1]["samples"] = self.model.monitor.samples()  # Most trackers take only numbers.

    def _save_models(self, folder: Path) -> None:
        for name, (network, tokenizer) in self.saved_models.items():
            network.save_pretrained(folder / name)
            tokenizer.save_pretrained(folder / name)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if not self.args.should_save:
            return
        self._save_models(folder := Path(output_dir or self.args.output_dir))
        if _internal_call:  # A checkpoint. Copies, as safetensors refuses shared memory, which cuDNN's weights have.
            self._save(str(folder), {name: tensor.clone() for name, tensor in self.model.state_dict().items()})
        elif self.args.push_to_hub:
            self._upload(folder, "Model save")

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Nothing: each model's folder has its own."""

    def _upload(self, folder: Path, message: str | None, token: str | None = None, **options: Any) -> Any:
        folders, args = {name: folder / name for name in self.saved_models}, self.args
        defaults = {"private": args.hub_private_repo, "revision": args.hub_revision}
        options = defaults | {name: value for name, value in options.items() if value is not None}
        commits = upload(folders, self.hub_model_id, token=token or args.hub_token, commit_message=message, **options)
        return commits[self.hub_model_id]

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Upload the generator as `hub_model_id`, and each other model as `hub_model_id-NAME`. It always blocks."""
        if self.hub_model_id is None:
            self.init_hf_repo(token, private)
        if not self.args.should_save:
            return None
        self._save_models(folder := Path(self.args.output_dir))
        return self._upload(folder, commit_message, token, revision=revision, private=private)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.should_save and self.args.hub_strategy != "end":
            try:
                self._upload(Path(checkpoint_folder), f"Training in progress, step {self.state.global_step}")
            except InputError as error:
                logger.warning(f"{error} Training goes on.")

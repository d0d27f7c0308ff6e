"""What the trainers share: they take dialogues, and their losses do not depend on how a step's rows are divided."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import Any, ClassVar

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.utils.data import Sampler, SequentialSampler
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainerState, TrainingArguments, set_seed
from transformers.integrations import is_deepspeed_zero3_enabled

from hf_ssn.data_scripts.loading import provenance
from hf_ssn.data_scripts.schema import without_blank_turns
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import keep_private, without_hub_kernels
from hf_ssn.training import recomputing
from hf_ssn.training.processes import SeedEachProcess, join_processes, summed
from hf_ssn.training.samplers import Order, SeededSampler
from hf_ssn.training.saving.trainer import SavingTrainer
from hf_ssn.training.unusable import OWN_LOSS, UNUSABLE, WHOLE_MODEL, check_arguments, check_optimizer_settings


def check_loss(loss: Tensor, state: TrainerState) -> None:
    if not loss.isfinite():
        raise InputError(
            f"The loss is {loss.item()} at step {state.global_step + 1}, so training has stopped. Try a lower "
            "learning_rate, and check that any reward of your own gives finite numbers."
        )


class DialogueTrainer(SavingTrainer):
    """A `Trainer` whose datasets are splits from `load_dialogues`. Subclasses derive their own rows from them."""

    unusable: ClassVar[Mapping[str, str]] = UNUSABLE
    """The arguments that it refuses, and why."""

    def __init__(
        self,
        model: PreTrainedModel | None,
        args: TrainingArguments | None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None,
        eval_dataset: Dataset | dict[str, Dataset] | None,
        model_init: Callable[..., PreTrainedModel] | None = None,
        **kwargs: Any,
    ) -> None:
        args = args or TrainingArguments()
        check_arguments(args, self.unusable)
        if kwargs.get("compute_loss_func"):
            raise InputError(f"compute_loss_func cannot be used: {OWN_LOSS}. To change that, override mean_loss.")
        if (model is None) == (model_init is None):
            raise InputError(f"{type(self).__name__} takes either a model or a model_init.")
        if model_init and any(kwargs.get("optimizers", ())):
            raise InputError("optimizers cannot be used with model_init, whose models have new weights.")
        self.args, self.processing_class, self.model_init = join_processes(args), processing_class, model_init
        keep_private(processing_class)
        self._dialogues = train_dataset, eval_dataset
        self.provenance = {} if train_dataset is None else provenance(train_dataset)
        if model_init:
            set_seed(args.seed)
        module = self.call_model_init() if model_init else self._with_rows(model)
        rows = {"train_dataset": self.train_dataset, "eval_dataset": self.eval_dataset}
        if recomputing.is_asked_for(self.args):
            recomputing.layers_of(module)
        with recomputing.hidden_from_trainer(self.args):
            super().__init__(module, self.args, self.data_collator, processing_class=processing_class, **rows, **kwargs)
        self.model_init = model_init
        if self.is_fsdp_enabled or is_deepspeed_zero3_enabled():  # A launcher's own settings can ask for these.
            raise InputError(f"FSDP and DeepSpeed's ZeRO-3 cannot be used: {WHOLE_MODEL}.")
        self.model_accepts_loss_kwargs = True  # So Trainer leaves the scaling for accumulation to `compute_loss`.
        self.args.remove_unused_columns = False  # The collators read text, which no `forward` names.
        self.add_callback(SeedEachProcess)

    def adopt(self, model: Any) -> nn.Module:
        """Set `data_collator`, and all else that follows from the model. Returns the module to train."""
        raise NotImplementedError

    def _with_rows(self, model: PreTrainedModel) -> nn.Module:
        module = self.adopt(keep_private(model))
        without_hub_kernels(module)
        self.train_dataset: Any = self._rows(self._dialogues[0])
        try:
            self.eval_dataset: Any = self._rows(self._dialogues[1])
        except InputError as error:
            raise InputError(f"In the validation data: {error}") from None
        return module

    def call_model_init(self, trial: Any = None) -> nn.Module:
        return self._with_rows(super().call_model_init(trial))

    def _rows(self, data: Dataset | dict[str, Dataset] | None) -> Any:
        if isinstance(data, dict):
            return {name: self._rows(dialogues) for name, dialogues in data.items()}
        return None if data is None else self.derive(without_blank_turns(data))

    def train(self, *args: Any, **kwargs: Any) -> Any:
        length = "max_steps" if self.args.max_steps >= 0 else "num_train_epochs"
        if getattr(self.args, length) <= 0:
            raise InputError(f"{length} must be above 0, not {getattr(self.args, length)}.")
        batch = self.args.train_batch_size * self.args.world_size
        if self.args.dataloader_drop_last and self.train_dataset is not None and len(self.train_dataset) < batch:
            raise InputError(f"dataloader_drop_last drops all {len(self.train_dataset)} rows, as a batch has {batch}.")
        self._recomputes = recomputing.is_asked_for(self.args)
        with recomputing.hidden_from_trainer(self.args):
            return super().train(*args, **kwargs)

    def _inner_training_loop(self, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        with recomputing.recomputing(self.model) if self._recomputes else nullcontext():
            return super()._inner_training_loop(batch_size, *args, **kwargs)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            chosen = self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args, self.model)
            check_optimizer_settings(self.args, *chosen)
        return super().create_optimizer(model)

    def derive(self, dialogues: Dataset) -> Any:
        """The rows to train or evaluate on."""
        raise NotImplementedError

    def order(self, rows: Any, step_size: int) -> Order:
        """How an epoch is shuffled, given the number of rows in an update."""
        return lambda rng: torch.randperm(len(rows), generator=rng)

    def mean_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        """The training loss of a batch."""
        raise NotImplementedError

    def count(self, inputs: dict[str, Any]) -> Tensor | int:
        """How many terms `mean_loss` is the mean of."""
        raise NotImplementedError

    def row_losses(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """For evaluation, each row's summed loss and its number of terms: both [batch]."""
        raise NotImplementedError

    def predictions(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """For `compute_metrics` and `predict`: what the model gives, and the labels, both [batch, terms, ...]."""
        raise NotImplementedError

    @property
    def step_size(self) -> int:
        """The rows of one update, in all processes together. `auto_find_batch_size` may have lowered it."""
        return self._train_batch_size * self.args.gradient_accumulation_steps * self.args.world_size

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        args, rows = self.args, self.train_dataset if train_dataset is None else train_dataset
        seed = args.seed if args.data_seed is None else args.data_seed
        return SeededSampler(len(rows), self.order(rows, self.step_size), lambda: seed + int(self.state.epoch or 0))

    def _get_eval_sampler(self, eval_dataset: Any) -> Sampler[int]:
        return SequentialSampler(eval_dataset)

    def get_batch_samples(self, batches: Iterator[Any], number: int, device: torch.device) -> tuple[list[Any], Tensor]:
        """An update's batches, and their terms in all processes together."""
        samples = [batch for _, batch in zip(range(number), batches, strict=False)]
        return samples, summed(torch.as_tensor(sum(map(self.count, samples)), device=device))

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], *, num_items_in_batch: Tensor | None = None
    ) -> Tensor:
        loss = self.mean_loss(model, inputs)
        check_loss(loss, self.state)
        if num_items_in_batch is None:
            return loss
        return loss * (self.count(inputs) * self.args.world_size / num_items_in_batch)  # The processes are averaged.

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        # For a dictionary, Trainer calls this again with each of its splits, or with each name.
        rows = eval_dataset if isinstance(eval_dataset, dict | str | None) else self._rows(eval_dataset)
        return super().evaluate(rows, *args, **kwargs)

    def predict(self, test_dataset: Dataset, *args: Any, **kwargs: Any) -> Any:
        return super().predict(self._rows(test_dataset), *args, **kwargs)

    def evaluation_loop(self, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any) -> Any:
        # Trainer's loss is a mean of batch means, which counts the rows that fill up the processes' last batches.
        self._eval_totals = torch.zeros(2, dtype=torch.float64)
        output = super().evaluation_loop(*args, metric_key_prefix=metric_key_prefix, **kwargs)
        output.metrics[f"{metric_key_prefix}_loss"] = float(self._eval_totals[0] / self._eval_totals[1])
        return output

    @torch.no_grad()
    def prediction_step(
        self, model: nn.Module, inputs: dict[str, Any], prediction_loss_only: bool, *args: Any, **kwargs: Any
    ) -> tuple[Any, ...]:
        inputs = self._prepare_inputs(inputs)
        rows = torch.stack([part.float() for part in self.row_losses(inputs)], dim=1)
        self._eval_totals += self.accelerator.gather_for_metrics(rows).sum(dim=0).cpu()
        return (None, None, None) if prediction_loss_only else (None, *self.predictions(inputs))

"""What the trainers change in how `Trainer` saves and resumes."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from torch import nn
from transformers import PreTrainedModel
from transformers.trainer import TRAINING_ARGS_NAME

from hf_ssn.modeling.staging import staged
from hf_ssn.training.processes import wait_for_all
from hf_ssn.training.saving.checkpoints import check_state, last_checkpoint
from hf_ssn.training.saving.pushing import PushingTrainer
from hf_ssn.training.saving.restoring import restore_weights


def trained_on(data: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """Earlier results no longer hold, but the licences of earlier data do."""
    last = {name: value for name, value in before.items() if name not in ("results", "earlier", "training")}
    earlier = [corpus for corpus in (last, *before.get("earlier", [])) if corpus not in ({}, data)]
    return data | ({"earlier": earlier} if earlier else {})


class SavingTrainer(PushingTrainer):
    provenance: dict[str, Any]
    """Of the training data, for the cards."""

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        if resume_from_checkpoint is True:
            resume_from_checkpoint = last_checkpoint(Path(self.args.output_dir))
            if resume_from_checkpoint is None:
                raise ValueError(f"{self.args.output_dir} has no whole checkpoint to resume from.")
        for path in Path(str(resume_from_checkpoint)).glob("*.pt*") if resume_from_checkpoint else ():
            check_state(path)
        return super().train(resume_from_checkpoint, *args, **kwargs)

    def _inner_training_loop(self, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        """By now, any `model_init` has made the model."""
        seen = set()
        for module in self.model.modules():
            is_ours = isinstance(module, PreTrainedModel) and hasattr(module.config, "provenance")
            if is_ours and id(module.config) not in seen and any(own.requires_grad for own in module.parameters()):
                seen.add(id(module.config))  # A causal model shares its config with the one within it.
                record = trained_on(self.provenance, module.config.provenance)
                module.config.provenance = record | {"training": self.how_trained(module)}
        return super()._inner_training_loop(batch_size, *args, **kwargs)

    def how_trained(self, model: PreTrainedModel) -> dict[str, Any]:
        """For its card."""
        return {"seed": self.args.seed}

    def _run_epoch(self, *args: Any, **kwargs: Any) -> None:
        if self.state.global_step < self.state.max_steps:  # From the last checkpoint, Trainer would take a step more.
            super()._run_epoch(*args, **kwargs)

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        try:
            super()._save_checkpoint(*args, **kwargs)
        except (OSError, RuntimeError, SafetensorError) as error:  # Each writer has its own for a full disk.
            raise OSError(
                f"Saving a checkpoint in {self.args.output_dir} failed: {error}. If the disk is full, make room and "
                "resume: the checkpoint before it is whole."
            ) from error

    def _save_rng_state(self, output_dir: str) -> None:
        super()._save_rng_state(output_dir)
        wait_for_all()  # Next, the main process marks this checkpoint as whole, and deletes the one before.

    def _save(self, output_dir: str | None = None, state_dict: dict[str, Any] | None = None) -> None:
        if self.args.should_save:
            with staged(Path(output_dir or self.args.output_dir)) as staging:
                super()._save(str(staging), state_dict)
                (staging / TRAINING_ARGS_NAME).unlink()  # Nothing reads this pickle, which has paths and `hub_token`.

    def left_out(self) -> list[nn.Parameter]:
        """The weights that checkpoints do not hold."""
        return []

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: nn.Module | None = None) -> None:
        restore_weights(self.model, Path(resume_from_checkpoint), self.left_out())

    def _load_best_model(self) -> None:
        restore_weights(self.model, Path(self.state.best_model_checkpoint), self.left_out())

"""What the trainers change in how `Trainer` saves, resumes and uploads."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import Trainer

from hf_ssn.modeling.cards import write_card
from hf_ssn.modeling.saving import SavedModel, copy_code
from hf_ssn.training.checkpoints import last_checkpoint
from hf_ssn.training.hub import check_token
from hf_ssn.training.processes import wait_for_all


def trained_on(data: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """Earlier results no longer hold, but the licences of earlier data do."""
    last = {name: value for name, value in before.items() if name not in ("results", "earlier")}
    earlier = [corpus for corpus in (last, *before.get("earlier", [])) if corpus not in ({}, data)]
    return data | ({"earlier": earlier} if earlier else {})


class SavingTrainer(Trainer):
    provenance: dict[str, Any]
    """Of the training data, for the cards."""

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        if resume_from_checkpoint is True:
            resume_from_checkpoint = last_checkpoint(Path(self.args.output_dir))
            if resume_from_checkpoint is None:
                raise ValueError(f"{self.args.output_dir} has no whole checkpoint to resume from.")
        for module in self.model.modules():
            if isinstance(module, SavedModel) and any(weight.requires_grad for weight in module.parameters()):
                module.config.provenance = trained_on(self.provenance, module.config.provenance)
        return super().train(resume_from_checkpoint, *args, **kwargs)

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

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        check_token(token or self.args.hub_token)
        super().init_hf_repo(token, private)

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.args.should_save:
            Path(self.args.output_dir).mkdir(parents=True, exist_ok=True)
            write_card(self.model.config, Path(self.args.output_dir), self.hub_model_id)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.args.should_save:  # Trainer uploads the weights and the config alone.
            copy_code(Path(self.args.output_dir))
            self.create_model_card()
        super()._push_from_checkpoint(checkpoint_folder)

"""A run's folder: its stages, resuming them, and never overwriting a finished run unasked.

DIR/generator, DIR/ssn, ...          the results, which appear when the run finishes
DIR/training/RECIPE/settings.json    what the run was started with
DIR/training/RECIPE/STAGE/           the stage's checkpoints and log, and its `model` once it has ended
"""

import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import DatasetDict
from transformers import PreTrainedModel, Trainer, TrainingArguments, set_seed

from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model
from hf_ssn.recipes.settings import Recipe, Settings
from hf_ssn.training.checkpoints import last_checkpoint
from hf_ssn.training.processes import on_main_process, process_count

logger = logging.getLogger(__name__)


def splits_for(args: TrainingArguments, data: DatasetDict) -> dict[str, Any]:
    """A trainer's two datasets."""
    validation = None if args.eval_strategy == "no" else without_copies(data["validation"], data["train"])
    return {"train_dataset": data["train"], "eval_dataset": validation}


def has_bfloat16() -> bool:
    """Where the hardware has no instructions for it, bfloat16 is slower than float32."""
    if torch.accelerator.is_available():
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _names(*lists: Path) -> list[str]:
    """The models' folders that these files name, of those that exist."""
    return [name for path in lists if path.exists() for name in json.loads(path.read_text())]


class Run:
    def __init__(self, recipe: Recipe, settings: Settings, data_digest: str, output_dir: Path, overwrite: bool) -> None:
        self.recipe, self.settings, self.output_dir, self.overwrite = recipe, settings, output_dir, overwrite
        self.folder = output_dir / "training" / recipe.name
        self.identity = {"data": data_digest, "settings": settings, "processes": process_count()}

    @property
    def started_alike(self) -> bool:
        """Whether the folder holds a run of the same settings on the same data."""
        path = self.folder / "settings.json"
        return path.is_file() and path.read_text() == json.dumps(self.identity, indent=2, sort_keys=True)

    @property
    def finished(self) -> bool:
        return (self.folder / "finished").exists()

    @property
    def done(self) -> bool:
        """Whether the folder holds this very run, finished, and it is not to be trained again."""
        return self.finished and self.started_alike and not self.overwrite

    def starting_config(self, path: str, *kinds: type[PreTrainedModel]) -> Any:
        """The config of a trained model to start from, which is checked before anything trains."""
        if Path(path).resolve().is_relative_to(self.folder.resolve()):
            raise InputError(f"{path} is inside this run's own working folder. Choose another --output-dir.")
        return load_model(path, *kinds)[0].config

    def open(self, outputs: Sequence[str]) -> None:
        """Start, or go on with a run that was stopped. Earlier `outputs` stay in place until `finish`."""
        if self.started_alike and not self.finished:
            logger.info(f"Resuming the run in {self.output_dir}.")
            return
        results = [name for name in outputs if (self.output_dir / name).exists()]
        if not self.overwrite and (results or self.finished):
            raise InputError(
                f"{self.output_dir} already holds a finished run. Choose another --output-dir, or pass --overwrite."
            )
        if not self.overwrite and any(self.folder.glob("*/*")):
            raise InputError(
                f"{self.output_dir} holds an unfinished run with other settings or data, or another number of "
                "processes. Repeat its command to resume it, choose another --output-dir, or pass --overwrite."
            )
        on_main_process(self._start_afresh)

    def _start_afresh(self) -> None:
        superseded = _names(self.folder / "finished", self.folder / "superseded")
        if self.folder.exists():
            shutil.rmtree(self.folder)
        self.folder.mkdir(parents=True)
        (self.folder / "superseded").write_text(json.dumps(superseded))
        (self.folder / "settings.json").write_text(json.dumps(self.identity, indent=2, sort_keys=True))

    def arguments(self, stage: str, kind: type[TrainingArguments] | None = None, **fixed: Any) -> Any:
        """The training arguments of a stage."""
        on_cpu = not torch.accelerator.is_available()
        common = {"use_cpu": on_cpu, "dataloader_pin_memory": torch.cuda.is_available(), "save_total_limit": 1}
        common["bf16"] = self.recipe.mixed_precision and not self.settings[stage].get("fp16") and has_bfloat16()
        values = {**common, **self.settings[stage], **fixed, "output_dir": str(self.folder / stage)}
        return (kind or self.recipe.sections[stage])(**values)

    def stage(self, stage: str, build: Callable[[], Trainer]) -> Path:
        """Train a stage, or what is left of it, and return the folder of its model."""
        result = self.folder / stage / "model"
        if not result.exists():
            logger.info(f"Stage: {stage}")
            set_seed(self.arguments(stage).seed)  # The first weights must not depend on which stages ran before.
            trainer = build()
            trainer.train(resume_from_checkpoint=last_checkpoint(result.parent))
            trainer.save_state()
            trainer.save_model(str(result.with_suffix(".partial")))
            on_main_process(lambda: result.with_suffix(".partial").rename(result))
        return result

    def finish(self, results: Mapping[str, Path]) -> None:
        for name, source in results.items():
            staged, replaced = self.folder / "staged", self.folder / f"replaced-{name}"
            shutil.copytree(source, staged, dirs_exist_ok=True)
            shutil.rmtree(replaced, ignore_errors=True)
            if (self.output_dir / name).exists():
                (self.output_dir / name).rename(replaced)
            staged.rename(self.output_dir / name)
            shutil.rmtree(replaced, ignore_errors=True)
        # A model of the replaced run would be taken for one of this run's, unless another recipe's run wrote it too.
        kept = [*results, *_names(*self.folder.parent.glob("*/finished"))]
        for old in self.output_dir.iterdir():
            if old.name in _names(self.folder / "superseded") and old.name not in kept:
                shutil.rmtree(old)
        with whole_or_nothing(self.folder / "finished") as partial:
            partial.write_text(json.dumps(list(results)))

    def results(self) -> dict[str, Path]:
        """The folder of each model that the finished run wrote."""
        return {name: self.output_dir / name for name in _names(self.folder / "finished")}

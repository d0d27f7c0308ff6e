"""A run's folder: its stages, resuming them, and never overwriting a finished run unasked.

DIR/generator, DIR/ssn, ...          the results, which appear when the run finishes
DIR/training/RECIPE/settings.json    what the run was started with
DIR/training/RECIPE/STAGE/           the stage's checkpoints and log, and its `model` once it has ended
DIR/training/RECIPE/finished         the results' names, once nothing is left to do
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets import DatasetDict
from transformers import (
    AutoTokenizer,
    GenerationConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    Trainer,
    TrainingArguments,
    set_seed,
)

from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.writing import is_within, whole_or_nothing
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.modeling.devices import best_device, has_bfloat16
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.saving import save_model
from hf_ssn.recipes.places import Places
from hf_ssn.recipes.settings import Recipe, Settings
from hf_ssn.recipes.unused import Unused, of_stage, used_only
from hf_ssn.training.processes import on_main_process, process_count
from hf_ssn.training.saving.checkpoints import last_checkpoint

logger = logging.getLogger(__name__)

PATHS = frozenset(
    {"generator", "discriminator", "ssn", "backbone", "encoder", "vectors", "without_rated", "tagger", "acts_from"}
    | {"accelerator_config", "deepspeed"}
)
"""The settings that may name the user's files."""
DIGESTED = "sha256:"


def splits_for(args: TrainingArguments, data: DatasetDict) -> dict[str, Any]:
    """A trainer's two datasets."""
    validation = None if args.eval_strategy == "no" else without_copies(data["validation"], data["train"])
    return {"train_dataset": data["train"], "eval_dataset": validation}


def _recorded(settings: Settings) -> Settings:
    """The settings, with a digest in place of each path."""

    def hidden(key: str, value: Any) -> Any:
        if key not in PATHS or not value or str(value).startswith(DIGESTED):
            return value
        return DIGESTED + hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()

    return {name: {key: hidden(key, value) for key, value in own.items()} for name, own in settings.items()}


class Run:
    """`data_digest` is of the dialogues as they are read, and `source_digest` of the files that they are read from.

    Attributes:
        find_source: Opens those files again, for what the dialogues do not hold, such as their labels.
    """

    find_source: Callable[[], DialogueBuilder] | None = None

    def __init__(
        self,
        recipe: Recipe,
        settings: Settings,
        data_digest: str,
        output_dir: Path,
        overwrite: bool,
        source_digest: str | None = None,
    ) -> None:
        self.source_digest = source_digest
        self.recipe, self.settings, self.output_dir, self.overwrite = recipe, settings, output_dir, overwrite
        self.folder = output_dir / "training" / recipe.name
        self.places = Places(output_dir, self.folder)
        self.identity: dict[str, Any] = {
            "data": data_digest,
            "settings": _recorded(settings),
            "processes": process_count(),
            **({"form": recipe.form} if recipe.form else {}),
        }
        self.unused: Unused = recipe.unused(settings)
        for stage, trainer in recipe.trainers.items():
            self.unused = of_stage(stage, settings[stage], trainer.unusable) | self.unused

    @property
    def started(self) -> bool:
        return (self.folder / "settings.json").is_file()

    def _stored(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / "settings.json").read_text())) if self.started else {}
        except json.JSONDecodeError:  # A kill cut it short, before anything trained.
            return {}

    @property
    def reads_differently(self) -> bool:
        """Whether a stopped run's source now gives other dialogues, as it may after an upgrade.

        Before 0.3.0 a run did not record its source, which is taken to be this one unless --overwrite is new.
        """
        stored = self._stored()
        if self.finished or self.source_digest is None or stored.get("data") in (None, self.identity["data"]):
            return False
        if "source" not in stored:
            return not self.overwrite or (self.folder / "overwritten").exists()
        return bool(self.source_digest) and stored["source"] == self.source_digest

    @property
    def started_alike(self) -> bool:
        """Whether the folder holds a run on the same data, and of the same settings as far as they have had an effect.

        Those of a stage that has saved nothing have had none, so correcting them does not cost the stages before it.
        """
        if not (stored := self._stored()):
            return False
        stored.pop("source", None)
        if self.reads_differently:
            stored["data"] = self.identity["data"]
        unsaved = [stage for stage in self.recipe.trainers if not self.finished and not self._has_saved(stage)]
        idle = self.unused | dict.fromkeys(unsaved, "it has not begun")
        theirs, ours = (
            record | {"settings": used_only(_recorded(record["settings"]), self.recipe.sections, idle)}
            for record in (stored, self.identity)
        )
        return theirs == ours

    def _has_saved(self, stage: str) -> bool:
        return (self.folder / stage / "model").exists() or last_checkpoint(self.folder / stage) is not None

    @property
    def has_trained(self) -> bool:
        return any(map(self._has_saved, self.recipe.trainers))

    @property
    def finished(self) -> bool:
        return (self.folder / "finished").exists()

    @property
    def done(self) -> bool:
        """Whether the folder holds this very run, finished."""
        return self.finished and self.started_alike

    def check_apart(self, path: str) -> None:
        if is_within(Path(path), self.folder):
            raise InputError(f"{path} is inside this run's own working folder. Choose another --output-dir.")

    def starting_config(self, path: str, kind: type[PreTrainedModel]) -> Any:
        """The config of a trained model to start from, which is checked before anything trains."""
        self.check_apart(path)
        return load_model(path, kind)[0].config

    def reopen_if_unmeasured(self) -> None:
        """Format 1 marked a run as finished before measuring it. One killed then has a bare copy as its first model."""
        of_format_1 = self.done and not self.places.claims("written")
        if of_format_1 and self.places.is_copy(next(iter(self.results()))):
            on_main_process((self.folder / "finished").unlink)

    def open(self, outputs: Sequence[str]) -> None:
        """Start, or go on with a run that was stopped. Earlier `outputs` stay in place until `deliver`."""
        resumes = self.started_alike and not self.finished
        # Repeating --overwrite with the rest of a command claims nothing that has come since it was first given.
        claims = self.overwrite and not (resumes and (self.folder / "overwritten").exists())
        if resumes:
            logger.info(f"Resuming the run in {self.output_dir}.")
            if self.reads_differently:
                logger.warning(
                    "The data now reads differently than when the run started. The run goes on from its weights, with "
                    "the data as it reads now, in which a dialogue may have moved to another split."
                )
            on_main_process(lambda: self.places.claim_copies(outputs))
            on_main_process(self._record_settings)
        elif not self.overwrite and (self.finished or self.places.taken(outputs)):
            raise InputError(
                f"{self.output_dir} already holds a finished run. Choose another --output-dir, or pass --overwrite."
            )
        elif not self.overwrite and any(self.folder.glob("*/*")):
            raise InputError(
                f"{self.output_dir} holds an unfinished run with other settings or data, or another number of "
                "processes. Repeat its command to resume it, choose another --output-dir, or pass --overwrite."
            )
        else:
            on_main_process(self._start_afresh)
        if claims:
            on_main_process(lambda: self.places.record("overwritten", self.places.taken(outputs)))
        self.places.check(outputs)

    def _start_afresh(self) -> None:
        superseded = self.places.claims("finished", "written", "superseded") if self.overwrite else {}
        # First, so that no kill leaves a part of the earlier run to be resumed.
        for name in ("settings.json", "overwritten", "written"):
            (self.folder / name).unlink(missing_ok=True)
        if self.overwrite and self.folder.exists():
            shutil.rmtree(self.folder)
        self.places.record("superseded", superseded)
        self._record_settings()

    def _record_settings(self) -> None:
        with whole_or_nothing(self.folder / "settings.json") as partial:
            partial.write_text(json.dumps(self.identity | {"source": self.source_digest}, indent=2, sort_keys=True))

    def arguments(self, stage: str, kind: type[TrainingArguments] | None = None, **fixed: Any) -> Any:
        """The training arguments of a stage."""
        on_cpu = best_device() == "cpu"
        common = {"use_cpu": on_cpu, "dataloader_pin_memory": not on_cpu, "save_total_limit": 1}
        common["bf16"] = self.recipe.mixed_precision and not self.settings[stage].get("fp16") and has_bfloat16()
        values = {**common, **self.settings[stage], **fixed, "output_dir": str(self.folder / stage)}
        unusable = self.recipe.trainers[stage].unusable  # A bare setting may be for another stage.
        return (kind or self.recipe.sections[stage])(**{name: values[name] for name in values if name not in unusable})

    def resumed(
        self, stage: str, kind: Any, backbone: PreTrainedModel | None = None, name: str = ""
    ) -> tuple[Any, PreTrainedTokenizerBase] | None:
        """A stopped stage's model and tokenizer, as its checkpoint describes them, or None if it has no checkpoint.

        The weights are left to the trainer, as they may be those of adapters.

        Args:
            backbone: The pretrained model within it.
            name: The model's folder, if the checkpoint has several.
        """
        if not (checkpoint := last_checkpoint(self.folder / stage)):
            return None
        config = kind.config_class.from_pretrained(folder := Path(checkpoint, name))
        if backbone is None:
            model = kind(config)
        else:
            for inner in config.sub_configs:
                setattr(config, inner, backbone.config)
            model = kind(config, backbone)
        if (folder / "generation_config.json").exists():
            model.generation_config = GenerationConfig.from_pretrained(folder)
        return model, AutoTokenizer.from_pretrained(folder, trust_remote_code=False)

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

    def chosen(self, stage: str, choose: Callable[[], tuple[PreTrainedModel, PreTrainedTokenizerBase]]) -> Path:
        """Save the model that a stage results in, where that is not simply its last, and return its folder."""

        def save() -> None:
            save_model(*choose(), result.with_suffix(".partial"))
            result.with_suffix(".partial").rename(result)

        if not (result := self.folder / stage / "chosen").exists():
            on_main_process(save)
        return result

    def deliver(self, results: Mapping[str, Path]) -> dict[str, Path]:
        """Copy the results to their places, and return those."""
        self.places.fill(results)
        return {name: self.output_dir / name for name in results}

    def finish(self, results: Iterable[str]) -> None:
        """Until this, repeating the command resumes the run."""
        with whole_or_nothing(self.folder / "finished") as partial:
            partial.write_text(json.dumps(list(results)))

    def results(self) -> dict[str, Path]:
        """The place of each result of the finished run."""
        return {name: self.output_dir / name for name in json.loads((self.folder / "finished").read_text())}

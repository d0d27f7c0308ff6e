"""Several runs side by side: `compare_runs`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from datasets import DatasetDict
from transformers import PreTrainedConfig

from hf_ssn.evaluation.held_out import load_as_trained
from hf_ssn.evaluation.reports import report
from hf_ssn.evaluation.runs_page import write_page
from hf_ssn.evaluation.same_contexts import SameContexts
from hf_ssn.evaluation.statistics import over_seeds
from hf_ssn.evaluation.tables import escaped, figure, grid
from hf_ssn.modeling.causal import is_causal
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import DialogueModel
from hf_ssn.modeling.loading import load_config, load_model, on_best_device

Place = str | PathLike[str]
MAIN_MODELS = ("generator", "policy", "tagger", "ssn")
GENERATORS = ("act-generator", "act-backbone-generator")
BOOKING = ("success", "reward", "turns")


def seed_folder(run: Path, seed: int) -> Path:
    return run / f"seed-{seed}"


def seed_folders(run: Place) -> list[Path]:
    return sorted(folder for folder in Path(run).glob("seed-*/") if folder.name.removeprefix("seed-").isdecimal())


def _check_alike(seeds: list[Path]) -> None:
    """Where their `training` folders are left to tell, they have ended, and differ in nothing but the seed."""
    records: dict[str, tuple[Path, Any]] = {}
    for path in (path for folder in seeds for path in sorted(folder.glob("training/*/settings.json"))):
        if not path.with_name("finished").exists():
            raise InputError(f"{path.parents[2]} holds a run that was stopped. Repeat its command.")
        record = json.loads(path.read_text(encoding="utf-8"))
        own = record["data"], {name: values | {"seed": None} for name, values in record["settings"].items()}
        first, theirs = records.setdefault(path.parent.name, (path, own))
        if own != theirs:
            raise InputError(
                f"{first.parents[2]} and {path.parents[2]} had other settings or data, so they are not seeds of one "
                "run. Move one away, or name each by itself."
            )


def _models(run: Place) -> list[Place]:
    """The main model of each of its seeds."""
    if not Path(run).is_dir() or Path(run, "config.json").exists():
        return [run]
    found: list[Place] = []
    _check_alike(seeds := seed_folders(run))
    for folder in seeds or [Path(run)]:
        if not (main := next((name for name in MAIN_MODELS if (folder / name / "config.json").exists()), None)):
            raise InputError(f"{folder} holds no trained model. If its run was stopped, repeat the command.")
        found.append(folder / main)
    return found


def _kind(config: PreTrainedConfig) -> str:
    if is_causal(config) or config.model_type in GENERATORS:
        return "generator"
    return "scorer" if config.model_type.endswith("ssn") else config.model_type


@dataclass
class Comparison:
    """What `compare_runs` found. `print` shows its table, in Markdown.

    Attributes:
        runs: For each run, its figures with their `intervals`, its `seeds`, and the `trained_with` reward.
        samples: Of generators: the first few requests, each with its `context`, `act`, and every run's `replies`.
    """

    runs: dict[str, dict[str, Any]]
    samples: list[dict[str, Any]] = field(default_factory=list)

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(key for own in self.runs.values() for key in own if isinstance(own[key], float)))

    def __str__(self) -> str:
        rows = (
            [
                escaped(name),
                " ".join(map(str, own["seeds"])),
                escaped(own["trained_with"]),
                *(figure(own, key) for key in self.measures),
            ]
            for name, own in self.runs.items()
        )
        return grid(["Run", "Seeds", "Reward", *self.measures], rows)

    def save(self, path: Place, overwrite: bool = True) -> None:
        """As one HTML page, with the table, a plot and the samples."""
        write_page(self.runs, self.measures, self.samples, Path(path), overwrite)


def compare_runs(
    runs: Sequence[Place] | Mapping[str, Place],
    data: str | PathLike[str] | DatasetDict | None = None,
    *,
    split: str = "test",
    scorer: Place | None = None,
    contexts: int | None = None,
    **reading: Any,
) -> Comparison:
    """Measure runs of one kind on the same held-out dialogues. Intervals are 95%, and cover dialogues and seeds.

    Args:
        runs: Each is a model, a run's folder, or that of a run with `--seeds`. A mapping names them. Generators are
            also set against the first.
        data: A source, which is split as for the models' training, or its splits. Booking runs need none.
        scorer: Judges generators' replies. By default the ready one, which flatters a run that it rewarded.
        contexts: How many generators reply to. By default 2,000, or 300 if one is a causal language model.
        reading: `columns`, `format` and `split_seed`, as for `load_dialogues`.

    Example:
        comparison = compare_runs({"control": "runs/mle", "mine": "runs/mine"}, "dailydialog")
        print(comparison)
        comparison.save("comparison.html")
    """
    runs = [runs] if isinstance(runs, str | PathLike) else runs
    named = dict(runs) if isinstance(runs, Mapping) else {str(run): run for run in runs}
    if not named:
        raise InputError("Name at least one run.")
    if contexts is not None and contexts < 1:
        raise InputError(f"contexts must be at least 1, not {contexts}.")
    models = {name: _models(run) for name, run in named.items()}
    configs = {name: list(map(load_config, own)) for name, own in models.items()}
    every = [config for own in configs.values() for config in own]
    kind, *others = dict.fromkeys(map(_kind, every))
    if others:
        raise InputError(f"Runs are compared with their own kind, and these hold a {kind} and a {others[0]}.")
    if kind != "generator" and (scorer or contexts):
        raise InputError("scorer and contexts are for comparing generators.")
    if (kind == "booking-policy") != (data is None):
        raise InputError("Booking runs take no data, and every other kind needs it.")

    samples: list[dict[str, Any]] = []
    if data is None:
        results = {name: [config.provenance["results"] for config in own] for name, own in configs.items()}
        figures = {name: [{key: seed[key] for key in BOOKING} for seed in own] for name, own in results.items()}
    else:
        corpus = data if isinstance(data, DatasetDict) else load_as_trained(str(data), every, **reading)
        if split not in corpus or split == "train":
            raise InputError(f"split must be validation or test, not {split!r}.")
        if kind == "generator":
            figures, samples = SameContexts(corpus, split, every, scorer, contexts).measure(models)
        else:
            figures = {
                name: [report(*on_best_device(*load_model(path, DialogueModel)), corpus, split) for path in own]
                for name, own in models.items()
            }

    rows = {}
    for name, own in figures.items():
        facts = [config.provenance.get("training", {}) for config in configs[name]]
        rows[name] = over_seeds(own) | {
            "seeds": [fact["seed"] for fact in facts if "seed" in fact],
            "trained_with": facts[0].get("reward", ""),
        }
    return Comparison(rows, samples)

"""From a recipe's name or file, and the user's changes, to a finished run."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from datasets import DatasetDict
from transformers import TrainingArguments

from hf_ssn.data_scripts.acts import all_acts, with_learned
from hf_ssn.data_scripts.loading import data_digest
from hf_ssn.data_scripts.notes import Notes
from hf_ssn.data_scripts.schema import without_blank_turns
from hf_ssn.modeling.errors import InputError
from hf_ssn.recipes.acts import ACTS
from hf_ssn.recipes.chat import CHAT
from hf_ssn.recipes.coherence import COHERENCE
from hf_ssn.recipes.forms import acts_forms, coherence_forms
from hf_ssn.recipes.open_domain import OPEN_DOMAIN
from hf_ssn.recipes.parsing import parsed
from hf_ssn.recipes.run import Run
from hf_ssn.recipes.settings import EPOCHS, SIZES, Change, Recipe, Settings, apply, defaults, read_yaml
from hf_ssn.recipes.ssn import SSN
from hf_ssn.recipes.tagger import TAGGER
from hf_ssn.recipes.trial import try_arguments
from hf_ssn.recipes.unused import refuse_unused
from hf_ssn.training.processes import on_main_process
from hf_ssn.training.vector_file import vector_file

RECIPES = {recipe.name: recipe for recipe in (ACTS, CHAT, SSN, COHERENCE, TAGGER, OPEN_DOMAIN)}
SINCE_FORMAT_2 = ("reward.stock_weight", "regs.matches")
FROM_VECTORS = ("generator", "discriminator", "ssn")


def _resolve(name: str, size: str | None) -> tuple[Recipe, str, dict[str, Any]]:
    """The recipe, its size, and the changes in the file that `name` may be."""
    if name in RECIPES:
        return RECIPES[name], size or SIZES[0], {}
    if not Path(name).is_file():
        raise InputError(f"Unknown recipe {name!r}. Give one of {', '.join(RECIPES)}, or a YAML file.")
    changes = read_yaml(Path(name))
    changes.pop("seeds", None)
    base, own_size = str(changes.pop("recipe", None)), changes.pop("size", SIZES[0])
    if base not in RECIPES or own_size not in SIZES:
        raise InputError(
            f"{name}: `recipe` must be one of {', '.join(RECIPES)}, and `size` may be {' or '.join(SIZES)}."
        )
    return RECIPES[base], size or own_size, changes


def seeds_of(name: str) -> list[int]:
    """Those of the file that `name` may be."""
    seeds = read_yaml(Path(name)).get("seeds") if name not in RECIPES and Path(name).is_file() else None
    return [] if seeds is None else parsed(f"{name}: seeds", seeds, list[int])


def _settings(
    recipe: Recipe, size: str, file: str, in_file: Mapping[str, Any], options: Mapping[str, Any]
) -> tuple[Settings, list[Change]]:
    """The settings, and the user's changes to them. Those of the file that an option replaces do not count."""
    settings = defaults(recipe, size)
    try:
        earlier = apply(settings, recipe.sections, in_file)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    later = apply(settings, recipe.sections, options)
    replaced = {(section, own.key) for own in later for section in own.sections}
    replaced |= {(section, EPOCHS) for section, key in replaced if key == "max_steps"}
    standing = [own for own in earlier if any((section, own.key) not in replaced for section in own.sections)]
    return settings, [*(own._replace(name=f"{own.name}, in {file}") for own in standing), *later]


def _spoken(data: DatasetDict) -> DatasetDict:
    return DatasetDict({split: without_blank_turns(dialogues) for split, dialogues in data.items()})


def _as_format_1_read_it(data: DatasetDict, load_ungrouped: Callable[[], DatasetDict] | None) -> list[DatasetDict]:
    """Its readers knew no groups or system messages, and most dropped blank replies. Its runs keep their splits."""
    if load_ungrouped and "group" in data["train"].column_names:
        data = load_ungrouped()
    if "system" in data["train"].column_names:
        data = data.remove_columns("system")
    return [data, _spoken(data)]


def _run(recipe: Recipe, settings: Settings, data: DatasetDict, output_dir: Path, overwrite: bool) -> Run:
    source_digest = Notes.read(data["train"].info).source_digest
    return Run(recipe, settings, data_digest(data), output_dir, overwrite, source_digest)


def _as_started(
    run: Run, data: DatasetDict, load_ungrouped: Callable[[], DatasetDict] | None
) -> tuple[Run, DatasetDict]:
    """The run and its data, or as format 1 would have had them, if that is what the folder holds."""
    is_unchanged = run.started_alike and not run.reads_differently
    if run.recipe.form or not run.started or is_unchanged or (run.finished and run.overwrite):
        return run, data
    settings = {
        name: {key: value for key, value in own.items() if f"{name}.{key}" not in SINCE_FORMAT_2}
        for name, own in run.settings.items()
    }
    readings = [
        (_run(run.recipe, settings, earlier, run.output_dir, run.overwrite), earlier)
        for earlier in _as_format_1_read_it(data, load_ungrouped)
    ]
    for stored, earlier in sorted(readings, key=lambda reading: reading[0].reads_differently):
        if stored.started_alike and not (stored.reads_differently and run.started_alike):
            stored.source_digest = run.source_digest
            training = earlier["train"]  # Format 1 learned every side.
            everyone = with_learned(training, np.ones(len(all_acts(training)), dtype=bool))
            return stored, DatasetDict({**earlier, "train": everyone}) if run.recipe is ACTS else earlier
    return run, data


def prepare(
    name: str,
    load: Callable[[], DatasetDict],
    output_dir: Path,
    size: str | None,
    changes: Mapping[str, Any],
    overwrite: bool,
    load_ungrouped: Callable[[], DatasetDict] | None = None,
) -> tuple[Run, DatasetDict]:
    """Check every setting and load the data, so that a mistake in a late stage does not cost the early ones.

    Args:
        load_ungrouped: Loads the data without its `group` column, for a run of format 1.
    """
    recipe, size, in_file = _resolve(name, size)
    read = partial(_settings, file=name, in_file=in_file, options=changes)
    find_forms = {ACTS.name: acts_forms, COHERENCE.name: coherence_forms}.get(recipe.name)
    forms = find_forms(size, read) if find_forms else [(recipe, *read(recipe, size))]
    data = load()
    if not len(data["train"]):
        raise InputError("No dialogue of the data is in the training split.")
    for recipe, settings, made in reversed(forms):  # noqa: B007
        run, own = _as_started(_run(recipe, settings, data, output_dir, overwrite), data, load_ungrouped)
        if run.started_alike and not (run.finished and overwrite) and (run.has_trained or not recipe.is_retired):
            break
    data, settings = own, run.settings
    refuse_unused(made, run.unused)
    for section, kind in recipe.sections.items():
        if section in run.unused:
            continue
        try:
            values = run.arguments(section) if issubclass(kind, TrainingArguments) else kind(**settings[section])
            if isinstance(values, TrainingArguments):
                try_arguments(values)
            path = settings.get("embeddings", {}).get("vectors")
            if path and section in FROM_VECTORS and f"{section}.embedding_size" not in run.unused:
                vector_file(path, values.embedding_size)
        except (ValueError, ImportError) as error:
            raise InputError(f"{section}: {' '.join(str(error).split())}") from None
    return run, _spoken(data)


def train(run: Run, data: DatasetDict) -> None:
    results = run.recipe.train(run, data)
    on_main_process(lambda: run.finish(run.deliver(results)))

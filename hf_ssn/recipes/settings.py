"""A recipe's settings: its YAML file, a size, and the user's changes, all checked before anything trains."""

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from transformers import PreTrainedConfig

from hf_ssn.modeling.errors import InputError
from hf_ssn.recipes.parsing import parsed

Settings = dict[str, dict[str, Any]]
Sections = Mapping[str, type]

SIZES = ("small", "paper")
EPOCHS = "num_train_epochs"
NO_LIMIT = ("max_steps", -1)
SET_BY_THE_RUN = frozenset({"output_dir", "resume_from_checkpoint"})
POSITIVE = (
    "per_device_train_batch_size",
    "per_device_eval_batch_size",
    "learning_rate",
    "discriminator_learning_rate",
    "score_samples",
    EPOCHS,
    "gradient_accumulation_steps",
    "samples",
    "max_steps",
    "max_tokens",
    "vocab_size",
)
SET_BY_THE_DATA = frozenset(
    {"vocab_size", "acts", "meta_values", "format_version", "encoder_config", "score_weights", "provenance"}
)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        sections: For each section of the settings, the dataclass whose fields it may set.
        train: Takes the `Run` and the dialogues, and returns where each model that the run writes was trained.
        unused: Takes the settings, and returns why each `section` or `section.key` that they leave idle is so.
        outputs: Takes the settings, and returns the names of the models that the run writes, the main one first.
        trainers: For each stage, the class of its trainer.
        mixed_precision: Whether it trains in bfloat16 by default, on hardware that has it.
        extends: A recipe whose stages it shares, and whose settings its own file changes.
        form: What tells it from another recipe of its name, and names its YAML file.
        is_retired: Whether it only finishes a run that an earlier version has trained in part.
    """

    name: str
    sections: Sections
    train: Callable[..., dict[str, Path]]
    unused: Callable[[Settings], dict[str, str]] = lambda settings: {}
    outputs: Callable[[Settings], Sequence[str]] = lambda settings: ()
    trainers: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    mixed_precision: bool = False
    extends: "Recipe | None" = None
    form: str = ""
    is_retired: bool = False


class Change(NamedTuple):
    """A setting as the user named it, and the sections that took its value."""

    name: str
    key: str
    value: Any
    sections: list[str]


@dataclasses.dataclass
class TokenizerSettings:
    vocab_size: int = 4000
    lowercase: bool = False
    word_level: bool = False


@dataclasses.dataclass
class EmbeddingSettings:
    """`vectors` is a file of word vectors, such as GloVe's, from which a new model's embeddings start."""

    vectors: str | None = None


@dataclasses.dataclass
class EncoderSettings:
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = yaml.safe_load(file)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: this is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected `recipe: NAME` and sections of settings.")
    return content


def settable_fields(section: type) -> dict[str, dataclasses.Field[Any]]:
    fields = {field.name: field for field in dataclasses.fields(section) if field.init}
    if issubclass(section, PreTrainedConfig):
        fixed = SET_BY_THE_DATA | {field.name for field in dataclasses.fields(PreTrainedConfig)}
        return {name: field for name, field in fields.items() if name not in fixed and not name.endswith("_token_id")}
    return fields


def _suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, list(known), n=1))


def change(settings: Settings, sections: Sections, name: str, value: Any) -> Change:
    """Set `section.key`, or a bare `key` in every section that has it."""
    section, _, key = name.replace("-", "_").rpartition(".")
    if section and section not in sections:
        raise InputError(f"Unknown section {section!r}. The recipe has: {', '.join(sections)}.")
    if key in SET_BY_THE_RUN:
        raise InputError(f"The run sets {key} itself. To resume a stopped run, repeat its command as it was.")
    if key == "push_to_hub" or key.startswith("hub_"):
        raise InputError(f"A stage has no {key}. The options are --push-to-hub, --hub-model-id and --hub-private-repo.")
    fields = {part: settable_fields(sections[part]) for part in ([section] if section else sections)}
    targets = [part for part in fields if key in fields[part]]
    if not targets:
        raise InputError(f"Unknown setting {name!r}.{_suggestion(key, {k for part in fields.values() for k in part})}")
    for part in targets:
        settings[part][key] = parsed(name, value, fields[part][key].type)
        if key in POSITIVE and settings[part][key] <= 0 and (key, settings[part][key]) != NO_LIMIT:
            raise InputError(f"{name} must be above 0, not {value}.")
        if key == EPOCHS:
            settings[part].pop("max_steps", None)  # Trainer would ignore the epochs.
    return Change(name, key, settings[targets[0]][key], targets)


def apply(settings: Settings, sections: Sections, changes: Mapping[str, Any]) -> list[Change]:
    """Apply a mapping of sections to their settings, in which single settings may also stand."""
    singles = []
    for name, value in changes.items():
        if name in sections and isinstance(value, dict | None):
            singles += [(f"{name}.{key}", item) for key, item in (value or {}).items()]
        else:
            singles.append((str(name), value))
    # Epochs come first, so that they replace only an earlier `max_steps`, and not one that is given with them.
    singles.sort(key=lambda single: not single[0].replace("-", "_").endswith(EPOCHS))
    made = [change(settings, sections, name, value) for name, value in singles]
    for own in made:
        if "." in own.name and settings[own.sections[0]][own.key] != own.value:
            raise InputError(f"{own.name} is undone by a later {own.key}. Put it last, or leave it out.")
    return made


def defaults(recipe: Recipe, size: str) -> Settings:
    """Each size in a recipe's file is a set of changes to `small`."""
    sizes = read_yaml(Path(__file__).with_name(f"{recipe.form or recipe.name}.yaml"))
    if size not in sizes:
        raise InputError(f"The {recipe.name} recipe has no size {size!r}.")
    settings: Settings = {section: {} for section in recipe.sections}
    settings |= defaults(recipe.extends, size) if recipe.extends else {}
    for name in ("small", size):
        apply(settings, recipe.sections, sizes[name])
    return settings

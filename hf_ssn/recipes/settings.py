"""A recipe's settings: its YAML file, a size, and the user's changes, all checked before anything trains."""

import dataclasses
import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from transformers import PreTrainedConfig

from hf_ssn.modeling.errors import InputError

Settings = dict[str, dict[str, Any]]
Sections = Mapping[str, type]

SIZES = ("small", "paper")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
EPOCHS = "num_train_epochs"
SET_BY_THE_RUN = frozenset({"output_dir", "resume_from_checkpoint"})
POSITIVE = (
    "train_batch_size",
    "eval_batch_size",
    "learning_rate",
    EPOCHS,
    "gradient_accumulation_steps",
    "samples",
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
        mixed_precision: Whether it trains in bfloat16 by default, on hardware that has it.
        extends: A recipe whose stages it shares, and whose settings its own file changes.
    """

    name: str
    sections: Sections
    train: Callable[..., dict[str, Path]]
    mixed_precision: bool = False
    extends: "Recipe | None" = None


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


def _fields(section: type) -> dict[str, dataclasses.Field[Any]]:
    fields = {field.name: field for field in dataclasses.fields(section) if field.init}
    if issubclass(section, PreTrainedConfig):
        fixed = SET_BY_THE_DATA | {field.name for field in dataclasses.fields(PreTrainedConfig)}
        return {name: field for name, field in fields.items() if name not in fixed and not name.endswith("_token_id")}
    return fields


def _typed(name: str, value: Any, field: dataclasses.Field[Any]) -> Any:
    """`value` as the field's type. Options are all text, and YAML reads `1e-3` as text and `no` as False."""
    kinds = set(re.findall(r"\w+", str(field.type)))
    if str(field.type).startswith("list[") and isinstance(value, str | int):
        value = [value]
    if isinstance(value, list) and kinds & {"list"}:
        return [int(item) if "int" in kinds and str(item).isdigit() else item for item in value]
    text = str(value).strip()
    if "bool" in kinds and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if NUMBER.fullmatch(text) and kinds & {"int", "float"}:
        if float(text).is_integer():
            return int(float(text))
        if "float" in kinds:
            return float(text)
    elif (value is None and "None" in kinds) or (isinstance(value, dict) and "dict" in kinds):
        return value
    elif "str" in kinds and not isinstance(value, list | dict):
        return "no" if value is False else text
    expected = [kind for kind in ("bool", "int", "float", "list", "str") if kind in kinds]
    raise InputError(f"{name} must be {' or '.join(expected)}, not {value!r}.")


def _suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, list(known), n=1))


def change(settings: Settings, sections: Sections, name: str, value: Any) -> None:
    """Set `section.key`, or a bare `key` in every section that has it."""
    section, _, key = name.replace("-", "_").rpartition(".")
    if section and section not in sections:
        raise InputError(f"Unknown section {section!r}. The recipe has: {', '.join(sections)}.")
    if key in SET_BY_THE_RUN:
        raise InputError(f"The run sets {key} itself. To resume a stopped run, repeat its command as it was.")
    if key == "push_to_hub" or key.startswith("hub_"):
        raise InputError(f"A stage has no {key}. The options are --push-to-hub, --hub-model-id and --hub-private-repo.")
    fields = {part: _fields(sections[part]) for part in ([section] if section else sections)}
    targets = [part for part in fields if key in fields[part]]
    if not targets:
        raise InputError(f"Unknown setting {name!r}.{_suggestion(key, {k for part in fields.values() for k in part})}")
    for part in targets:
        settings[part][key] = _typed(name, value, fields[part][key])
        if key.endswith(POSITIVE) and settings[part][key] <= 0:
            raise InputError(f"{name} must be above 0, not {value}.")
        if key == EPOCHS:
            settings[part].pop("max_steps", None)  # Trainer would ignore the epochs.


def apply(settings: Settings, sections: Sections, changes: Mapping[str, Any]) -> None:
    """Apply a mapping of sections to their settings, in which single settings may also stand."""
    singles = []
    for name, value in changes.items():
        if name in sections and isinstance(value, dict | None):
            singles += [(f"{name}.{key}", item) for key, item in (value or {}).items()]
        else:
            singles.append((str(name), value))
    # Epochs come first, so that they replace only an earlier `max_steps`, and not one that is given with them.
    for name, value in sorted(singles, key=lambda single: not single[0].replace("-", "_").endswith(EPOCHS)):
        change(settings, sections, name, value)


def defaults(recipe: Recipe, size: str) -> Settings:
    """Each size in a recipe's file is a set of changes to `small`."""
    sizes = read_yaml(Path(__file__).with_name(f"{recipe.name}.yaml"))
    if size not in sizes:
        raise InputError(f"The {recipe.name} recipe has no size {size!r}.")
    settings: Settings = {section: {} for section in recipe.sections}
    settings |= defaults(recipe.extends, size) if recipe.extends else {}
    for name in ("small", size):
        apply(settings, recipe.sections, sizes[name])
    return settings

"""Checkpoints: each is saved with its code and its card, and is loaded whole or not at all."""

import inspect
import shutil
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from safetensors import SafetensorError
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers.dynamic_module_utils import get_relative_import_files

from .cards import Card, write_card
from .errors import InputError
from .hub import PushesPrivately, is_hub_id, repo_of_folder
from .integrity import check_weights
from .staging import staged


def copy_code(entry: Path, folder: Path) -> None:
    """A model's file, and those that it imports."""
    for path in map(Path, (entry, *get_relative_import_files(entry))):
        shutil.copyfile(path, folder / path.name)


def forget_local_paths(config: PreTrainedConfig) -> None:
    """transformers saves where each config within this one was loaded from. Only a Hub id may stay."""
    for inner in vars(config).values():
        if isinstance(inner, PreTrainedConfig):
            if not is_hub_id(inner.name_or_path):
                inner.name_or_path = ""
            forget_local_paths(inner)


def save_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """A model of this package or a causal generator, with its tokenizer and its card: all of it, or nothing."""
    with staged(folder) as staging:
        model.save_pretrained(staging)
        tokenizer.save_pretrained(staging)
        write_card(model.config, staging)


class SavedConfig(PushesPrivately, PreTrainedConfig):
    """Base of all the configs."""

    card: ClassVar[Card]

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        """A pipeline saved in format 1 lists itself, and transformers would then insist on the folder's own code."""
        return super().from_dict({key: own for key, own in config_dict.items() if key != "custom_pipelines"}, **kwargs)

    def save_pretrained(self, save_directory: str | PathLike[str], push_to_hub: bool = False, **kwargs: Any) -> None:
        forget_local_paths(self)
        super().save_pretrained(save_directory)
        if push_to_hub:
            repo = repo_of_folder(Path(save_directory), kwargs)
            with TemporaryDirectory() as staging:
                super().save_pretrained(staging, push_to_hub=True, **kwargs | {"repo_id": repo.id})


class SavedModel(PushesPrivately, PreTrainedModel):
    """Base of all the models.

    Attributes:
        description: What messages call a model of this class.
        auto_classes: Those that load it.
        pipeline_class: The pipeline that runs it, if any.
    """

    description: ClassVar[str] = "a model of hf-ssn"
    auto_classes: ClassVar[tuple[str, ...]] = ("AutoModel",)
    pipeline_class: ClassVar[Any] = None

    def __init__(self, config: PreTrainedConfig) -> None:
        forget_local_paths(config)  # Now, while a relative path still leads to its folder and cannot pass for an id.
        super().__init__(config)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoModel") -> None:
        """Nothing: transformers would then save the code its own way, with another `auto_map`."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        path, wants_info = pretrained_model_name_or_path, kwargs.pop("output_loading_info", False)
        kwargs.setdefault("use_kernels", False)  # transformers would download code for a GPU.
        try:
            model, info = super().from_pretrained(path, *args, output_loading_info=True, **kwargs)
        except SafetensorError as error:
            raise InputError(f"{path}: the file of weights is damaged or cut short ({error}).") from None
        if (missing := sorted(info["missing_keys"])) and not kwargs.get("ignore_mismatched_sizes"):
            raise InputError(
                f"{path}: the checkpoint lacks {len(missing)} of the weights of {cls.__name__}, such as {missing[0]}. "
                "To start those at random, pass ignore_mismatched_sizes=True."
            )
        check_weights(model, path, kwargs.get("revision"))
        return (model, info) if wants_info else model

    @classmethod
    def _own_class(cls) -> Any:
        """The code of a user's subclass does not travel, so it is saved as the class that it derives from."""
        return next(kind for kind in cls.__mro__ if kind.__module__.startswith(f"{__package__}."))

    @classmethod
    def _code_file(cls) -> Path:
        return Path(inspect.getfile(cls._own_class()))

    def save_pretrained(
        self,
        save_directory: str | PathLike[str],
        is_main_process: bool = True,
        state_dict: dict[str, Any] | None = None,
        push_to_hub: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        """Files take their places only once all are written, so that a failed save leaves what was there."""
        own, module = self._own_class(), self._code_file().stem
        names = {"AutoConfig": own.config_class.__name__} | dict.fromkeys(own.auto_classes, own.__name__)
        self.config.auto_map = {auto: f"{module}.{name}" for auto, name in names.items()}
        forget_local_paths(self.config)

        def save(folder: str | PathLike[str], push: bool, **changes: Any) -> None:
            weights = None if state_dict is None else dict(state_dict)  # transformers empties it.
            PreTrainedModel.save_pretrained(self, folder, is_main_process, weights, push, *args, **kwargs | changes)

        if not self.should_save_on_this_rank(is_main_process):
            save(save_directory, False)
            return
        with staged(Path(save_directory)) as staging:
            save(staging, False)
            copy_code(self._code_file(), staging)
            write_card(self.config, staging)
        if push_to_hub:
            repo = repo_of_folder(Path(save_directory), kwargs)
            with TemporaryDirectory() as apart:  # From the user's folder, any file that changed meanwhile would go too.
                save(apart, True, repo_id=repo.id)

    def _upload_modified_files(self, working_dir: str | PathLike[str], repo_id: str, *args: Any, **kwargs: Any) -> Any:
        """Every kind of push ends here, after transformers has put the Hub's card, or a blank one, in the folder."""
        copy_code(self._code_file(), Path(working_dir))
        write_card(self.config, Path(working_dir), repo_id)
        return super()._upload_modified_files(working_dir, repo_id, *args, **kwargs)

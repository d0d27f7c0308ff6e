"""Checkpoints: each is saved with its code and its card, and is loaded whole or not at all."""

import shutil
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from safetensors import SafetensorError
from transformers import PreTrainedModel
from transformers.dynamic_module_utils import get_relative_import_files

from .cards import write_card
from .errors import InputError

ENTRY = Path(__file__).with_name("remote.py")


def copy_code(folder: Path) -> None:
    for path in map(Path, (ENTRY, *get_relative_import_files(ENTRY))):
        shutil.copyfile(path, folder / path.name)


class SavedModel(PreTrainedModel):
    """Base of all the models."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoModel") -> None:
        """Nothing: transformers would then save the code its own way, with another `auto_map`."""

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        path, wants_info = pretrained_model_name_or_path, kwargs.pop("output_loading_info", False)
        try:
            model, info = super().from_pretrained(path, *args, output_loading_info=True, **kwargs)
        except SafetensorError as error:
            raise InputError(f"{path}: the file of weights is damaged or cut short ({error}).") from None
        if (missing := sorted(info["missing_keys"])) and not kwargs.get("ignore_mismatched_sizes"):
            raise InputError(
                f"{path}: the checkpoint lacks {len(missing)} of the weights of {cls.__name__}, such as {missing[0]}. "
                "To start those at random, pass ignore_mismatched_sizes=True."
            )
        return (model, info) if wants_info else model

    def save_pretrained(self, save_directory: str | PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Files take their places only once all are written, so that a failed save leaves what was there."""
        own: Any = next(kind for kind in type(self).__mro__ if kind.__module__.startswith(f"{__package__}."))
        autos = ["AutoModel", *["AutoModelForSeq2SeqLM"] * hasattr(own, "read_context")]
        names = {"AutoConfig": own.config_class.__name__} | dict.fromkeys(autos, own.__name__)
        self.config.auto_map = {auto: f"{ENTRY.stem}.{name}" for auto, name in names.items()}
        if kwargs.get("push_to_hub") or not kwargs.get("is_main_process", True):
            super().save_pretrained(save_directory, *args, **kwargs)
            return
        (folder := Path(save_directory)).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix="_saving") as staging:  # Trainer uploads no name that starts so.
            super().save_pretrained(staging, *args, **kwargs)
            copy_code(Path(staging))
            for path in sorted(Path(staging).iterdir(), key=lambda path: path.name == "config.json"):
                path.replace(folder / path.name)
        write_card(self.config, folder)

    def _upload_modified_files(self, working_dir: str | PathLike[str], repo_id: str, *args: Any, **kwargs: Any) -> Any:
        """Every kind of push ends here, after transformers has put the Hub's card, or a blank one, in the folder."""
        copy_code(Path(working_dir))
        write_card(self.config, Path(working_dir), repo_id)
        return super()._upload_modified_files(working_dir, repo_id, *args, **kwargs)

"""What the pipelines share. Each stands beside the models that it runs."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sized
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from torch.utils.data import Dataset
from transformers import Pipeline, PreTrainedModel

from .devices import best_device
from .errors import InputError
from .hub import PushesPrivately, keep_private, repo_of_folder, without_hub_kernels
from .prompts import Prompt

EXPORTED = ("id", "turn", "split")


def is_message(item: Any) -> bool:
    return isinstance(item, Mapping) and "role" in item


class Records(Dataset):
    def __init__(self, rows: Any, read: Callable[[Any], Any]) -> None:
        self.rows, self.read = rows, read

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Any:
        return self.read(self.rows[index])


class DialoguePipeline(PushesPrivately, Pipeline):
    """Takes a dictionary or a chat, a list of those, or a stream or a dataset of them, which gives a stream.

    Text is encoded in `_forward`, where a batch can share the work.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    task_name: ClassVar[str]
    required_keys: ClassVar[tuple[str, ...]]
    optional_keys: ClassVar[tuple[str, ...]]
    auto_classes: ClassVar[tuple[str, ...]] = ("AutoModel",)
    """AutoModel comes last, so that a folder with the wrong kind of model reaches the pipeline's own message."""

    def __init__(
        self, model: PreTrainedModel, *args: Any, batch_size: int = 32, local_files_only: bool = False, **kwargs: Any
    ) -> None:
        if not self.runs(model):
            raise InputError(
                f"The {self.task_name} pipeline cannot run {model.name_or_path or 'this model'}, which "
                f"holds a model of class {type(model).__name__}."
            )
        self.local_files_only = local_files_only
        without_hub_kernels(model)
        if kwargs.get("device") is None and best_device() == "cpu" and not getattr(model, "hf_device_map", None):
            kwargs["device"] = model.device  # transformers would take Apple's GPU.
        super().__init__(model.eval(), *args, batch_size=batch_size, **kwargs)
        keep_private(self.model)
        keep_private(self.tokenizer)
        if self.tokenizer is not None and self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token  # Nothing uses it, but the base class batches only so.

    @classmethod
    def runs(cls, model: PreTrainedModel) -> bool:
        own = getattr(model, "pipeline_class", None)  # By name, since each checkpoint's code has classes of its own.
        return own is not None and own.task_name == cls.task_name

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, list | tuple):
            if inputs and is_message(inputs[0]):
                return super().__call__(self._record(inputs), **kwargs)
            return super().__call__(list(map(self._record, inputs)), **kwargs) if inputs else []
        if isinstance(inputs, Mapping | str) or not (isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")):
            return super().__call__(self._record(inputs), **kwargs)
        read = self._row if hasattr(inputs, "column_names") else self._record
        is_indexed = isinstance(inputs, Sized) and hasattr(inputs, "__getitem__")
        return super().__call__(Records(inputs, read) if is_indexed else (read(item) for item in inputs), **kwargs)

    def save_pretrained(self, save_directory: str | PathLike[str], **kwargs: Any) -> None:
        if kwargs.get("push_to_hub"):  # A causal generator's own class would make a public repository.
            kwargs["repo_id"] = repo_of_folder(Path(save_directory), kwargs).id
        super().save_pretrained(save_directory, **kwargs)

    def _row(self, row: Mapping[str, Any]) -> Any:
        """A dataset has columns for other purposes too."""
        return self._record(
            {key: row[key] for key in ("messages", *self.required_keys, *self.optional_keys) if key in row}
        )

    def _record(self, item: Any) -> Any:
        """Without what `hf-ssn data --export examples` adds to a row, or the empty cells of a table."""
        if isinstance(item, list | tuple) and item and is_message(item[0]):
            item = {"messages": item}
        if not isinstance(item, Mapping):
            return item
        record = {key: own for key, own in item.items() if key not in EXPORTED and own is not None}
        is_chat = "messages" in record and "context" not in record
        return self._of_chat(**record) if is_chat else record

    def _of_chat(self, /, messages: Any, **others: Any) -> dict[str, Any]:
        return {"messages": messages, **others}

    def _check_keys(self, record: Any) -> None:
        keys = set(record) if isinstance(record, Mapping) else set()
        if not set(self.required_keys) <= keys <= {*self.required_keys, *self.optional_keys}:
            raise InputError(
                f"Expected a dictionary with {' and '.join(self.required_keys)}, and optionally "
                f"{', '.join(self.optional_keys)}, but got "
                + (f"the keys {', '.join(map(str, record))}." if keys else f"{reprlib.repr(record)}.")
            )

    def _prompt(self, record: Any, act: str | None) -> Prompt:
        """`act` is the call's option, which stands for any record that names none."""
        self._check_keys(record)
        return Prompt.parse(record if record.get("act") is not None else {**record, "act": act})

    def _forward(self, model_inputs: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        items = model_inputs["item"]  # The base class collates a batch to a list, and leaves a single input bare.
        if isinstance(items, list):
            return {"result": self._run_batch(items, **kwargs)}
        return {"result": self._run_batch([items], **kwargs)[0]}

    def _run_batch(self, items: list[Any], **kwargs: Any) -> list[Any]:
        raise NotImplementedError

    def postprocess(self, model_outputs: dict[str, Any]) -> Any:
        return model_outputs["result"]

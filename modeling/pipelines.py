"""What the pipelines share. Each stands beside the models that it runs."""

import reprlib
from collections.abc import Mapping
from typing import Any, ClassVar

from transformers import Pipeline, PreTrainedModel

from .errors import InputError
from .hub import PushesPrivately
from .prompts import Prompt


class DialoguePipeline(PushesPrivately, Pipeline):
    """Takes a dictionary or a list of them. Text is encoded in `_forward`, where a batch can share the work."""

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    task_name: ClassVar[str]
    required_keys: ClassVar[tuple[str, ...]]
    optional_keys: ClassVar[tuple[str, ...]]
    auto_classes: ClassVar[tuple[str, ...]] = ("AutoModel",)
    """AutoModel comes last, so that a folder with the wrong kind of model reaches the pipeline's own message."""

    def __init__(self, model: PreTrainedModel, *args: Any, batch_size: int = 32, **kwargs: Any) -> None:
        if not self.runs(model):
            raise InputError(
                f"The {self.task_name} pipeline cannot run {model.name_or_path or 'this model'}, which "
                f"holds a model of class {type(model).__name__}."
            )
        super().__init__(model.eval(), *args, batch_size=batch_size, **kwargs)
        if self.tokenizer is not None and self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token  # Nothing uses it, but the base class batches only so.

    @classmethod
    def runs(cls, model: PreTrainedModel) -> bool:
        own = getattr(model, "pipeline_class", None)  # By name, since each checkpoint's code has classes of its own.
        return own is not None and own.task_name == cls.task_name

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        return [] if isinstance(inputs, list) and not inputs else super().__call__(inputs, **kwargs)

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

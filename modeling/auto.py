"""Registration with the Auto classes and `pipeline`.

A model's file registers it on import, so a checkpoint's own code does the same where hf-ssn is not installed. Listing
the pipeline in the config's `custom_pipelines` instead would need `trust_remote_code` even with the package.
"""

from typing import Any

import transformers
from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerFast
from transformers.pipelines import PIPELINE_REGISTRY

from .errors import InputError
from .saving import SavedModel


class Task(dict[str, Any]):
    """An entry of the registry. transformers looks its default model up without asking whether it has one."""

    def __missing__(self, key: str) -> Any:
        if key == "default":
            raise InputError(f"The {self['impl'].task_name} pipeline has no default model. Name one that you trained.")
        raise KeyError(key)


def register(model: type[SavedModel], tokenizer: type[PreTrainedTokenizerFast] = PreTrainedTokenizerFast) -> None:
    config, pipeline = model.config_class, model.pipeline_class
    AutoConfig.register(config.model_type, config)
    for name in model.auto_classes:
        getattr(transformers, name).register(config, model)
    if model.main_input_name == "input_ids":
        AutoTokenizer.register(config, tokenizer)
    if pipeline and pipeline.task_name not in PIPELINE_REGISTRY.get_supported_tasks():
        loaders = tuple(getattr(transformers, name) for name in pipeline.auto_classes)
        PIPELINE_REGISTRY.register_pipeline(pipeline.task_name, pipeline, loaders, type="text")
        tasks = PIPELINE_REGISTRY.supported_tasks
        tasks[pipeline.task_name] = Task(tasks[pipeline.task_name])
        del pipeline._registered_impl  # With it, `save_pretrained` would list the pipeline in the config.

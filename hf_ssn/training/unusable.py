"""The `TrainingArguments` that would have no effect on the trainers, or would break them."""

from collections.abc import Mapping
from typing import Any

from transformers import TrainingArguments

from hf_ssn.modeling.errors import InputError
from hf_ssn.training import recomputing

OWN_LOSS = "the trainer computes its own loss"
WHOLE_MODEL = "each process must hold the whole model"
UNUSABLE = {
    **dict.fromkeys(["label_smoothing_factor", "label_names", "average_tokens_across_devices"], OWN_LOSS),
    **dict.fromkeys(["train_sampling_strategy", "length_column_name"], "the trainer shuffles and groups its own rows"),
    **dict.fromkeys(["fsdp", "fsdp_config", "parallelism_config"], WHOLE_MODEL),
    **dict.fromkeys(["use_liger_kernel", "liger_kernel_config"], "Liger has no kernels for these models"),
    **dict.fromkeys(recomputing.NAMES, recomputing.NO_BACKBONE),
    **{f"{name}_kwargs": "every layer is computed again, or none" for name in recomputing.NAMES},
    "use_cache": "training uses no cache",
    "neftune_noise_alpha": "only the tagger's embeddings take NEFTune's noise",
    "include_num_input_tokens_seen": "a batch holds each distinct text once",
    "include_for_metrics": "compute_metrics gets the predictions and the labels alone",
}
"""Each name, and why."""
ADAM_SETTINGS = {"adam_beta1": "betas", "adam_beta2": "betas", "adam_epsilon": "eps"}


def unusable_but(*names: str) -> dict[str, str]:
    """For a trainer that can use these, and whose model may have a pretrained backbone."""
    return {name: why for name, why in UNUSABLE.items() if name not in (*names, *recomputing.NAMES)}


def is_default(name: str, value: Any) -> bool:
    """Whether the value leaves an argument as it is when not given. None, False and empty all mean off."""
    default = getattr(TrainingArguments, name, None)
    return value == default or (not value and default in (None, "no"))


def check_arguments(args: TrainingArguments, unusable: Mapping[str, str]) -> None:
    for name, reason in unusable.items():
        if not is_default(name, getattr(args, name, None)):
            raise InputError(f"{name} cannot be used: {reason}. Leave it out.")


def check_optimizer_settings(args: TrainingArguments, kind: Any, options: dict[str, Any]) -> None:
    """Refuse each setting that did not reach the optimiser's `options`."""
    given = [part.partition("=")[0].strip() for part in (args.optim_args or "").split(",") if part]
    unused = [f"optim_args {name}" for name in given if name not in options]
    unused += [
        name
        for name, option in ADAM_SETTINGS.items()
        if getattr(args, name) != getattr(TrainingArguments, name) and option not in options
    ]
    if unused:
        raise InputError(f"The optimiser {getattr(kind, '__name__', args.optim)} has no use for {unused[0]}.")

"""Putting a checkpoint's weights back into a model that is being trained."""

from collections.abc import Collection
from copy import deepcopy
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import convert_and_load_state_dict_in_model
from transformers.modeling_utils import LoadStateDictConfig

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.integrity import check_ending


def _as_in_memory(model: PreTrainedModel, saved: dict[str, Tensor]) -> dict[str, Tensor]:
    """Undo how `save_pretrained` renames and splits some backbones' weights, as `from_pretrained` would.

    `from_pretrained` itself would build a model without the adapters that this one may have.
    """
    empty = deepcopy(model, {id(weight): nn.Parameter(weight.to("meta"), False) for weight in model.parameters()})
    config = LoadStateDictConfig(weight_mapping=get_model_conversion_mapping(empty))
    info, _ = convert_and_load_state_dict_in_model(empty, saved, config)
    absent = info.missing_and_mismatched()
    weights = {name: weight for name, weight in empty.state_dict().items() if name not in absent}
    misfits = {name: empty.state_dict()[name].new_empty(shape) for name, shape, _ in info.mismatched_keys}
    return weights | misfits | dict.fromkeys(info.unexpected_keys, Tensor())


def restore_weights(model: nn.Module, checkpoint: Path, left_out: Collection[nn.Parameter] = ()) -> None:
    """Load every weight in place, or else none. Those that are `left_out` of checkpoints stay as they are."""
    if not (files := sorted(checkpoint.glob("model*.safetensors"))):
        raise InputError(f"{checkpoint}: there is no checkpoint here, as model.safetensors is missing.")
    try:
        saved = {name: weight for path in files for name, weight in load_file(path).items()}
    except SafetensorError as error:
        raise InputError(f"{checkpoint}: the file of weights is damaged or cut short ({error}).") from None
    for path in files:
        check_ending(path, dict(model.named_buffers()))
    if isinstance(model, PreTrainedModel):
        saved = _as_in_memory(model, saved)
    for prefix, module in model.named_modules():
        if hasattr(module, "fill_in"):  # It has state that an earlier format lacks.
            module.fill_in(saved, prefix)
    own = model.state_dict(keep_vars=True)
    found = {id(own[name]) for name in own.keys() & saved.keys()}  # Tied weights are saved under one of their names.
    found |= set(map(id, left_out))
    faults = {
        "lacks {} of the model's weights": [name for name, weight in own.items() if id(weight) not in found],
        "has {} weights that the model has not": [name for name in saved if name not in own],
        "has another shape for {} weights": [n for n in own.keys() & saved.keys() if saved[n].shape != own[n].shape],
    }
    for fault, names in faults.items():
        if names:
            raise InputError(f"{checkpoint}: the checkpoint {fault.format(len(names))}, such as {min(names)}.")
    model.load_state_dict(saved, strict=False)

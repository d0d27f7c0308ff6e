"""Training a `CausalSSN`'s heads, and an adapter on its backbone, on labelled turns."""

from functools import partial
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase, Trainer, TrainingArguments
from transformers.pytorch_utils import Conv1D

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import without_hub_kernels
from hf_ssn.modeling.modeling_causal_ssn import CausalSSN, TurnOutput
from hf_ssn.modeling.prefix_tree import Tree
from hf_ssn.training.base import check_loss
from hf_ssn.training.lesson_batches import NO_LABEL, collate_cases
from hf_ssn.training.processes import join_processes
from hf_ssn.training.saving.trainer import SavingTrainer
from hf_ssn.training.unusable import UNUSABLE

LOSS_WEIGHTS = {"sound": 1.0, "contrast": 0.7, "pushback": 0.7, "fault": 0.25, "because": 0.15}
CONTRAST_GAP = 0.5
"""Two replies to one context are set against each other if their chances of being sound differ by more."""
TOKENS_PER_LOSS = 50
"""A batch's losses are summed and given for this many tokens, so that a label counts the same in any batch."""
LORA_RANK, LORA_ALPHA = 16, 64
FROZEN_SHARE = 0.25
"""The lowest layers need no backward pass, and a chat's faults do not show in them."""


def case_losses(output: TurnOutput, labels: dict[str, Tensor]) -> dict[str, Tensor]:
    """Compute each kind of loss for each case: all [cases], and zero where there is no such label."""
    turns, losses = labels["turns"], {}
    for name in ("sound", "pushback"):
        logits, targets = output[f"{name}_logits"][turns], labels[name]
        each = F.binary_cross_entropy_with_logits(logits, targets.clamp(min=0), reduction="none")
        losses[name] = each * (targets != NO_LABEL)
    losses["sound"] = losses["sound"] * labels["sound_weight"]
    logits, targets = output["sound_logits"][turns], labels["sound"]
    is_worse = (labels["contexts"][:, None] == labels["contexts"]) & (targets - targets[:, None] > CONTRAST_GAP)
    is_worse &= (targets != NO_LABEL)[:, None]
    losses["contrast"] = (F.softplus(logits[:, None] - logits) * is_worse).sum(dim=1) / is_worse.sum(dim=1).clamp(min=1)
    losses["fault"] = F.cross_entropy(output["fault_logits"][turns], labels["fault"], reduction="none")
    pointers = output["because_logits"][turns].masked_fill(~labels["in_window"], -torch.inf)
    losses["because"] = F.cross_entropy(pointers, labels["because"], reduction="none")
    return losses


@torch.no_grad()
def check_backbone(backbone: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    """Refuse a model that reads a branch of a prefix tree otherwise than it reads the same tokens alone."""
    tree, branch = Tree(), [1, 3, 4]
    for ids in ([1, 2, 2, 2], branch):
        tree.add(ids)
    try:
        alone = backbone(input_ids=torch.tensor([branch])).last_hidden_state[0]
        inputs = torch.tensor(tree.ids), torch.tensor(tree.depths), tree.ancestors()
        in_tree = CausalSSN.from_backbone(backbone).eval().hidden_states(*inputs)[tree.paths[-1]]
        is_alike = torch.allclose(alone, in_tree, rtol=1e-2, atol=1e-3)
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        is_alike = False
    if not is_alike or tokenizer.eos_token_id is None:
        raise InputError(
            f"--backbone takes a causal transformer with an end token, and this {backbone.config.model_type} model is "
            "none. For an encoder, pass --encoder."
        )


def with_adapter(model: CausalSSN) -> PeftModel:
    """Add a new LoRA adapter to the backbone's upper layers. It is saved with the heads."""
    layers = max((own for own in model.model.modules() if isinstance(own, nn.ModuleList)), key=len)
    upper = {module for layer in layers[int(FROZEN_SHARE * len(layers)) :] for module in layer.modules()}
    maps = {name: own for name, own in model.named_modules() if own in upper and isinstance(own, nn.Linear | Conv1D)}
    config = LoraConfig(r=LORA_RANK, lora_alpha=LORA_ALPHA, target_modules=list(maps), modules_to_save=["heads"])
    config.fan_in_fan_out = any(isinstance(own, Conv1D) for own in maps.values())
    return get_peft_model(model, config)


def round_frozen_weights(model: nn.Module) -> None:
    """Keep what does not learn in bfloat16. Autocast would convert it anew for each batch."""
    for parameter in model.parameters():
        if not parameter.requires_grad:
            parameter.data = parameter.data.bfloat16()
    for module in model.modules():
        if hasattr(module, "cast_input_dtype_enabled"):
            module.cast_input_dtype_enabled = False  # type: ignore[assignment]


class LessonTrainer(SavingTrainer):
    """Its model is a `CausalSSN` with an adapter, and its datasets are rows from `lesson_batches.packed`."""

    unusable = UNUSABLE
    _load_from_checkpoint, _load_best_model = (
        Trainer._load_from_checkpoint,
        Trainer._load_best_model,
    )  # These read adapters.

    def __init__(self, model: PeftModel, args: TrainingArguments, **kwargs: Any) -> None:
        args, self.provenance = join_processes(args), {}
        without_hub_kernels(model)
        # Or peft would ask the Hub, at each checkpoint, whether the vocabulary has changed.
        model.save_pretrained = partial(model.save_pretrained, save_embedding_layers=False)  # type: ignore[method-assign]
        args.remove_unused_columns, args.label_names, args.prediction_loss_only = False, ["labels"], True
        if args.bf16:
            round_frozen_weights(model)
        super().__init__(model, args, collate_cases, **kwargs)
        self.model_accepts_loss_kwargs = False

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, **_: Any) -> Any:
        output, labels = model(**inputs["inputs"]), inputs["labels"]
        losses = sum(LOSS_WEIGHTS[name] * own for name, own in case_losses(output, labels).items())
        loss = (losses * labels["weight"]).sum() * TOKENS_PER_LOSS / len(inputs["inputs"]["input_ids"])
        check_loss(loss, self.state)
        return (loss, output) if return_outputs else loss

"""Pre-training the token-level discriminator without a generator, whose samples are dear if it is a pretrained one."""

from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.acts import learned_turns
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.modeling.encoding import IGNORED_LABEL
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.collators import Batch, ExampleCollator
from hf_ssn.training.gan.policies.base import TokenizedExamples
from hf_ssn.training.gan.rewards.local import with_swaps

SWAP_SHARE = 0.15


class DiscriminatorTrainer(DialogueTrainer):
    """On people's replies alone. A copy of each, with some tokens swapped, stands for a generated one.

    The act head learns from whole replies and from their openings, so that it can judge a reply before it ends. It
    learns as if all acts were as common, by logit adjustment (Menon et al. 2021).
    """

    def __init__(
        self,
        model: TokenDiscriminator,
        args: TrainingArguments,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset,
        eval_dataset: Dataset | None = None,
    ) -> None:
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, processing_class=processing_class, **splits)
        examples = self.train_dataset.examples
        counts = torch.from_numpy(examples.acts[examples.places] + 1).bincount(minlength=1 + len(self.config.acts))
        self.log_counts = (counts[1:] + 1).log().to(self.args.device)

    def adopt(self, model: TokenDiscriminator) -> TokenDiscriminator:
        self.config, self.data_collator = model.config, ExampleCollator(self.processing_class, model.config)
        return model

    def derive(self, dialogues: Dataset) -> TokenizedExamples:
        examples = ActExamples(dialogues, self.config.context_window, learned_turns(dialogues))
        return TokenizedExamples(examples, dialogues, self.processing_class, self.config.max_context_tokens)

    def count(self, inputs: Batch) -> int:
        return len(inputs["prompts"])

    def _losses(self, model: nn.Module, inputs: Batch) -> Tensor:
        mask = inputs["labels"] != IGNORED_LABEL
        ids = inputs["labels"].where(mask, self.config.pad_token_id)
        swapped = with_swaps(ids, mask, SWAP_SHARE)
        names = {
            "context_ids": "input_ids",
            "context_mask": "attention_mask",
            "meta_ids": "meta_ids",
            "act_ids": "act_ids",
        }
        conditions: dict[str, Any] = {name: torch.cat([inputs[own]] * 3) for name, own in names.items()}
        lengths = mask.sum(dim=1, keepdim=True)
        cuts = torch.rand(lengths.shape, device=ids.device) ** 2 * lengths  # Mostly early, where an act is decided.
        opening = torch.arange(ids.shape[1], device=ids.device) <= cuts
        output = model(torch.cat([ids, swapped, ids]), torch.cat([mask, mask, opening]), **conditions)
        (people, others, _), kept = output.logits.float().chunk(3), swapped == ids
        whole = (F.softplus(-people) + F.softplus(others)) / 2 * (~kept & mask).any(dim=1)
        token_logits = output.token_logits.float().chunk(3)[1]
        tokens = F.binary_cross_entropy_with_logits(token_logits, kept.float(), reduction="none")
        act_logits = output.act_logits.float() + self.log_counts
        acts = F.cross_entropy(act_logits, conditions["act_ids"], ignore_index=-1, reduction="none").chunk(3)
        return whole + acts[0] + acts[2] + (tokens * mask).sum(dim=1) / mask.sum(dim=1)

    def mean_loss(self, model: nn.Module, inputs: Batch) -> Tensor:
        return self._losses(model, inputs).mean()

    def row_losses(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        return (losses := self._losses(self.model, inputs)), torch.ones_like(losses)

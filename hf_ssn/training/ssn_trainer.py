"""Training the SSN on the order of turns."""

from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import order_triples
from hf_ssn.data_scripts.schema import column
from hf_ssn.modeling.encoding import encode_pairs
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.triples import order_turns
from hf_ssn.training.base import DialogueTrainer


class SSNTrainer(DialogueTrainer):
    """Trains an `SSNModel` by Eq. 2. A batch holds whole dialogues, so each pair is encoded once for many triples.

    Args:
        samples: The m of Eq. 2: how many targets and references are drawn for each turn, anew at every step.
    """

    def __init__(
        self,
        model: SSNModel,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        samples: int = 2,
        **kwargs: Any,
    ) -> None:
        self.config, self.samples = model.config, samples
        super().__init__(
            model=model,
            args=args,
            processing_class=processing_class,
            data_collator=collate_dialogues,
            train_dataset=train_dataset,
            eval_dataset=eval_dataset,
            **kwargs,
        )

    def derive(self, dialogues: Dataset) -> "NumberedDialogues":
        sizes = map(len, column(dialogues, "utterances"))
        rows = [row for row, size in enumerate(sizes) if order_turns(size, self.config.sampling)]
        if not rows:
            needed = order_turns(0, self.config.sampling).start + 1
            raise InputError(f"Learning order takes dialogues of {needed} or more utterances, and there are none.")
        return NumberedDialogues(dialogues.select_columns("utterances"), rows)

    def count(self, inputs: dict[str, Any]) -> int:
        return sum(len(order_turns(len(dialogue), self.config.sampling)) for dialogue in inputs["dialogues"])

    def mean_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        # A dialogue's triples follow from the step and its row, whichever batch or process it is in.
        seeds = [hash((self.args.seed, self.state.global_step, row)) for row in inputs["rows"]]
        return model(**self._encode(inputs["dialogues"], seeds)[1]).loss

    def row_losses(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        owners, encoded = self._encode(inputs["dialogues"], inputs["rows"])
        logits = self.model(**encoded).logits.float()
        losses = F.binary_cross_entropy_with_logits(logits, encoded["labels"].float(), reduction="none")
        owners = owners.to(losses.device)
        return losses.new_zeros(len(inputs["rows"])).index_add(0, owners, losses), owners.bincount()

    def _encode(self, dialogues: list[list[str]], seeds: Sequence[int]) -> tuple[Tensor, dict[str, Tensor]]:
        config = self.config
        owners, triples, labels = order_triples(dialogues, config.sampling, config.context_window, self.samples, seeds)
        inputs = encode_pairs(self.processing_class, config, dialogues, owners, triples)
        return owners, self._prepare_inputs({**inputs, "labels": labels})


class NumberedDialogues(torch.utils.data.Dataset[tuple[int, list[str]]]):
    """Some rows of a split, each with its number."""

    def __init__(self, dialogues: Dataset, rows: list[int]) -> None:
        self.dialogues, self.rows = dialogues, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[int, list[str]]:
        return self.rows[index], self.dialogues[self.rows[index]]["utterances"]


def collate_dialogues(items: list[tuple[int, list[str]]]) -> dict[str, Any]:
    return {"rows": [row for row, _ in items], "dialogues": [utterances for _, utterances in items]}

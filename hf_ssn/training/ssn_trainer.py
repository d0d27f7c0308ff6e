"""Training the SSN on the order of turns."""

from collections.abc import Sequence
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import order_triples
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

    loss_is_scaled_for_ga = False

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

    def derive(self, dialogues: Dataset) -> Dataset:
        turns = [order_turns(len(utterances), self.config.sampling) for utterances in dialogues["utterances"][:]]
        if not any(turns):
            needed = order_turns(0, self.config.sampling).start + 1
            raise InputError(f"Learning order takes dialogues of {needed} or more utterances, and there are none.")
        return dialogues.select_columns("utterances").select([row for row, found in enumerate(turns) if found])

    def lengths(self, rows: Dataset) -> Sequence[int]:
        # The pair encoder buckets the pairs within a batch. Batches of only short dialogues would get more weight
        # for each turn than batches of long ones.
        return [0] * len(rows)

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Tensor:
        return self._order_loss(model, inputs["dialogues"], None)

    @torch.no_grad()
    def prediction_step(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        return self._order_loss(model, inputs["dialogues"], torch.Generator().manual_seed(0)), None, None

    def _order_loss(self, model: nn.Module, dialogues: list[list[str]], generator: torch.Generator | None) -> Tensor:
        # Triples are drawn here, not in the collator, whose read-ahead would escape the checkpointed random state.
        config = self.config
        owners, triples, labels = order_triples(
            dialogues, config.sampling, config.context_window, self.samples, generator
        )
        inputs = encode_pairs(self.processing_class, config, dialogues, owners, triples)
        return model(**self._prepare_inputs({**inputs, "labels": labels})).loss


def collate_dialogues(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {"dialogues": [row["utterances"] for row in rows]}

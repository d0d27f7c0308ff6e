"""Training the SSN on the order of turns."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import order_triples
from hf_ssn.data_scripts.schema import all_utterances, column
from hf_ssn.modeling.configuration import SSNConfig
from hf_ssn.modeling.encoding import Tokens, encode_pairs
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.triples import order_turns
from hf_ssn.training.base import DialogueTrainer
from hf_ssn.training.token_store import TokenStore


@dataclass
class DialogueRow:
    number: int
    utterances: list[str]
    known: Tokens


class OrderedDialogues(torch.utils.data.Dataset[DialogueRow]):
    """The dialogues that are long enough to have an order."""

    def __init__(self, dialogues: Dataset, tokenizer: PreTrainedTokenizerBase, config: SSNConfig) -> None:
        self.dialogues, sizes = dialogues.select_columns("utterances"), list(map(len, column(dialogues, "utterances")))
        self.numbers = [number for number, size in enumerate(sizes) if order_turns(size, config.sampling)]
        self.firsts = [0, *accumulate(sizes)]
        self.tokens = TokenStore(tokenizer, all_utterances(dialogues), config.max_utterance_tokens)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> DialogueRow:
        number = self.numbers[index]
        utterances = self.dialogues[number]["utterances"]
        return DialogueRow(number, utterances, self.tokens.known(self.firsts[number], utterances))


def collate_dialogues(rows: list[DialogueRow]) -> dict[str, Any]:
    return {"rows": rows}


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

    def derive(self, dialogues: Dataset) -> OrderedDialogues:
        rows = OrderedDialogues(dialogues, self.processing_class, self.config)
        if not len(rows):
            needed = order_turns(0, self.config.sampling).start + 1
            raise InputError(f"Learning order takes dialogues of {needed} or more utterances, and there are none.")
        return rows

    def count(self, inputs: dict[str, Any]) -> int:
        return sum(len(order_turns(len(row.utterances), self.config.sampling)) for row in inputs["rows"])

    def mean_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        return model(**self._encode(inputs["rows"], self.args.seed, self.state.global_step)[1]).loss

    def row_losses(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        owners, encoded = self._encode(inputs["rows"])
        logits = self.model(**encoded).logits.float()
        losses = F.binary_cross_entropy_with_logits(logits, encoded["labels"].float(), reduction="none")
        return losses.new_zeros(len(inputs["rows"])).index_add(0, owners, losses), owners.bincount()

    def _encode(self, rows: list[DialogueRow], *seed: int) -> tuple[Tensor, dict[str, Tensor]]:
        """A dialogue's triples follow from the seed and its number, whichever batch or process it is in."""
        config, dialogues = self.config, [row.utterances for row in rows]
        seeds = [hash((*seed, row.number)) for row in rows]
        owners, triples, labels = order_triples(dialogues, config.sampling, config.context_window, self.samples, seeds)
        known = {text: ids for row in rows for text, ids in row.known.items()}
        inputs = encode_pairs(self.processing_class, config, dialogues, owners, triples, known)
        return owners.to(self.args.device), self._prepare_inputs({**inputs, "labels": labels})

"""Training the SSN on the order of turns."""

from typing import Any

from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import Window, Windows, order_triples
from hf_ssn.data_scripts.schema import all_utterances
from hf_ssn.modeling.configuration import SSNConfig
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.ssn_inputs import encode_ssn
from hf_ssn.modeling.triples import order_turns
from hf_ssn.training.base import DialogueTrainer, by_row
from hf_ssn.training.encoder_trainer import collate_windows
from hf_ssn.training.token_store import TokenStore

WINDOW_TURNS = 40


def window_triples(
    rows: list[Window], config: SSNConfig, samples: int, seed: tuple[int, ...]
) -> tuple[Tensor, Tensor, Tensor]:
    """A window's triples follow from the seed and its place, whichever batch or process it is in."""
    seeds = [hash((*seed, row.first)) for row in rows]
    return order_triples([row.utterances for row in rows], config.sampling, config.context_window, samples, seeds)


class TokenizedWindows(Windows):
    def __init__(self, dialogues: Dataset, tokenizer: PreTrainedTokenizerBase, config: SSNConfig) -> None:
        super().__init__(dialogues, WINDOW_TURNS, shortest=order_turns(0, config.sampling).start + 1)
        self.tokens = TokenStore(tokenizer, all_utterances(dialogues), config.max_utterance_tokens)

    def __getitem__(self, index: int) -> Window:
        window = super().__getitem__(index)
        window.known = self.tokens.known(window.first, window.utterances)
        return window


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
        if model.config.matches_replies:
            raise InputError("This SSN has a pretrained encoder. Train it with CoherenceTrainer.")
        self.config, self.samples = model.config, samples
        super().__init__(
            model=model,
            args=args,
            processing_class=processing_class,
            data_collator=collate_windows,
            train_dataset=train_dataset,
            eval_dataset=eval_dataset,
            **kwargs,
        )

    def derive(self, dialogues: Dataset) -> TokenizedWindows:
        rows = TokenizedWindows(dialogues, self.processing_class, self.config)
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

    def predictions(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """Each triple's log-odds of being misordered, and whether it is."""
        owners, encoded = self._encode(inputs["rows"])
        sizes = owners.bincount().tolist()
        return by_row(self.model(**encoded).logits.float(), sizes), by_row(encoded["labels"].long(), sizes)

    def _encode(self, rows: list[Window], *seed: int) -> tuple[Tensor, dict[str, Tensor]]:
        config, dialogues = self.config, [row.utterances for row in rows]
        owners, triples, labels = window_triples(rows, config, self.samples, seed)
        known = {text: ids for row in rows for text, ids in row.known.items()}
        inputs = encode_ssn(self.processing_class, config, dialogues, owners, triples, known=known)
        return owners.to(self.args.device), self._prepare_inputs({**inputs, "labels": labels})

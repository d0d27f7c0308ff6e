"""Training the SSN on the order of turns."""

from typing import Any

from datasets import Dataset
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.schema import all_utterances
from hf_ssn.data_scripts.windows import Window, Windows
from hf_ssn.modeling.errors import InputError, check_class
from hf_ssn.modeling.modeling_ssn import SSNConfig, SSNModel
from hf_ssn.modeling.triples import order_turns
from hf_ssn.training.collators import Batch, OrderCollator
from hf_ssn.training.token_store import TokenStore
from hf_ssn.training.window_trainer import WindowTrainer, by_row, row_sums

WINDOW_TURNS = 40


class TokenizedWindows(Windows):
    def __init__(self, dialogues: Dataset, tokenizer: PreTrainedTokenizerBase, config: SSNConfig) -> None:
        super().__init__(dialogues, WINDOW_TURNS, shortest=order_turns(0, config.sampling).start + 1)
        self.tokens = TokenStore(tokenizer, all_utterances(dialogues), config.max_utterance_tokens)

    def __getitem__(self, key: int | tuple[int, ...]) -> Window:
        window = super().__getitem__(key)
        window.known = self.tokens.known(window.first, window.utterances)
        return window


class SSNTrainer(WindowTrainer):
    """Trains an `SSNModel` by Eq. 2. A batch holds whole dialogues, so each pair is encoded once for many triples.

    Args:
        samples: The m of Eq. 2: how many targets and references are drawn for each turn, anew at every step.
    """

    def __init__(
        self,
        model: SSNModel | None = None,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        samples: int = 2,
        **kwargs: Any,
    ) -> None:
        self.samples = samples
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, processing_class=processing_class, **splits, **kwargs)

    def adopt(self, model: SSNModel) -> SSNModel:
        check_class(self, model, SSNModel)
        self.config = model.config
        self.data_collator = OrderCollator(self.processing_class, model.config, self.samples)
        return model

    def derive(self, dialogues: Dataset) -> TokenizedWindows:
        rows = TokenizedWindows(dialogues, self.processing_class, self.config)
        if not len(rows):
            needed = order_turns(0, self.config.sampling).start + 1
            raise InputError(f"Learning order takes dialogues of {needed} or more utterances, and there are none.")
        return rows

    def row_losses(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        logits, labels = self.model(**inputs["inputs"]).logits.float(), inputs["inputs"]["labels"].float()
        losses = F.binary_cross_entropy_with_logits(logits, labels, reduction="none")
        return row_sums(losses, inputs["terms"].tolist()), inputs["terms"]

    def predictions(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        """Each triple's log-odds of being misordered, and whether it is."""
        logits, sizes = self.model(**inputs["inputs"]).logits.float(), inputs["terms"].tolist()
        return by_row(logits, sizes), by_row(inputs["inputs"]["labels"].long(), sizes)

"""Training the act tagger."""

from typing import Any, ClassVar

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.examples import Windows, turns_of
from hf_ssn.data_scripts.schema import act_names, column
from hf_ssn.modeling.encoding import act_id
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_generator import IGNORED_LABEL
from hf_ssn.modeling.modeling_tagger import ActTagger, encode_turns
from hf_ssn.training.base import by_row
from hf_ssn.training.encoder_trainer import WINDOW_TURNS, EncoderTrainer
from hf_ssn.training.unusable import UNUSABLE


class TaggerTrainer(EncoderTrainer):
    """Trains `ActTagger.from_encoder(...)` on the utterances that have an act. A batch is a number of dialogues."""

    unusable: ClassVar = {name: why for name, why in UNUSABLE.items() if name != "neftune_noise_alpha"}

    def __init__(
        self,
        model: ActTagger,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        **kwargs: Any,
    ) -> None:
        self.config = model.config
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args=args, processing_class=processing_class, **splits, **kwargs)

    def derive(self, dialogues: Dataset) -> Windows:
        for name in act_names(dialogues):
            act_id(self.config, name)
        labelled = [row for row, acts in enumerate(column(dialogues, "acts")) if max(acts, default=-1) >= 0]
        if not labelled:
            raise InputError("A tagger learns from utterances that have acts, and there are none.")
        return Windows(dialogues.select(labelled), WINDOW_TURNS, shortest=1)

    def count(self, inputs: dict[str, Any]) -> int:
        return max(1, sum(act is not None for row in inputs["rows"] for act in row.acts))

    def _encode(self, inputs: dict[str, Any]) -> dict[str, Tensor]:
        rows, config = inputs["rows"], self.config
        turns = [turn for row in rows for turn in turns_of(row.utterances, row.speakers, config.context_window)]
        labels = torch.tensor([act_id(config, act) for row in rows for act in row.acts])
        return self._prepare_inputs({**encode_turns(self.processing_class, config, turns), "labels": labels})

    def mean_loss(self, model: nn.Module, inputs: dict[str, Any]) -> Tensor:
        return model(**self._encode(inputs)).loss

    def row_losses(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        encoded, sizes = self._encode(inputs), [len(row.acts) for row in inputs["rows"]]
        losses = F.cross_entropy(
            self.model(**encoded).logits.float(), encoded["labels"], ignore_index=-1, reduction="none"
        )
        totals, counts = (
            torch.stack([part.sum() for part in values.split(sizes)]) for values in (losses, encoded["labels"] >= 0)
        )
        return totals, counts

    def predictions(self, inputs: dict[str, Any]) -> tuple[Tensor, Tensor]:
        """Each utterance's logits, and its act."""
        encoded, sizes = self._encode(inputs), [len(row.acts) for row in inputs["rows"]]
        labels = encoded["labels"].masked_fill(encoded["labels"] < 0, IGNORED_LABEL)
        return by_row(self.model(**encoded).logits.float(), sizes), by_row(labels, sizes)

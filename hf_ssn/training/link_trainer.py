"""Training the encoder and the links of a `DiagnosingSSN`. Its judge stays as it is."""

from typing import Any

from datasets import Dataset
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.windows import Windows
from hf_ssn.modeling.errors import InputError, check_class
from hf_ssn.modeling.modeling_diagnoser import DiagnosingSSN
from hf_ssn.training.collators import Batch
from hf_ssn.training.link_batches import LinkCollator
from hf_ssn.training.samplers import Order, by_neighbourhood
from hf_ssn.training.window_trainer import EncoderTrainer, row_sums

WINDOW_TURNS = 12
TRAINED_LAYERS = 4


class LinkTrainer(EncoderTrainer):
    """Only the encoder's top `TRAINED_LAYERS` learn, which saves a quarter of the time and a third of an adapter.

    Args:
        order: Whether it learns the order of a dialogue's turns, besides their topic.
    """

    def __init__(
        self,
        model: DiagnosingSSN,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        order: bool = True,
        **kwargs: Any,
    ) -> None:
        self.learns_order = order
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, processing_class=processing_class, **splits, **kwargs)

    def adopt(self, model: DiagnosingSSN) -> nn.Module:
        check_class(self, model, DiagnosingSSN)
        model.requires_grad_(False)
        for part in (model.backbone.encoder.layer[-TRAINED_LAYERS:], model.token_head, model.linker):
            part.requires_grad_(True)
        self.data_collator = LinkCollator(self.processing_class, model.config.context_window, self.learns_order)
        return super().adopt(model)

    def derive(self, dialogues: Dataset) -> Windows:
        if not len(rows := Windows(dialogues, WINDOW_TURNS, shortest=2)):
            raise InputError("Learning coherence takes dialogues of 2 or more utterances, and there are none.")
        return rows

    def order(self, rows: Windows, step_size: int) -> Order:
        return lambda rng: by_neighbourhood(len(rows), max(1, step_size // 2), rng)

    def row_losses(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        return row_sums(self.model(**inputs["inputs"]).losses, inputs["terms"].tolist()), inputs["terms"]

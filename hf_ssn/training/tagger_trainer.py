"""Training the act tagger."""

from typing import Any, ClassVar

from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.schema import act_names, column
from hf_ssn.data_scripts.windows import Windows
from hf_ssn.modeling.encoding import IGNORED_LABEL, act_id
from hf_ssn.modeling.errors import InputError, check_class
from hf_ssn.modeling.modeling_tagger import ActTagger
from hf_ssn.training.collators import Batch, TaggingCollator
from hf_ssn.training.unusable import unusable_but
from hf_ssn.training.window_trainer import ENCODER_WINDOW_TURNS, EncoderTrainer, by_row, row_sums


class TaggerTrainer(EncoderTrainer):
    """Trains `ActTagger.from_encoder(...)` on the utterances that have an act. A batch is a number of dialogues."""

    unusable: ClassVar = unusable_but("neftune_noise_alpha")

    def __init__(
        self,
        model: ActTagger | None = None,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        **kwargs: Any,
    ) -> None:
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, processing_class=processing_class, **splits, **kwargs)

    def adopt(self, model: ActTagger) -> nn.Module:
        check_class(self, model, ActTagger)
        self.config, self.data_collator = model.config, TaggingCollator(self.processing_class, model.config)
        return super().adopt(model)

    def derive(self, dialogues: Dataset) -> Windows:
        for name in act_names(dialogues):
            act_id(self.config, name)
        labelled = [row for row, acts in enumerate(column(dialogues, "acts")) if max(acts, default=-1) >= 0]
        if not labelled:
            raise InputError("A tagger learns from utterances that have acts, and there are none.")
        return Windows(dialogues.select(labelled), ENCODER_WINDOW_TURNS, shortest=1)

    def row_losses(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        logits = self.model(**inputs["inputs"]).logits.float()
        losses = F.cross_entropy(logits, inputs["inputs"]["labels"], ignore_index=-1, reduction="none")
        return row_sums(losses, inputs["sizes"]), inputs["terms"]

    def predictions(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        """Each utterance's logits, and its act."""
        logits, labels = self.model(**inputs["inputs"]).logits.float(), inputs["inputs"]["labels"]
        return by_row(logits, inputs["sizes"]), by_row(labels.masked_fill(labels < 0, IGNORED_LABEL), inputs["sizes"])

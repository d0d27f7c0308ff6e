"""Training an SSN with a pretrained encoder on order and reply matching together."""

import random
from functools import partial
from itertools import accumulate, islice
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.corruptions.base import Corpus
from hf_ssn.data_scripts.corruptions.generic import generic_replies
from hf_ssn.data_scripts.schema import all_utterances, column, without_blank_turns
from hf_ssn.data_scripts.splits import split_key
from hf_ssn.data_scripts.windows import Windows
from hf_ssn.evaluation.calibration import fit_score_weights
from hf_ssn.modeling.encoding import to_device
from hf_ssn.modeling.errors import InputError, check_class
from hf_ssn.modeling.modeling_matcher import MatchingSSN, matching_losses
from hf_ssn.modeling.utterance_encoder import encode_utterances, utterance_rows
from hf_ssn.training.collators import Batch, MatchingCollator
from hf_ssn.training.window_trainer import ENCODER_WINDOW_TURNS, EncoderTrainer, by_row, row_sums

CENTRE_TEXTS = 500
HELD_OUT_SHARE, FEWEST_HELD_OUT, MOST_HELD_OUT = 0.1, 2, 1000
CHECKPOINT_REPLIES = 300
"""How many replies fit the score of a checkpoint in mid-run. The last one gets the whole fit, which takes longer."""


def _hold_out(dialogues: Dataset) -> tuple[Dataset, Dataset]:
    """The dialogues to train on, and a few to fit the score to. A group, or copies of a dialogue, stay together."""
    keys = [split_key(row) if len(row["utterances"]) > 1 else None for row in dialogues]
    distinct = sorted({key for key in keys if key})
    if len(distinct) <= FEWEST_HELD_OUT:
        raise InputError(
            f"Learning coherence takes more than {FEWEST_HELD_OUT} different dialogues of 2 or more utterances, or an "
            f"eval_dataset to fit the score to, and there are {len(distinct)}."
        )
    aside = set(distinct[: min(max(FEWEST_HELD_OUT, int(HELD_OUT_SHARE * len(distinct))), MOST_HELD_OUT)])
    training = dialogues.select([row for row, key in enumerate(keys) if key not in aside])
    return training, dialogues.select([row for row, key in enumerate(keys) if key in aside])


def _few(dialogues: list[list[str]]) -> list[list[str]]:
    """A fixed sample with about `CHECKPOINT_REPLIES` replies, or all if they have no more."""
    rows = random.Random(0).sample(range(len(dialogues)), len(dialogues))
    enough = 1 + sum(total < CHECKPOINT_REPLIES for total in accumulate(len(dialogues[row][1:]) for row in rows))
    return [dialogues[row] for row in sorted(rows[: max(enough, FEWEST_HELD_OUT)])]


class CoherenceTrainer(EncoderTrainer):
    """Trains a `MatchingSSN`, and fits its score whenever it saves and when training ends.

    The score is fitted to the `eval_dataset`. Without one, a tenth of the training dialogues is held out for that.

    Each utterance of a batch is encoded once, and is a negative for every context but its own. So other turns of the
    same dialogue, and echoes of the context, are negatives at no cost.

    Args:
        samples: How many order triples are drawn for each turn.
        damaged_share: The share of replies that also get a scrambled, repeated or echoing version as a negative.
        keyword_share: The share that also get an utterance of another dialogue that has a word of their context.
    """

    def __init__(
        self,
        model: MatchingSSN | None = None,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        train_dataset: Dataset | None = None,
        eval_dataset: Dataset | None = None,
        samples: int = 2,
        damaged_share: float = 0.15,
        keyword_share: float = 0.6,
        **kwargs: Any,
    ) -> None:
        fitted_to = eval_dataset
        if eval_dataset is None and train_dataset is not None:
            train_dataset, fitted_to = _hold_out(train_dataset)
        parts = list(fitted_to.values()) if isinstance(fitted_to, dict) else [fitted_to]
        self.held_out = [
            texts for part in parts if part is not None for texts in column(without_blank_turns(part), "utterances")
        ]
        counted = parts[0] if train_dataset is None else train_dataset
        self.generic = [] if counted is None else generic_replies(all_utterances(counted))
        self._collator = partial(
            MatchingCollator,
            corpus=Corpus([] if counted is None else counted["utterances"], self.generic),
            samples=samples,
            damaged_share=damaged_share,
            keyword_share=keyword_share,
        )
        self._typical = [] if train_dataset is None else list(islice(all_utterances(train_dataset), CENTRE_TEXTS))
        splits = {"train_dataset": train_dataset, "eval_dataset": eval_dataset}
        super().__init__(model, args, processing_class=processing_class, **splits, **kwargs)

    def adopt(self, model: MatchingSSN) -> nn.Module:
        check_class(self, model, MatchingSSN)
        self.config, self.data_collator = model.config, self._collator(self.processing_class, model.config)
        self._last_fit: tuple[int, list[float]] | None = None
        if self._typical and not model.centre.any():
            self._centre(model, self._typical)
        return super().adopt(model)

    @torch.no_grad()
    def _centre(self, model: MatchingSSN, texts: list[str]) -> None:
        inputs = utterance_rows(self.processing_class, texts, self.config.max_utterance_tokens)[0]
        vectors = encode_utterances(model.backbone.eval(), **to_device(inputs, model.device))
        model.centre.copy_(vectors.mean(dim=0))

    def derive(self, dialogues: Dataset) -> Windows:
        if not len(rows := Windows(dialogues, ENCODER_WINDOW_TURNS, shortest=2)):
            raise InputError("Learning coherence takes dialogues of 2 or more utterances, and there are none.")
        return rows

    def train(self, *args: Any, **kwargs: Any) -> Any:
        result = super().train(*args, **kwargs)
        self._calibrate(self.held_out)
        return result

    def save_model(self, *args: Any, **kwargs: Any) -> None:
        """Checkpoints and uploads are saved through here too."""
        if self.args.should_save:
            in_mid_run = self.is_in_train and not self.control.should_training_stop
            self._calibrate(_few(self.held_out) if in_mid_run else self.held_out)
        super().save_model(*args, **kwargs)

    def _calibrate(self, dialogues: list[list[str]]) -> None:
        """Fit the score, unless that was done for these weights. It draws nothing from training's random state."""
        fit = len(dialogues), [weights.sum().item() for weights in self.model.state_dict().values()]
        if dialogues and fit != self._last_fit:
            model = self.model.eval()  # Each training step switches it back.
            self.config.score_weights = fit_score_weights(model, self.processing_class, dialogues, self.generic)
            self._last_fit = fit

    def row_losses(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        encoded, terms = inputs["inputs"], inputs["terms"]
        output = self.model(**encoded)
        totals = row_sums(matching_losses(output.matching_logits, encoded["replies"]), terms.tolist())
        if output.logits is not None:
            logits, labels = output.logits.float(), encoded["labels"].float()
            order = F.binary_cross_entropy_with_logits(logits, labels, reduction="none")
            totals.index_add_(0, inputs["dialogue_index"], order * (terms.sum() / len(order)))
        return totals, terms

    def predictions(self, inputs: Batch) -> tuple[Tensor, Tensor]:
        """For each reply, the text of the batch that matches its context best, and its own, as places in the batch."""
        encoded, sizes = inputs["inputs"], inputs["terms"].tolist()
        return by_row(self.model(**encoded).matching_logits.argmax(dim=1), sizes), by_row(encoded["replies"], sizes)

"""Generators that answer the same requests, before the same judges."""

import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from os import PathLike
from typing import Any

import numpy as np
from datasets import DatasetDict
from transformers import PreTrainedConfig

from hf_ssn.data_scripts.acts import keeping_acts, spoken_for
from hf_ssn.data_scripts.examples import ActExamples, Example
from hf_ssn.data_scripts.schema import act_names, without_blank_turns
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.evaluation.control import seeded_replies
from hf_ssn.evaluation.generators import CAUSAL_REPLIES, NothingToMeasure, perplexity_of
from hf_ssn.evaluation.judge import fit_judge
from hf_ssn.evaluation.statistics import distinct, mean_by_dialogue, with_intervals
from hf_ssn.modeling.causal import is_causal
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.scoring.scorer import CoherenceScorer

logger = logging.getLogger(__name__)

CONTEXTS = 2000
SAMPLES = 12
LIKE_LENGTH = 0.75
"""Two replies are of like length if the shorter has this share of the longer's words."""


class SameContexts:
    """Each model replies as it does by default. If they all know some of the data's acts, those are asked in turn."""

    def __init__(
        self,
        data: DatasetDict,
        split: str,
        configs: Sequence[PreTrainedConfig],
        scorer: str | PathLike[str] | None,
        contexts: int | None,
    ) -> None:
        training, held_out = (without_blank_turns(data[name]) for name in ("train", split))
        dialogues = without_copies(held_out, training)
        acts = [act for act in act_names(training) if all(act in config.acts for config in configs)]
        speaker = next(filter(None, (getattr(config, "speaker", None) for config in configs)), None)
        self.judge = fit_judge(keeping_acts(training, acts, speaker), balanced=True) if acts else None
        acts = self.judge.acts if self.judge else []
        self.scorer = CoherenceScorer(scorer)
        window = max(self.scorer.model.max_context, *(config.context_window for config in configs))
        sides = [own for config in configs if (own := spoken_for(config, dialogues)) is not None]
        examples = ActExamples(dialogues, window, np.logical_and.reduce(sides) if sides else None)
        if not len(examples):
            raise NothingToMeasure(f"The {split} split has no fresh reply by a side that all of them learned.")
        count = contexts or (CAUSAL_REPLIES if any(map(is_causal, configs)) else CONTEXTS)
        rows = random.Random(0).sample(range(len(examples)), min(count, len(examples)))
        self.dialogue_index, drawn = examples.dialogue_index[rows], [examples[row] for row in rows]
        self.people = [Example(own if own.act in acts else replace(own, act=None), reply) for own, reply in drawn]
        self.requests = [replace(own, act=act) for (own, _), act in zip(drawn, cycle(acts or [None]))]

    def _answers(self, path: str | PathLike[str]) -> dict[str, Any]:
        model, tokenizer = on_best_device(*load_model(path, Generator))
        replies = seeded_replies(model, tokenizer, self.requests)
        scores = self.scorer.score_replies(
            [own.answered(text) for own, text in zip(self.requests, replies, strict=True)]
        )
        if unjudged := scores.count(None):
            logger.warning(f"{path}: the scorer cannot judge {unjudged} of {len(scores)} replies, which are left out.")
        return {
            "replies": replies,
            "coherence": np.array([np.nan if score is None else score for score in scores]),
            "words": np.array([len(reply.split()) for reply in replies]),
            "perplexity": perplexity_of(model, tokenizer, self.people, self.dialogue_index),
        }

    def _figures(self, own: dict[str, Any], first: list[dict[str, Any]]) -> dict[str, Any]:
        """Each column has a value for each request, or NaN. `preferred` counts a tie as half.

        Those that are against the first run have a row for each of its seeds, whose means are kept as `by_other_seed`.
        """
        columns = {"coherence": own["coherence"]}
        if not any(own is seed for seed in first):
            gains = own["coherence"] - np.stack([seed["coherence"] for seed in first])
            words = np.stack([seed["words"] for seed in first])
            alike = np.minimum(words, own["words"]) >= LIKE_LENGTH * np.maximum(words, own["words"])
            columns |= {"coherence_gain": gains, "preferred": np.where(alike, (1 + np.sign(gains)) / 2, np.nan)}
        if self.judge:
            found = zip(self.judge(own["replies"]), self.requests, strict=True)
            columns["act_accuracy"] = np.array([act == request.act for act, request in found], dtype=float)
        estimates = {
            name: mean_by_dialogue(column[known], np.broadcast_to(self.dialogue_index, column.shape)[known])
            for name, column in (columns | {"words": own["words"]}).items()
            if (known := ~np.isnan(column)).any()
        }
        estimates |= {"distinct_2": distinct(own["replies"], 2), "perplexity": own["perplexity"]}
        by_other_seed = {
            name: [np.nanmean(row) for row in column if not np.isnan(row).all()]
            for name, column in columns.items()
            if column.ndim == 2
        }
        return with_intervals(estimates) | {"by_other_seed": by_other_seed}

    def measure(self, runs: Mapping[str, Sequence[Any]]) -> tuple[dict[str, list[Any]], list[dict[str, Any]]]:
        """From the models of each run's seeds: their figures, and samples of each run's first."""
        answers = {name: list(map(self._answers, models)) for name, models in runs.items()}
        first = next(iter(answers.values()))
        samples = [
            {
                "context": list(map(str, request.context)),
                "act": request.act,
                "replies": {name: seeds[0]["replies"][row] for name, seeds in answers.items()},
            }
            for row, request in enumerate(self.requests[:SAMPLES])
        ]
        return {name: [self._figures(own, first) for own in seeds] for name, seeds in answers.items()}, samples

"""Corpus BLEU by sacrebleu."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import datasets
import evaluate
import sacrebleu

USAGE = """
Args:
    predictions: The replies.
    references: For each reply, one reference or a list of any number of them.
    max_order: The longest n-gram, 4 by default.
Returns:
    bleu: From 0 to 1, with sacrebleu's defaults: cased, `13a` tokens and exponential smoothing.
"""


class Bleu(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="Corpus BLEU by sacrebleu, from 0 to 1.",
            citation="Papineni et al., ACL 2002; Post, WMT 2018",
            inputs_description=USAGE,
            features=datasets.Features(predictions=text, references=datasets.List(text)),
        )

    # One schema, since `evaluate` cannot choose between several for an empty batch.
    def add_batch(self, *, predictions: Sequence[str], references: Sequence[str | Sequence[str]]) -> None:
        """Add replies and their references."""
        lists = [[reference] if isinstance(reference, str) else reference for reference in references]
        super().add_batch(predictions=predictions, references=lists)

    def add(self, *, prediction: Any = None, reference: Any = None, **plural: Any) -> None:
        """Add one reply and its references. `evaluate.combine` passes them under plural names."""
        reply, given = plural.get("predictions", prediction), plural.get("references", reference)
        self.add_batch(predictions=[reply], references=[given])

    def _compute(
        self, predictions: list[str], references: list[list[str]], max_order: int = 4, **others: object
    ) -> dict[str, Any]:
        # `others` are the options of the metrics that this one is combined with.
        if not all(references):
            raise ValueError("Every prediction needs at least one reference.")
        if not predictions:
            return {"bleu": 0.0}
        streams = list(zip_longest(*references))
        return {"bleu": sacrebleu.BLEU(max_ngram_order=max_order).corpus_score(list(predictions), streams).score / 100}

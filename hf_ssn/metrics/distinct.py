"""Distinct-n: how varied a set of replies is."""

import re
from collections.abc import Iterable

import datasets
import evaluate

WORD_OR_MARK = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]")
USAGE = """
Args:
    predictions: The replies. The figures fall as their number grows, so compare sets of one size.
Returns:
    distinct_1, distinct_2: The share of unigrams and of bigrams that differ, from 0 to 1. Tokens are lowercased
        words and punctuation marks.
"""


def words(text: str) -> list[str]:
    return WORD_OR_MARK.findall(text.lower())


def distinct_n(texts: Iterable[str], n: int) -> float:
    grams = [tuple(row[start : start + n]) for row in map(words, texts) for start in range(len(row) - n + 1)]
    return len(set(grams)) / max(len(grams), 1)


class Distinct(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="The share of distinct unigrams and bigrams in a set of replies.",
            citation="Li et al., NAACL 2016",
            inputs_description=USAGE,
            features=datasets.Features(predictions=datasets.Value("string")),
        )

    def _compute(self, predictions: list[str], **others: object) -> dict[str, float]:
        # `others` are the inputs and options of the metrics that this one is combined with.
        return {f"distinct_{n}": distinct_n(predictions, n) for n in (1, 2)}

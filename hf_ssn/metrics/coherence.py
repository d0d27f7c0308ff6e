"""The coherence score as a metric."""

import json
from pathlib import Path
from typing import Any

import datasets
import evaluate

from hf_ssn.modeling.messages import without_reasoning
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.speakers import Utterance
from hf_ssn.modeling.verdicts import mean_score
from hf_ssn.scoring.scorer import CoherenceScorer

USAGE = """
Args:
    predictions: The replies.
    contexts: For each reply, a list of strings or of messages, oldest first.
    model: The folder or Hub id of a scorer. By default, the one that comes with the package.
Returns:
    coherence: The mean score, from 0 to 1, or None if no reply could be judged. Higher is better.
    coherence_scores: Each reply's, or None where it cannot be judged.
"""


def _texts(context: Any) -> list[list[str]]:
    """Each utterance's text, speaker, system message and tools, as the metric's table holds them. The last is empty."""
    texts: list[Any] = Prompt.parse({"context": context}).answered("")
    return [[str(text), text.speaker, text.system, json.dumps(text.tools)] for text in texts]


def _dialogue(context: list[list[str]], reply: str) -> list[str]:
    texts = [*(row[0] for row in context[:-1]), without_reasoning(reply)]
    return [
        Utterance(text, speaker, system, json.loads(tools))
        for text, (_, speaker, system, tools) in zip(texts, context, strict=True)
    ]


class Coherence(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="How well replies follow their contexts.",
            citation="Wu, Wang and Wang, ACL 2019",
            inputs_description=USAGE,
            features=datasets.Features(predictions=text, contexts=datasets.List(datasets.List(text))),
        )

    def add_batch(self, *, contexts: Any = None, **kwargs: Any) -> None:
        """Add replies and their contexts."""
        super().add_batch(contexts=None if contexts is None else list(map(_texts, contexts)), **kwargs)

    def add(self, *, contexts: Any = None, **kwargs: Any) -> None:
        """Add one reply and its context."""
        super().add(contexts=_texts(contexts), **kwargs)

    def _compute(
        self, predictions: list[str], contexts: list[Any], model: str | Path | None = None, **others: object
    ) -> dict[str, Any]:
        # `others` are the options of the metrics that this one is combined with.
        dialogues = [_dialogue(context, reply) for context, reply in zip(contexts, predictions, strict=True)]
        scores = CoherenceScorer(model).score_replies(dialogues)
        return {"coherence": mean_score(scores), "coherence_scores": scores}

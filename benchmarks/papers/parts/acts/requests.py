"""What a causal generator is asked, and the figures of its replies."""

import random
from dataclasses import replace
from typing import Any

import hf_ssn
from benchmarks.papers.parts.corpus import training_and_held_out
from hf_ssn.data_scripts.acts import keeping_acts
from hf_ssn.evaluation.control import control_metrics
from hf_ssn.evaluation.generators import examples_for
from hf_ssn.evaluation.judge import ActJudge, labelled_utterances
from hf_ssn.evaluation.statistics import mean_by_dialogue, with_intervals


class Requests:
    """Every act is asked for in the same held-out contexts, with no meta features."""

    def __init__(self, model: Any, source: str, split: str, contexts: int, scorer: str | None = None) -> None:
        splits = training_and_held_out(hf_ssn.load_dialogues(source), split)
        self.training, self.held_out = (keeping_acts(own, model.config.acts, model.config.speaker) for own in splits)
        self.judge = ActJudge(*labelled_utterances(self.training), balanced=True)
        examples = examples_for(model, self.held_out)
        rows = random.Random(0).sample(range(len(examples)), min(contexts, len(examples)))
        self.people = [examples[row] for row in rows]
        self.requests = [replace(prompt, act=act, meta={}) for prompt, _ in self.people for act in self.judge.acts]
        self.scorer = hf_ssn.CoherenceScorer(scorer)

    def coherence(self, turns: Any) -> list[float]:
        """A reply that cannot be judged counts as 0."""
        return [score or 0.0 for score in self.scorer.score_replies([prompt.answered(text) for prompt, text in turns])]

    def of_replies(self, replies: list[str]) -> dict[str, Any]:
        scores, count = self.coherence(zip(self.requests, replies, strict=True)), len(self.judge.acts)
        metrics = control_metrics(self.requests, replies, self.judge)
        sense = with_intervals({"coherence": mean_by_dialogue(scores, [row // count for row in range(len(scores))])})
        return metrics | sense | {"intervals": metrics["intervals"] | sense["intervals"], "replies": replies}

"""Coherence scores for text: the scorer, its pipeline, and what it asks of a model."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .encoding import Turn
from .errors import InputError
from .layers import DialogueModel
from .messages import checked_text, is_blank, without_reasoning
from .pipelines import DialoguePipeline
from .prompts import Prompt

TURNS_PER_BATCH = 512

Dialogues = Sequence[Sequence[str]]
Score = float | None
"""From 0 to 1, where higher is more coherent. What cannot be judged has None."""


def mean_score(scores: Iterable[Score]) -> Score:
    """The mean of the scores that there are."""
    judged = [score for score in scores if score is not None]
    return fmean(judged) if judged else None


def weakest_turn(scores: Sequence[Score]) -> int | None:
    judged = [(score, turn) for turn, score in enumerate(scores) if score is not None]
    return min(judged)[1] if judged else None


class Scorer:
    """Scores how well replies follow their contexts. A dialogue is a list of utterances, oldest first.

    A blank reply scores 0. Any other has no score if its context is too short for the model, or ends in a blank.
    """

    def __init__(self, model: "ScoringModel", tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model, tokenizer

    def check_part(self, part: str) -> None:
        if part not in self.model.parts:
            raise InputError(f"This scorer's parts are {' and '.join(self.model.parts)}, and it has no {part!r}.")

    @torch.no_grad()
    def score_parts(self, dialogues: Dialogues) -> dict[str, list[Score]]:
        """For each of the model's parts, the score of each dialogue's last utterance."""
        by_rule = [0.0 if texts and is_blank(texts[-1]) else None for texts in dialogues]
        scores = {part: by_rule.copy() for part in self.model.parts}
        rows = [row for row, texts in enumerate(dialogues) if self._needs_the_model(texts)]
        for start in range(0, len(rows), TURNS_PER_BATCH):
            batch = rows[start : start + TURNS_PER_BATCH]
            values = self.model.score_parts(self.tokenizer, [dialogues[row] for row in batch])
            for part, column in zip(self.model.parts, values.t().tolist(), strict=True):
                for row, value in zip(batch, column, strict=True):
                    scores[part][row] = value
        return scores

    def _needs_the_model(self, texts: Sequence[str]) -> bool:
        return len(texts) > self.model.min_context and not any(map(is_blank, texts[-2:]))

    def score_replies(self, dialogues: Dialogues, part: str = "score") -> list[Score]:
        """The score of each dialogue's last utterance."""
        self.check_part(part)
        return self.score_parts(dialogues)[part]

    def score_turns(self, dialogues: Dialogues, part: str = "score") -> list[list[Score]]:
        """The score of every utterance of each dialogue, as a reply to those before it. The first has none."""
        window = self.model.max_context
        prefixes = [texts[max(0, turn - window) : turn + 1] for texts in dialogues for turn in range(1, len(texts))]
        scores = iter(self.score_replies(prefixes, part))
        return [[next(scores) if turn else None for turn in range(len(texts))] for texts in dialogues]

    def stream(self, dialogues: Iterable[Sequence[str]], part: str = "score") -> Iterator[list[Score]]:
        """`score_turns` for any number of dialogues, reading only a few batches ahead."""
        batch, turns = [], 0
        for dialogue in dialogues:
            batch.append(dialogue)
            turns += 1 + len(dialogue)
            if turns >= 2 * TURNS_PER_BATCH:
                yield from self.score_turns(batch, part)
                batch, turns = [], 0
        yield from self.score_turns(batch, part)


class CoherencePipeline(DialoguePipeline):
    """`{"context": [...], "reply": "..."}` to `{"score": ...}`, from 0 to 1, where higher is more coherent.

    With a list of `"candidates"` in place of the reply, the result is a list of `{"reply", "score", "index"}`, best
    first. A reply that cannot be judged has the score None. The option `part` chooses one of the scorer's parts.
    """

    task_name = "dialogue-coherence"
    required_keys = ("context",)
    # The last three are unused, but allowed so that one record serves both pipelines.
    optional_keys = ("reply", "candidates", "speakers", "act", "meta")

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := kwargs.keys() - {"part"}:
            raise InputError(f"The dialogue-coherence pipeline has no option {', '.join(unknown)}.")
        return {}, kwargs, {}

    def preprocess(self, record: Any) -> dict[str, Any]:
        self._check_keys(record)
        ranking = "candidates" in record
        replies = record["candidates"] if ranking else [record.get("reply")]
        if ranking == ("reply" in record) or not isinstance(replies, list | tuple):
            raise InputError('Expected a context, and either a "reply" or a list of "candidates".')
        texts = [checked_text(reply, "A candidate" if ranking else '"reply"') for reply in replies]
        return {"item": (Prompt.parse(record).context, texts, ranking)}

    def _run_batch(self, items: list[tuple[list[str], list[str], bool]], **kwargs: Any) -> list[Any]:
        dialogues = [[*context, without_reasoning(reply)] for context, replies, _ in items for reply in replies]
        scores = iter(Scorer(self.model, self.tokenizer).score_replies(dialogues, **kwargs))
        results: list[Any] = []
        for _, replies, ranking in items:
            rows: list[dict[str, Any]] = [
                {"reply": reply, "score": next(scores), "index": index} for index, reply in enumerate(replies)
            ]
            # Only a blank candidate has a score where the others have none, and it comes last.
            rows.sort(key=lambda row: 1.0 if row["score"] is None else row["score"], reverse=True)
            results.append(rows if ranking else {"score": rows[0]["score"]})
        return results


class ScoringModel(DialogueModel):
    """Base of the models that a `Scorer` runs.

    Attributes:
        min_context: The fewest utterances after which it can judge a reply.
        parts: "score", and the names of what that is made of.
    """

    description = "a coherence scorer"
    pipeline_class = CoherencePipeline
    min_context: ClassVar[int]
    parts: ClassVar[tuple[str, ...]]

    @property
    def max_context(self) -> int:
        """How many of the newest context utterances it reads."""
        return self.config.context_window

    def score_parts(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Tensor:
        """[dialogues, parts], from 0 to 1, for each dialogue's last utterance."""
        raise NotImplementedError

    def merits(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
        """For reranking, [turns]: the score, or NaN where there is none."""
        scores = Scorer(self, tokenizer).score_replies([[*prompt.context, reply] for prompt, reply in turns])
        return torch.tensor([torch.nan if score is None else score for score in scores])

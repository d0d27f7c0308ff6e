"""The scorer: coherence scores for text."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from transformers import PreTrainedTokenizerBase

from .coherence import TURNS_PER_BATCH, Dialogues, score_parts
from .errors import InputError
from .messages import is_blank
from .triples import FIRST_ORDERED_TURN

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

    def __init__(self, model: Any, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model, tokenizer

    @property
    def min_context(self) -> int:
        """The fewest utterances after which a reply can be judged."""
        return 1 if self.model.config.matches_replies else FIRST_ORDERED_TURN

    @property
    def parts(self) -> tuple[str, str]:
        return "score", "matching" if self.model.config.matches_replies else "order"

    def check_part(self, part: str) -> None:
        if part not in self.parts:
            raise InputError(f"This scorer's parts are {' and '.join(self.parts)}, and it has no {part!r}.")

    def score_parts(self, dialogues: Dialogues) -> dict[str, list[Score]]:
        """For each of `parts`, the score of each dialogue's last utterance."""
        rows = [row for row, texts in enumerate(dialogues) if self._needs_the_model(texts)]
        values = score_parts(self.model, self.tokenizer, [dialogues[row] for row in rows])
        by_rule = [0.0 if texts and is_blank(texts[-1]) else None for texts in dialogues]
        by_row = {part: dict(zip(rows, values[part], strict=True)) for part in self.parts}
        return {part: [by_row[part].get(*item) for item in enumerate(by_rule)] for part in self.parts}

    def _needs_the_model(self, texts: Sequence[str]) -> bool:
        return len(texts) > self.min_context and not any(map(is_blank, texts[-2:]))

    def score_replies(self, dialogues: Dialogues, part: str = "score") -> list[Score]:
        """The score of each dialogue's last utterance."""
        self.check_part(part)
        return self.score_parts(dialogues)[part]

    def score_turns(self, dialogues: Dialogues, part: str = "score") -> list[list[Score]]:
        """The score of every utterance of each dialogue, as a reply to those before it. The first has none."""
        window = max(self.model.config.context_window, self.model.config.matching_window)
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

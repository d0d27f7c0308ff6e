"""True replies of held-out dialogues, each beside wrong ones of every kind, and a scorer's values for them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from tqdm.auto import tqdm

from hf_ssn.data_scripts.corruptions import CORRUPTIONS
from hf_ssn.data_scripts.corruptions.base import Corpus

ScoreFunction = Callable[[Sequence[Sequence[str]]], Mapping[str, Sequence[float | None]]]
"""From dialogues to the values of their last utterances, by the name of each part of the score."""

TRUE = "true"
MAX_REPLIES = 6000
MAX_CONTEXT = 40
REPLIES_A_CALL = 64


@dataclass
class Contrasts:
    """
    Attributes:
        kinds: `TRUE`, and then each kind of wrong reply.
        values: For each part, [replies, kinds], with NaN where a reply has no negative of a kind, or no score.
        dialogue_index: [replies], the dialogue of each.
    """

    kinds: list[str]
    values: dict[str, np.ndarray]
    dialogue_index: np.ndarray

    def weights(self) -> np.ndarray:
        """[replies, kinds], summing to 1: half on true replies, a quarter on random ones, and a quarter on the rest.

        This is the mixture in which a score is the probability that a reply is the true one.
        """
        present = ~np.isnan(next(iter(self.values.values())))
        shares = np.array([0.5, 0.25, *[0.25 / (len(self.kinds) - 2)] * (len(self.kinds) - 2)])
        weights = present * shares / present.sum(axis=0).clip(min=1)
        weights[:, 1:] *= 0.5 / max(weights[:, 1:].sum(), 1e-9)
        return weights


def contrast(
    scorer: ScoreFunction, dialogues: Sequence[Sequence[str]], generic: Sequence[str], limit: int = MAX_REPLIES
) -> Contrasts:
    """The negatives follow from the dialogues alone, so every scorer gets the same."""
    corpus, rng = Corpus(dialogues, generic), Random(0)
    kinds = {kind.name: kind(corpus) for kind in CORRUPTIONS if kind.evaluated}
    order = rng.sample(range(len(dialogues)), len(dialogues))  # Turns of a dialogue stay together, to share work.
    targets = [(row, turn) for row in order for turn in range(1, len(dialogues[row]))]
    runs = [targets[start : start + REPLIES_A_CALL] for start in range(0, len(targets), REPLIES_A_CALL)]
    runs = rng.sample(runs, min(len(runs), -(-limit // REPLIES_A_CALL)))
    values: dict[str, list[np.ndarray]] = {}
    for run in tqdm(runs, desc="Scoring true and wrong replies", leave=False):
        exchanges, present = [], []
        for row, turn in run:
            dialogue = dialogues[row]
            texts = [
                dialogue[turn],
                *(kind(dialogue, turn, rng) for kind in kinds.values()),
            ]
            exchanges += [[*dialogue[max(0, turn - MAX_CONTEXT) : turn], text] for text in texts if text is not None]
            present.append([text is not None for text in texts])
        for part, scores in scorer(exchanges).items():
            table = np.full((len(run), 1 + len(kinds)), np.nan)
            table[np.array(present)] = np.array(scores, dtype=float)
            values.setdefault(part, []).append(table)
    tables = {part: np.concatenate(parts) for part, parts in values.items()}
    return Contrasts([TRUE, *kinds], tables, np.array([row for run in runs for row, _ in run]))

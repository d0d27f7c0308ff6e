"""How well a scorer agrees with people's ratings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean

import numpy as np
from tqdm.auto import tqdm

from hf_ssn.data_scripts.corpora.ratings import Rated
from hf_ssn.evaluation.contrasts import ScoreFunction
from hf_ssn.evaluation.statistics import Estimate, auc, bootstrap, spearman
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.speakers import Utterance, speakers_of
from hf_ssn.modeling.verdicts import Score, mean_score

Estimates = dict[str, dict[str, Estimate]]
"""For each part of the score, its metrics."""

RATED_A_CALL = 256


def _asked(item: Rated, judge: Scorer) -> list[tuple[tuple[str, str], ...]]:
    """The replies on which it is judged, each after its context, as texts with their speakers."""
    speakers = speakers_of(item.utterances)
    turns = tuple(zip(item.utterances, speakers, strict=True))
    return [turns[: turn + 1] for turn in judge.counted_turns(item.utterances) if turn and item.whole] or [turns]


def _rated_values(scorer: ScoreFunction, rated: Sequence[Rated], judge: Scorer) -> dict[str, np.ndarray]:
    """Each item's value by part, or NaN if it has none."""
    asked = [_asked(item, judge) for item in rated]
    distinct = list(dict.fromkeys(turn for turns in asked for turn in turns))
    values: dict[str, dict[object, Score]] = defaultdict(dict)
    for start in tqdm(range(0, len(distinct), RATED_A_CALL), desc="Scoring rated replies", leave=False):
        batch = distinct[start : start + RATED_A_CALL]
        for part, scores in scorer([[Utterance(*said) for said in turns] for turns in batch]).items():
            values[part].update(zip(batch, scores, strict=True))
    results = {}
    for part, known in values.items():
        whole = judge.model.dialogue_score if part in judge.model.parts else mean_score
        results[part] = np.array([whole(known[turn] for turn in turns) for turns in asked], dtype=float)
    return results


def _agreement(scores: np.ndarray, ratings: np.ndarray, contexts: list[np.ndarray], seed: int) -> tuple[str, Estimate]:
    """AUC if the ratings are good and bad alone, and else Spearman's correlation. The bootstrap draws contexts."""
    binary = len(set(ratings)) == 2

    def statistic(drawn: np.ndarray) -> float:
        rows = np.concatenate([contexts[number] for number in drawn])
        return auc(ratings[rows] == ratings.max(), scores[rows]) if binary else spearman(scores[rows], ratings[rows])

    return "auc" if binary else "spearman", bootstrap(statistic, len(contexts), seed)


def rating_metrics(scorer: ScoreFunction, rated: Sequence[Rated], judge: Scorer) -> tuple[Estimates, dict[str, int]]:
    """Each group's agreement with the ratings, and the mean Spearman of a file that has several sets of replies.

    An item that any part cannot judge is left out for them all. The second result counts those, by group.

    Args:
        judge: It tells which turns of a whole dialogue count, and how the scores of its own parts add up. Other parts
            take the mean.
    """
    values = _rated_values(scorer, rated, judge)
    unscored = np.isnan(sum(values.values(), np.zeros(len(rated))))
    groups: dict[str, dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    left_out: Counter[str] = Counter()
    for row, item in enumerate(rated):
        if unscored[row]:
            left_out[item.group] += 1
        else:
            groups[item.group][tuple(item.context)].append(row)
    ratings, results = np.array([item.rating for item in rated]), {}
    for part, scores in values.items():
        metrics, by_file = {}, defaultdict(list)
        for seed, (group, by_context) in enumerate(groups.items()):
            rows = np.concatenate(list(by_context.values()))
            if len(set(ratings[rows])) < 2 and group in left_out:
                continue
            if len(set(ratings[rows])) < 2:
                raise InputError(f"{group}: every rating is the same, so there is nothing to agree with.")
            edges = pairwise([0, *accumulate(map(len, by_context.values()))])
            kind, estimate = _agreement(scores[rows], ratings[rows], [np.arange(*edge) for edge in edges], seed)
            metrics[f"{group}/{kind}"] = estimate
            by_file[group.partition("/")[0]].append(
                estimate if kind == "spearman" and not rated[rows[0]].whole else None
            )
        for name, sets in by_file.items():
            if len(sets) > 1 and all(sets):
                values, resampled = zip(*sets, strict=True)
                metrics[f"{name}/mean_spearman"] = Estimate(fmean(values), np.mean(resampled, axis=0))
        results[part] = metrics
    return results, dict(left_out)

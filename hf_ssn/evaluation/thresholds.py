"""What each threshold would find of the dialogues or messages that a user calls broken, and which to use."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from hf_ssn.data_scripts.labels import Labelled, Labels
from hf_ssn.data_scripts.schema import spoken_in, trace_of
from hf_ssn.evaluation.statistics import auc, bootstrap
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.verdicts import Score
from hf_ssn.scoring.intervals import share
from hf_ssn.scoring.job import Job
from hf_ssn.scoring.results import rounded

logger = logging.getLogger(__name__)

Rows = list[tuple[Score, bool]]

THRESHOLDS = [step / 20 for step in range(1, 20)] + [0.975, 0.99]
LISTED_LABELS = 10
FEWEST_OF_A_LABEL = 5
"""With fewer that are broken, or sound, comparing two scorers on them is chance."""


def _at(threshold: float, scores: np.ndarray, is_broken: np.ndarray) -> dict[str, Any]:
    flagged, found = int((scores < threshold).sum()), int(is_broken[scores < threshold].sum())
    return {
        "threshold": threshold,
        "flagged": flagged,
        "precision": round(found / flagged, 4) if flagged else None,
        "recall": round(found / int(is_broken.sum()), 4),
        "f1": round(2 * found / (flagged + int(is_broken.sum())), 4),
    }


def threshold_metrics(labelled: Sequence[tuple[Score, bool]]) -> dict[str, Any]:
    """From scores, each with whether it is of something broken. What scores below a threshold is flagged.

    The one that is recommended has the best F1, and of several such, it is the middle one. There is none if the scores
    do not tell the two kinds apart better than chance.
    """
    rows = np.array([row for row in labelled if row[0] is not None], dtype=float).reshape(-1, 2)
    scores, is_broken = rows[:, 0], rows[:, 1] > 0
    counts = {"labelled": len(labelled), "unscored": len(labelled) - len(rows), "broken": int(is_broken.sum())}
    if is_broken.all() or not is_broken.any():
        return counts
    table = [_at(threshold, scores, is_broken) for threshold in THRESHOLDS]
    area, recommended = bootstrap(lambda drawn: auc(~is_broken[drawn], scores[drawn]), len(rows)), None
    if area.value > 0.5 and (best := max(row["f1"] for row in table)):
        ties = [row for row in table if row["f1"] == best]
        row = ties[len(ties) // 2]
        found = int(is_broken[scores < row["threshold"]].sum())
        shares = {"precision": share(found, row["flagged"]), "recall": share(found, counts["broken"])}
        intervals = {name: np.round(own.interval, 4).tolist() for name, own in shares.items() if own and own.interval}
        recommended = row | {"intervals": intervals}
    figures = {"auc": round(area.value, 4), "intervals": {"auc": area.interval()}}
    return counts | figures | {"recommended": recommended, "thresholds": table}


def _beside_labels(scorer: Scorer, labelled: Sequence[Labelled], speaker: str | None = None) -> dict[str, Rows]:
    """The score of each labelled dialogue and message, with whether it is broken."""
    kinds: dict[str, Rows] = {"dialogues": [], "messages": []}
    found = scorer.diagnose_chats((spoken_in(own.dialogue) for own in labelled), speaker=speaker)
    for own, diagnosis in zip(labelled, tqdm(found, "Scoring", len(labelled), leave=False), strict=True):
        kinds["dialogues"] += [(rounded(diagnosis["score"]), own.whole)] if own.whole is not None else []
        scores = trace_of(own.dialogue).spread([rounded(turn["score"]) for turn in diagnosis["turns"]])
        kinds["messages"] += [pair for pair in zip(scores, own.turns, strict=False) if pair[1] is not None]
    return kinds


def label_separation(scorer: Scorer, labelled: Sequence[Labelled]) -> float | None:
    """How often a sound message scores above a broken one, or else a sound dialogue. None if the labels are too few."""
    for rows in reversed(_beside_labels(scorer, labelled).values()):
        scores, is_broken = np.array([row for row in rows if row[0] is not None], dtype=float).reshape(-1, 2).T
        if min(is_broken.sum(), (1 - is_broken).sum()) >= FEWEST_OF_A_LABEL:
            return auc(is_broken == 0, scores)
    return None


def label_metrics(job: Job, labels: Labels) -> dict[str, Any]:
    kinds = _beside_labels(job.scorer, labels.dialogues, job.speaker)
    metrics = {kind: threshold_metrics(rows) for kind, rows in kinds.items() if rows}
    if not any("thresholds" in own for own in metrics.values()):
        raise InputError(f"A threshold needs some that are broken and some that are not, each with a score: {metrics}.")
    for kind, figures in metrics.items():
        if "thresholds" in figures and figures["intervals"]["auc"][0] <= 0.5:
            logger.warning(
                f"On these {kind} the score is not clearly better than chance. The labels may be too few, or about "
                "what the scorer does not judge, or the wrong ones may count as broken, which --broken sets right."
            )
    broken = labels.broken if len(labels.broken) <= LISTED_LABELS else f"{labels.broken[0]} to {labels.broken[-1]}"
    return {"scorer": job.version, "column": labels.column, "broken_labels": broken, **metrics}

"""Fitting the score's few weights to the judge's lessons and to people's ratings, and its threshold to true turns."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from hf_ssn.evaluation.statistics import spearman
from hf_ssn.modeling.judge import Evidence
from hf_ssn.modeling.messages import is_blank
from hf_ssn.modeling.modeling_diagnoser import DiagnosingSSN
from hf_ssn.modeling.weighing import SCORE_TERMS, SOFTNESS, despite_wording, following, score_logits
from scripts.lessons import TRUE, Lessons, gather
from scripts.rated_chats import BY_TURN, read_rated_chats, worst_tenth_broken

RATINGS_WEIGHT = 4.0
FALSE_ALARMS = 0.006
"""The share of the lessons' true turns that are called misfits. In another domain it is several times that."""
FOLDS = 5


class Judged(NamedTuple):
    found: Evidence
    logits: Tensor


def _weights(lessons: Lessons, taught: Judged, rated: Judged, labels: Tensor, rows: np.ndarray) -> Tensor:
    """No weight but the first is negative, so that a better link never lowers a score."""
    roots = torch.full((SCORE_TERMS,), 0.5, requires_grad=True)
    optimizer = torch.optim.LBFGS([roots], max_iter=50, line_search_fn="strong_wolfe")
    replaced = (lessons.rivals >= 0) & (lessons.labels > 0)

    def weights() -> Tensor:
        return torch.cat([roots[:1], roots[1:].square()])

    def loss() -> Tensor:
        optimizer.zero_grad()
        odds, rated_odds = (despite_wording(following(*own, weights()), *own) for own in (taught, rated))
        scores = (rated_odds[rows] / SOFTNESS).sigmoid()
        total = F.binary_cross_entropy_with_logits(odds, (lessons.labels == 0).float())
        total = total + F.softplus(odds[replaced] - odds[lessons.rivals[replaced]]).mean()
        total = total - RATINGS_WEIGHT * torch.corrcoef(torch.stack([scores, labels[rows]]))[0, 1]
        total.backward()
        return total

    optimizer.step(loss)
    fitted = weights().detach()
    fitted[0] -= following(*taught, fitted)[np.array(lessons.kinds) == TRUE].quantile(FALSE_ALARMS)
    return fitted


def fit_score(
    model: DiagnosingSSN, tokenizer: PreTrainedTokenizerBase, lessons: Lessons, folder: Path
) -> dict[str, float]:
    """Sets the model's `score_weights`, and returns their agreement with the raters, cross-validated by chat."""
    turns = [
        (chat.utterances[: turn + 1], label, turn in chat.broken, number)
        for number, chat in enumerate(read_rated_chats(folder, BY_TURN))
        for turn, label in chat.labels.items()
        if not is_blank(chat.utterances[turn]) and model.can_judge(chat.utterances[: turn + 1])
    ]
    dialogues, labels, broken, chats = zip(*turns, strict=True)
    with torch.no_grad():
        both = (lessons.evidence, gather(model, tokenizer, dialogues))
        taught, rated = (Judged(found, model.judge(found)) for found in both)
    scores = np.zeros(len(turns))
    for fitted, held_out in GroupKFold(FOLDS).split(scores, groups=chats):
        weights = _weights(lessons, taught, rated, torch.tensor(labels), fitted)
        scores[held_out] = score_logits(*rated, weights)[held_out]
    weights = _weights(lessons, taught, rated, torch.tensor(labels), np.arange(len(turns)))
    model.config.score_weights = weights.double().round(decimals=4).tolist()
    return {"spearman": spearman(scores, np.array(labels)), "worst_tenth": worst_tenth_broken(scores, np.array(broken))}

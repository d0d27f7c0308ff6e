"""From the judge's logits and the links to a reply's score, and to the name of its fault.

A reply is sound if it follows from its context and has none of the faults of wording, so either can bring its score
down, and neither can make up for the other: an echo is on the topic.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from .judge import Evidence

FAULTS = ("off_topic", "out_of_order", "repetition", "generic", "garbled", "contradiction")
"""The judge's classes, after that of being sound. The first two are misfits, and the others faults of wording."""
RARITY = (0.0, 1.0, 2.5, 1.0)
"""How much lower the log-odds of each fault of wording are in real chats than among planted ones."""
FURTHER_REQUEST, BRIEF_ANSWER = 3.0, 5.0
"""How much lower those of `repetition` are where the other has just asked for one more, and for a second "No."."""
MOST_RISK, RISK_BEYOND = 1.0, 0.05
"""People mind a fault of wording less than a reply that makes no sense, so its log-odds level off."""
ORDER_MARGIN, FITS_EARLIER = 1.5, 2.0
"""By how much `out_of_order` must lead `off_topic` to be named, and how well the reply must fit two messages earlier.
Short of either, real turns mostly have another fault."""
UNLIKELY_RISK = 3.0
"""Multiplies the log-odds of a fault of wording where they are negative, or they would be noise in sound scores."""
TOPIC_UNIT = 2.5
"""Divides the topic's logit where it scales a reply's distance from the threshold."""
SOFTNESS = 2.0
"""Divides the score's logit, so that sound replies do not all round to 1."""
SCORE_TERMS = 6


def _odds(found: Evidence, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The log-odds against being sound of the misfits [replies, 2], and of the faults of wording [replies, 4]."""
    odds = logits[:, 1:] - logits[:, :1]
    wording = odds[:, 2:] - odds.new_tensor(RARITY)
    wording[:, 0] -= FURTHER_REQUEST * found.follows_a_further_request + BRIEF_ANSWER * found.answers_briefly
    wording[:, -1].masked_fill_(~found.denies, -1e4)  # Without such a denial, the judge guesses from a "not".
    return odds[:, :2], wording


def following(found: Evidence, logits: Tensor, weights: Tensor) -> Tensor:
    """The log-odds [replies] of following from the context, which the `SCORE_TERMS` weights give."""
    judged = -_odds(found, logits)[0].logsumexp(dim=1)
    terms = [torch.ones_like(judged), judged, *found.fit.t(), found.order_after_last, -found.flaw]
    return torch.stack(terms, dim=1) @ weights


def despite_wording(follows: Tensor, found: Evidence, logits: Tensor) -> Tensor:
    """The log-odds [replies] of following, and of having no fault of wording either."""
    wording = _odds(found, logits)[1]
    risks = F.leaky_relu(wording - (1 - RISK_BEYOND) * F.softplus(wording - MOST_RISK), UNLIKELY_RISK)
    return -torch.cat([-follows[:, None], risks], dim=1).logsumexp(dim=1)


def score_logits(found: Evidence, logits: Tensor, weights: Tensor) -> Tensor:
    """The judge lets a change of subject or a bare "Yes." pass, so on each side of its verdict the topic ranks."""
    follows = following(found, logits, weights)
    follows = follows * F.softplus(0.5 + follows.sign() * found.fit[:, 0] / TOPIC_UNIT)
    return despite_wording(follows, found, logits) / SOFTNESS


def likeliest_faults(found: Evidence, logits: Tensor) -> Tensor:
    """[replies], places in `FAULTS`."""
    misfits, wording = _odds(found, logits)
    is_late = (misfits[:, 1] - misfits[:, 0] > ORDER_MARGIN) & (found.order_two_earlier > FITS_EARLIER)
    odds, kinds = wording.max(dim=1)
    return torch.where(odds > misfits.logsumexp(dim=1).clamp(min=-1), 2 + kinds, is_late.long())

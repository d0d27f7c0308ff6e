"""A per-token head in place of Monte Carlo search."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel

from hf_ssn.modeling.layers import no_dropout
from hf_ssn.training.gan.policies import policy_class
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward, check_reinforced

HEAD_WIDTH = 128
TRACE_DECAY = 0.9


def advantages(values: Tensor, scores: Tensor, mask: Tensor, decay: float) -> Tensor:
    """Generalised advantage estimation (Schulman et al. 2016): [batch, time].

    A token earns the change that it makes to the expected score, and a decaying share of the later changes.

    Args:
        values: [batch, time], the expected score before each token.
        scores: [batch], the score after the last.
    """
    after = torch.where(F.pad(mask, (-1, 1)), F.pad(values, (-1, 1)), scores[:, None])
    steps = torch.arange(mask.shape[1], device=mask.device)
    shares = (decay ** (steps[:, None] - steps).clamp(min=0)).tril()
    return (((after - values) * mask)[:, :, None] * shares).sum(dim=1)  # Autocast would halve the precision of `@`.


class ValueReward(Reward):
    """Spreads a whole-reply score over the tokens without rollouts.

    A head on the generator's decoder predicts, for each prefix, the mean score of its completions, which is what
    `RolloutReward` samples. A sampled reply is itself one rollout of each of its prefixes, so the head learns from the
    reply's own score. The scorer goes on learning by its own loss.

    Example:
        reward = ValueReward(SSNReward(ssn, ssn_tokenizer), generator)
    """

    name = "advantage"

    def __init__(self, scorer: Reward, generator: PreTrainedModel) -> None:
        super().__init__()
        check_reinforced(scorer, self)
        self.scorer = scorer
        width = policy_class(generator).feature_size(generator)
        self.head = nn.Sequential(nn.Linear(width, HEAD_WIDTH), nn.GELU(), nn.Linear(HEAD_WIDTH, 1))

    def trust(self) -> float:
        return self.scorer.trust()

    def describe(self) -> str:
        return f"ValueReward({self.scorer.describe()})"

    def values(self, replies: Replies) -> Tensor:
        """The expected score before each token: [batch, time]."""
        with torch.no_grad():
            features = replies.policy.features(replies.state, replies.ids, replies.mask)
        values = self.head(features)[:, 0].float()
        return values.new_zeros(replies.mask.shape).masked_scatter(replies.mask, values)

    def score(self, replies: Replies) -> Tensor:
        scores = self.scorer.score(replies).float()
        self.logs[f"reward/{self.scorer.name}"] = scores.mean()
        return scores

    def lookahead(self, replies: Replies, candidates: Tensor) -> Tensor | None:
        return self.scorer.lookahead(replies, candidates)

    def per_token(self, replies: Replies) -> Tensor:
        return advantages(self.values(replies), self.score(replies), replies.mask, TRACE_DECAY)

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        with torch.no_grad(), no_dropout(self.scorer):
            scores = self.score(generated)
        loss = (self.values(generated) - scores[:, None])[generated.mask].square().mean()
        self.logs["value/loss"] = loss.detach()
        return loss + self.scorer.loss(real, generated) if self.scorer.learns else loss

"""Monte Carlo search, which spreads any whole-reply score over the tokens."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_ssn.modeling.errors import InputError
from hf_ssn.training.gan.policies.base import pace
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward, check_reinforced

BATCHES_PER_SEARCH = 16  # This bounds memory, whatever the batch size and the number of rollouts.


class RolloutReward(Reward):
    """SeqGAN's reward (Yu et al. 2017), which both papers use.

    A token's reward is the mean score of `num_rollouts` sampled completions of the reply up to and including it. The
    last token gets the score of the reply itself. The scorer goes on learning by its own loss.

    Example:
        reward = RolloutReward(LocalReward(discriminator, tokenizer), num_rollouts=10)
    """

    def __init__(self, scorer: Reward, num_rollouts: int = 10) -> None:
        super().__init__()
        if num_rollouts < 1:
            raise InputError(f"num_rollouts must be at least 1, not {num_rollouts}.")
        check_reinforced(scorer, self)
        self.scorer = scorer
        self.num_rollouts = num_rollouts
        self.name = f"rollout_{scorer.name}"

    def trust(self) -> float:
        return self.scorer.trust()

    def describe(self) -> str:
        return f"RolloutReward({self.scorer.describe()}, {self.num_rollouts})"

    def score(self, replies: Replies) -> Tensor:
        return self.scorer.score(replies)

    def per_token(self, replies: Replies) -> Tensor:
        policy = replies.policy
        states = policy.token_states(replies.state, replies.ids, replies.mask)
        # The row and step of every token, in the order of `states`. Those that another one follows are completed.
        places = replies.mask.nonzero()
        unfinished = F.pad(replies.mask, (-1, 1))[replies.mask].nonzero()[:, 0]
        totals = torch.zeros_like(replies.mask, dtype=torch.float32)
        rollouts, size = unfinished.repeat_interleave(self.num_rollouts), pace(states.device)[1]
        for start in range(0, len(rollouts), BATCHES_PER_SEARCH * size):
            tokens = rollouts[start : start + BATCHES_PER_SEARCH * size]
            rows, steps = places[tokens].unbind(dim=1)
            ids, mask = policy.complete(states[tokens], replies.ids[rows], steps + 1)
            batches = zip(rows.split(size), ids.split(size), mask.split(size), strict=True)
            scores = torch.cat([self._score(replies, *batch) for batch in batches])
            totals.index_put_((rows, steps), scores.float(), accumulate=True)
        last = replies.mask.sum(dim=1, keepdim=True) - 1
        return (totals / self.num_rollouts).scatter(1, last, self.scorer.score(replies).float()[:, None])

    def lookahead(self, replies: Replies, candidates: Tensor) -> Tensor | None:
        return self.scorer.lookahead(replies, candidates)

    def _score(self, replies: Replies, rows: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        prompts = [replies.prompts[row] for row in rows.tolist()]
        return self.scorer.score(replace(replies, prompts=prompts, ids=ids, mask=mask, state=replies.state[rows]))

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        return self.scorer.loss(real, generated)

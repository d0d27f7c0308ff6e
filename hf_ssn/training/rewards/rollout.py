"""Monte Carlo search, which spreads any whole-reply score over the tokens."""

from dataclasses import replace

import torch
from torch import Tensor

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import no_dropout
from hf_ssn.training.replies import Replies, complete
from hf_ssn.training.rewards.base import Reward

ROLLOUTS_PER_BATCH = 512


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
        self.scorer = scorer
        self.num_rollouts = num_rollouts
        self.name = f"rollout_{scorer.name}"

    def score(self, replies: Replies) -> Tensor:
        return self.scorer.score(replies)

    def per_token(self, replies: Replies) -> Tensor:
        generator = replies.generator
        with no_dropout(generator):
            states = generator.reply_states(replies.state, replies.ids, replies.mask)
        unfinished = replies.mask[:, 1:].nonzero()  # Row and step of every token that another one follows.
        totals = torch.zeros_like(replies.mask, dtype=torch.float32)
        rollouts = unfinished.repeat_interleave(self.num_rollouts, dim=0)
        for start in range(0, len(rollouts), ROLLOUTS_PER_BATCH):
            rows, steps = rollouts[start : start + ROLLOUTS_PER_BATCH].unbind(dim=1)
            ids, mask = complete(generator, states[rows, steps], replies.ids[rows], steps + 1)
            prompts = [replies.prompts[row] for row in rows.tolist()]
            scores = self.scorer.score(replace(replies, prompts=prompts, ids=ids, mask=mask, state=replies.state[rows]))
            totals.index_put_((rows, steps), scores.float(), accumulate=True)
        last = replies.mask.sum(dim=1, keepdim=True) - 1
        return (totals / self.num_rollouts).scatter(1, last, self.scorer.score(replies).float()[:, None])

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        return self.scorer.loss(real, generated)

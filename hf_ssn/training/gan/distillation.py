"""Ways to steer a language model while it decodes, distilled so that the trained one needs none.

A sampled token tells the policy gradient of one choice. Here each of its places has a target for the whole vocabulary.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import no_dropout
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.policies.base import Policy
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward

CANDIDATES = 64


def contrasted(reference: Policy, replies: Replies, contrast: float) -> Tensor:
    """[tokens, vocabulary]: the logits, pushed away from those with no act, as in classifier-free guidance."""
    logits = reference.logits(replies.state, replies.ids, replies.mask)
    if not contrast:
        return logits
    unasked = reference.start(None, {"prompts": [replace(prompt, act=None) for prompt in replies.prompts]})
    return logits + contrast * (logits - reference.logits(unasked, replies.ids, replies.mask))


def guided(logits: Tensor, reward: Reward, replies: Replies, weight: float) -> Tensor:
    """The logits, plus what the reward thinks of each of the likeliest next tokens, as in FUDGE (Yang and Klein 2021).

    Every other token gets the mean of those. Ending never gains, or a reply would stop as soon as its act is plain.
    """
    best, candidates = logits.topk(min(CANDIDATES, logits.shape[1]))
    with no_dropout(reward):
        if (worths := reward.lookahead(replies, candidates)) is None:
            raise InputError("lookahead_weight needs a reward that has a lookahead, such as LocalReward.")
    gains = worths - (best.softmax(dim=1) * worths).sum(dim=1, keepdim=True)
    gains = gains.where(candidates != replies.tokenizer.eos_token_id, gains.clamp(max=0))
    return logits.scatter_add(1, candidates, weight * gains)


@torch.no_grad()
def teacher(reference: Policy, reward: Reward, replies: Replies, args: DialogueGANArguments) -> Tensor:
    """[tokens, vocabulary]: the log-probabilities to learn, before each real token of the replies."""
    logits = contrasted(reference, replies, args.act_contrast)
    return (guided(logits, reward, replies, args.lookahead_weight) if args.lookahead_weight else logits).log_softmax(1)


def distilled(logits: Tensor, target: Tensor, replies: Replies) -> tuple[Tensor, Tensor]:
    """From the policy's logits: its log-probabilities [batch, time] of the replies, and a token's mean divergence."""
    logps = logits.log_softmax(dim=1)
    chosen = logps.gather(1, replies.ids[replies.mask][:, None])[:, 0]
    divergence = F.kl_div(logps, target, reduction="batchmean", log_target=True)
    return chosen.new_zeros(replies.mask.shape).masked_scatter(replies.mask, chosen), divergence

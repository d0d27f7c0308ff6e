"""The two updates of Algorithm 1 in "An Efficient Policy Gradient Method for Conditional Dialogue Generation"."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from hf_ssn.modeling.layers import no_dropout
from hf_ssn.training.collators import Batch
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.baseline import Baseline
from hf_ssn.training.gan.monitor import Monitor
from hf_ssn.training.gan.policies.base import Policy
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward


class DialogueGAN(nn.Module):
    """All that adversarial training keeps, as one module, so that Trainer optimises, saves and restores it together."""

    def __init__(self, policy: Policy, reward: Reward, args: DialogueGANArguments) -> None:
        super().__init__()
        self.policy, self.args = policy, args
        self.generator = policy.model
        self.reward = reward
        self.reference_policy = policy.reference() if args.context_weight and args.likelihood_share < 1 else None
        self.reference = nn.ModuleDict({"generator": self.reference_policy.model} if self.reference_policy else {})
        self.baseline = Baseline(len(policy.acts))
        self.monitor = Monitor(reward)

    def forward(self, update: Callable[["DialogueGAN", Batch], Tensor], batch: Batch) -> Tensor:
        """An update's loss. It runs in here, where mixed precision applies and the processes' gradients are joined.

        The other network gets no gradient at all, so the optimiser leaves it where it is.
        """
        return update(self, batch)


def policy_gradient_loss(per_token_logps: Tensor, advantages: Tensor, mask: Tensor) -> Tensor:
    """Eq. 5 as a loss, for each token: the mean of -advantage * log-probability. All three are [batch, time]."""
    return -(advantages * per_token_logps)[mask].mean()


def with_random_acts(batch: Batch, acts: list[str], share: float) -> Batch:
    """A user asks for any act, not the one that came next, so this share of the prompts asks for a random one."""
    if not (share and acts):
        return batch
    true = batch["act_ids"]
    drawn, changed = torch.randint(len(acts), true.shape), torch.rand(true.shape) < share
    asked = zip(batch["prompts"], drawn.tolist(), changed.tolist(), strict=True)
    prompts = [replace(prompt, act=acts[act]) if change else prompt for prompt, act, change in asked]
    return {**batch, "prompts": prompts, "act_ids": torch.where(changed.to(true.device), drawn.to(true.device), true)}


@torch.no_grad()
def context_gain(reference: Policy, batch: Batch, replies: Replies) -> Tensor:
    """How much likelier each token [batch, time] is after its own context than after another, in nats.

    This estimates their mutual information, as in Li et al. (2016). A reply that would fit anywhere gains nothing.
    """
    shift = len(replies.ids) // 2  # Neighbouring rows are turns of one dialogue.
    both = {name: torch.cat([rows, rows.roll(shift, dims=0)]) for name, rows in reference.inputs(batch).items()}
    both["act_ids"] = batch["act_ids"].repeat(2)
    with no_dropout(reference.model):
        state = reference.start(reference.read(both), both)
        own, other = reference.logps(state, replies.ids.repeat(2, 1), replies.mask.repeat(2, 1)).chunk(2)
    return own - other


def _replies(policy: Policy, batch: Batch, tokens: tuple[Tensor, Tensor], state: Any) -> Replies:
    return Replies(batch["prompts"], *tokens, policy.tokenizer, policy.model, state.detach())


@torch.no_grad()
def real_and_sampled(policy: Policy, batch: Batch) -> tuple[Replies, Replies]:
    """Both are for the true acts, or a discriminator would learn that a rare act means a generated reply."""
    with no_dropout(policy.model):
        state = policy.start(policy.read(batch), batch)
    return _replies(policy, batch, policy.people(batch), state), _replies(policy, batch, policy.sample(state), state)


def reward_update(gan: DialogueGAN, batch: Batch) -> Tensor:
    """The reward learns to tell people's replies from sampled ones."""
    real, generated = real_and_sampled(gan.policy, batch)
    loss = gan.reward.loss(real, generated)
    gan.monitor.see(real, generated)
    gan.monitor.record({})
    return loss


def generator_update(gan: DialogueGAN, batch: Batch) -> Tensor:
    """The generator learns from the rewards of its own replies, and from the likelihood of people's."""
    policy, reward, args = gan.policy, gan.reward, gan.args

    # Sample. Dropout is off here and in the policy gradient, so that the policy that learns is the one that spoke.
    requests = with_random_acts(batch, policy.acts, args.random_act_share)
    with no_dropout(policy.model):
        contexts = policy.read(batch)
        state = policy.start(contexts, requests)
    real = _replies(policy, batch, policy.people(batch), state)
    generated = _replies(policy, requests, policy.sample(state), state)
    gan.monitor.see(real, generated)

    # Each token's advantage.
    advantages = []
    with torch.no_grad(), no_dropout(reward):
        if (rewards := reward.reinforced(generated)) is not None:
            advantages.append(reward.reinforced_weight * gan.baseline(rewards, generated.mask, requests["act_ids"]))
    if gan.reference_policy:
        gain = context_gain(gan.reference_policy, requests, generated)
        advantages.append(args.context_weight * gain)
        gan.monitor.record({"replies/context_gain": gain[generated.mask].mean()})

    # The losses: Eq. 5, any reward's direct gradient, and Eq. 16.
    losses = {}
    if args.likelihood_share < 1:
        terms = []
        with no_dropout(gan):
            if advantages:
                logps = policy.logps(state, generated.ids, generated.mask)
                terms.append(policy_gradient_loss(logps, torch.stack(advantages).sum(dim=0), generated.mask))
            if reward.differentiable:
                terms.append(reward.generator_loss(replace(generated, state=state)))
        losses["policy_loss"] = torch.stack(terms).sum()
    if args.likelihood_share > 0:
        logps = policy.logps(policy.start(contexts, batch), real.ids, real.mask)
        losses["likelihood_loss"] = -logps.sum() / real.mask.sum()
    gan.monitor.record(losses)
    shares = {"policy_loss": 1 - args.likelihood_share, "likelihood_loss": args.likelihood_share}
    return torch.stack([shares[name] * loss for name, loss in losses.items()]).sum()

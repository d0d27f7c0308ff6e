"""The two updates of Algorithm 1 in "An Efficient Policy Gradient Method for Conditional Dialogue Generation"."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from hf_ssn.modeling.layers import no_dropout
from hf_ssn.training.collators import Batch
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.baseline import Baseline, beside_siblings
from hf_ssn.training.gan.distillation import distilled, teacher
from hf_ssn.training.gan.monitor import Monitor
from hf_ssn.training.gan.policies.base import Policy
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward
from hf_ssn.training.gan.rewards.evidence import Evidence


class DialogueGAN(nn.Module):
    """All that adversarial training keeps, as one module, so that Trainer optimises, saves and restores it together."""

    def __init__(self, policy: Policy, reward: Reward, args: DialogueGANArguments) -> None:
        super().__init__()
        self.policy, self.args = policy, args
        self.generator = policy.model
        self.reward = reward
        self.keep_reference()
        self.baseline = Baseline(len(policy.acts))
        self.monitor = Monitor(reward)
        self.evidence = [module for module in reward.modules() if isinstance(module, Evidence)]

    def keep_reference(self) -> None:
        """The generator as it is now, if the arguments have a use for that."""
        args, policy = self.args, self.policy
        refers = (args.context_weight or args.distillation_weight) and args.likelihood_share < 1
        self.reference_policy = reference = policy.reference() if refers else None
        is_copy = reference and reference.model is not policy.model
        self.reference = nn.ModuleDict({"generator": reference.model} if reference and is_copy else {})

    def forward(self, update: Callable[["DialogueGAN", Batch], Tensor], batch: Batch) -> Tensor:
        """An update's loss. It runs in here, where mixed precision applies and the processes' gradients are joined.

        The other network gets no gradient at all, so the optimiser leaves it where it is.
        """
        loss = update(self, batch)
        for evidence in self.evidence:
            evidence.settle()
        return loss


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
    both = reference.with_other_contexts(batch, shift)
    with no_dropout(reference.model):
        state = reference.start(reference.read(both), both)
        own, other = reference.logps(state, replies.ids.repeat(2, 1), replies.mask.repeat(2, 1)).chunk(2)
    return own - other


def repeated(batch: Batch, count: int) -> Batch:
    """Each row `count` times in a row."""
    rows = {name: own.repeat_interleave(count, dim=0) for name, own in batch.items() if name != "prompts"}
    return rows | {"prompts": [prompt for prompt in batch["prompts"] for _ in range(count)]}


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
    several = repeated(batch, args.num_generations)
    requests = with_random_acts(several, policy.acts, args.random_act_share)
    with no_dropout(policy.model):
        contexts = policy.read(several)
        state = policy.start(contexts, requests)
    real = _replies(policy, several, policy.people(several), state).cut(args.sample_tokens)
    generated = _replies(policy, requests, policy.sample(state, args.sample_tokens), state)
    gan.monitor.see(real, generated)

    # Each token's advantage.
    advantages = []
    with torch.no_grad(), no_dropout(reward):
        if (rewards := reward.reinforced(generated)) is not None:
            if args.num_generations > 1 and not (args.random_act_share and policy.acts):
                rewards = beside_siblings(rewards, generated.mask, args.num_generations)
            centred = gan.baseline(rewards, generated.mask, requests["act_ids"])
            advantages.append(reward.trust() * reward.reinforced_weight * centred)
    if gan.reference_policy and args.context_weight:
        gain = context_gain(gan.reference_policy, requests, generated)
        advantages.append(args.context_weight * gain)
        gan.monitor.record({"replies/context_gain": gain[generated.mask].mean()})

    # The losses: Eq. 5, any reward's direct gradient, and Eq. 16.
    losses = {}
    if args.likelihood_share < 1:
        terms = []
        with no_dropout(gan):
            if gan.reference_policy and args.distillation_weight:
                target = teacher(gan.reference_policy, reward, generated, args)
                logps, divergence = distilled(policy.logits(state, generated.ids, generated.mask), target, generated)
                terms.append(args.distillation_weight * divergence)
                gan.monitor.record({"replies/divergence": divergence})
            elif advantages:
                logps = policy.logps(state, generated.ids, generated.mask)
            if advantages:
                terms.append(policy_gradient_loss(logps, torch.stack(advantages).sum(dim=0), generated.mask))
            if reward.differentiable:
                terms.append(reward.generator_loss(replace(generated, state=state)))
        losses["policy_loss"] = torch.stack(terms).sum()
    if args.likelihood_share > 0:
        ids, mask = policy.people(batch)
        start = policy.start(contexts if args.num_generations == 1 else policy.read(batch), batch)
        losses["likelihood_loss"] = -policy.logps(start, ids, mask).sum() / mask.sum()
    shares = {"policy_loss": 1 - args.likelihood_share, "likelihood_loss": args.likelihood_share}
    total = torch.stack([shares[name] * loss for name, loss in losses.items()]).sum()

    # The reward's own loss, on the samples that were asked for the true act, as in `real_and_sampled`.
    if args.shared_samples and reward.learns:
        rows = (requests["act_ids"] == several["act_ids"]).nonzero()[:, 0]
        if len(rows):
            total = total + reward.loss(real.select(rows), generated.select(rows))
        elif args.world_size > 1:  # The other processes may wait for this one within the loss.
            total = total + 0 * reward.loss(real, generated)
    gan.monitor.record(losses)
    return total

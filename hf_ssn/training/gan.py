"""The two updates of Algorithm 1 in "An Efficient Policy Gradient Method for Conditional Dialogue Generation"."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.layers import no_dropout
from hf_ssn.modeling.modeling_generator import IGNORED_LABEL
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.replying import Generator
from hf_ssn.training.monitor import Monitor
from hf_ssn.training.processes import summed
from hf_ssn.training.reference import Reference
from hf_ssn.training.replies import Replies
from hf_ssn.training.rewards.base import Reward
from hf_ssn.training.sampling import sample

BASELINE_DECAY = 0.9
MIN_DEVIATION = 1e-8


def policy_gradient_loss(per_token_logps: Tensor, advantages: Tensor, mask: Tensor) -> Tensor:
    """Eq. 5 as a loss, for each token: the mean of -advantage * log-probability. All three are [batch, time]."""
    return -(advantages * per_token_logps)[mask].mean()


class Baseline(nn.Module):
    """Turns rewards into advantages, by running statistics that all processes share and a checkpoint saves.

    Each requested act has its own mean, since a rare act earns less whatever the generator says. The result is scaled
    to unit deviation, so that the likelihood share means the same under any reward.
    """

    weights: Tensor
    means: Tensor
    squares: Tensor

    def __init__(self, num_acts: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(1 + num_acts))
        self.register_buffer("means", torch.zeros(1 + num_acts))
        self.register_buffer("squares", torch.zeros(()))

    def forward(self, rewards: Tensor, mask: Tensor, act_ids: Tensor) -> Tensor:
        """[batch, time] rewards and mask, and [batch] act ids, to [batch, time] advantages."""
        groups = act_ids + 1
        surprises = ((rewards - self.means[groups, None]) * mask).sum(dim=1)
        totals = self.means.new_zeros(2, len(self.means)).index_add_(1, groups, torch.stack([mask.sum(1), surprises]))
        counts, surprises = summed(totals)
        self.weights.mul_(BASELINE_DECAY).add_(counts)
        self.means.add_(surprises / self.weights.clamp(min=1))

        means = self.means[groups, None]
        # A constant reward must leave exactly nothing: scaling, and then Adam, would blow rounding error up.
        advantages = (rewards - means) * (mask & ~torch.isclose(rewards, means))
        self.squares.mul_(BASELINE_DECAY).add_(summed(advantages.square().sum()))
        return advantages / (self.squares / self.weights.sum()).sqrt().clamp(min=MIN_DEVIATION)


class DialogueGAN(nn.Module):
    """The generator and its reward as one module, so that Trainer optimises, saves and restores them together."""

    def __init__(
        self,
        generator: Generator,
        tokenizer: PreTrainedTokenizerBase,
        reward: Reward,
        likelihood_share: float,
        random_act_share: float = 0.0,
        context_weight: float = 0.0,
    ) -> None:
        super().__init__()
        self.generator = generator
        self.tokenizer = tokenizer
        self.reward = reward
        self.likelihood_share = likelihood_share
        self.random_act_share = random_act_share
        self.context_weight = context_weight
        self.reference = Reference(generator) if context_weight and likelihood_share < 1 else None
        self.baseline = Baseline(len(generator.config.acts))
        self.monitor = Monitor(reward)

    def _requests(self, prompts: Sequence[Prompt], act_ids: Tensor) -> tuple[Sequence[Prompt], Tensor]:
        """A user asks for any act, not the one that came next, so some replies are asked for a random one."""
        acts = self.generator.config.acts
        drawn = torch.randint(len(acts), act_ids.shape)
        changed = torch.rand(act_ids.shape) < self.random_act_share
        asked = zip(prompts, drawn.tolist(), changed.tolist(), strict=True)
        prompts = [replace(prompt, act=acts[act]) if change else prompt for prompt, act, change in asked]
        return prompts, torch.where(changed.to(act_ids.device), drawn.to(act_ids.device), act_ids)

    def _policy_loss(self, generated: Replies, advantages: Tensor | None) -> Tensor:
        """The policy gradient of any advantages, plus the loss of any differentiable reward."""
        parts = []
        if advantages is not None:
            with no_dropout(self.generator):
                per_token_logps = generated.generator.per_token_logps(generated.state, generated.ids, generated.mask)
            parts.append(policy_gradient_loss(per_token_logps, advantages, generated.mask))
        if self.reward.differentiable:
            with no_dropout(self.reward):
                parts.append(self.reward.generator_loss(generated))
        return torch.stack(parts).sum()

    def forward(self, train_generator: bool, prompts: Sequence[Prompt], labels: Tensor, **inputs: Tensor) -> Tensor:
        """The loss of one network. The other gets no gradient at all, so the optimiser leaves it where it is."""
        generator, act_ids, meta_ids = self.generator, inputs["act_ids"], inputs["meta_ids"]
        # The discriminator's steps keep the true acts, or it would learn that a rare act means a generated reply.
        vary = train_generator and self.random_act_share and generator.config.acts
        requests, request_ids = self._requests(prompts, act_ids) if vary else (prompts, act_ids)

        # One pass over the context serves sampling, the policy gradient and the likelihood. Dropout stays off for the
        # first two, so that the policy whose gradient is taken is the one that was sampled.
        with torch.set_grad_enabled(train_generator), no_dropout(generator):
            context: Any = generator.read_context(**inputs)
            state: Any = generator.initial_state(context, request_ids, meta_ids)
        real_ids = labels.masked_fill(labels == IGNORED_LABEL, generator.config.pad_token_id)
        real = Replies(prompts, real_ids, labels != IGNORED_LABEL, self.tokenizer, generator, state.detach())
        generated = Replies(requests, *sample(generator, state), self.tokenizer, generator, state.detach())
        self.monitor.see(real, generated)

        if not train_generator:
            loss = self.reward.loss(real, generated)
            self.monitor.record({})
            return loss

        with torch.no_grad(), no_dropout(self.reward):
            advantages = None
            if (rewards := self.reward.reinforced(generated)) is not None:
                advantages = self.reward.reinforced_weight * self.baseline(rewards, generated.mask, request_ids)
        if self.reference:
            gain = self.reference.context_gain(inputs, request_ids, generated.ids, generated.mask)
            advantages = self.context_weight * gain + (0 if advantages is None else advantages)
            self.monitor.record({"replies/context_gain": gain[generated.mask].mean()})
        losses = {}
        if self.likelihood_share < 1:
            losses["policy_loss"] = self._policy_loss(replace(generated, state=state), advantages)
        if self.likelihood_share > 0:
            state = generator.initial_state(context, act_ids, meta_ids)
            logps = generator.per_token_logps(state, real.ids, real.mask)
            losses["likelihood_loss"] = -logps.sum() / real.mask.sum()
        self.monitor.record(losses)
        shares = {"policy_loss": 1 - self.likelihood_share, "likelihood_loss": self.likelihood_share}
        return torch.stack([shares[name] * loss for name, loss in losses.items()]).sum()

"""The reward interface, and weighted sums of rewards."""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.modeling.errors import InputError, check_class
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.evidence import Evidence


class Reward(nn.Module):
    """Gives each token of a sampled reply a reward, where higher is better. Combine them as `a + 0.5 * b`.

    A subclass implements `score` to judge whole replies, or `per_token`. One that has parameters to train also
    implements `loss`; `reward.requires_grad_(False)` freezes them. Whatever it puts in `logs` is logged. One that is
    `differentiable` implements `generator_loss`, which replaces its policy gradient.
    """

    name = "custom"
    differentiable = False

    def __init__(self) -> None:
        super().__init__()
        self.logs: dict[str, Tensor] = {}
        self.evidence: Evidence | None = None

    def score(self, replies: Replies) -> Tensor:
        """The reward [batch] of each whole reply."""
        raise NotImplementedError(f"{type(self).__name__} does not score whole replies.")

    def per_token(self, replies: Replies) -> Tensor:
        """The reward [batch, time] of each token. By default, that of its whole reply."""
        return self.score(replies)[:, None].expand_as(replies.mask)

    def lookahead(self, replies: Replies, candidates: Tensor) -> Tensor | None:
        """What each of [tokens, k] ids would be worth, in nats, in the place of each real token. None if unknown."""
        return None

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        """What a discriminator step minimises, given people's replies and the generator's to the same prompts."""
        raise NotImplementedError(f"{type(self).__name__} has trainable parameters, but no loss.")

    def generator_loss(self, replies: Replies) -> Tensor:
        """What a generator step minimises. Here `replies.state` carries the gradient of the context's encoder."""
        raise NotImplementedError(f"{type(self).__name__} is differentiable, but has no generator_loss.")

    @property
    def learns(self) -> bool:
        return any(parameter.requires_grad for parameter in self.parameters())

    def trust(self) -> float:
        """How strongly the policy gradient follows it, from 0 to 1. A discriminator that learns must earn that."""
        return self.evidence.strength() if self.evidence and self.learns else 1.0

    def describe(self) -> str:
        """For the generator's card."""
        return type(self).__name__

    def forward(self, replies: Replies) -> Tensor:
        """`per_token` in float32, and zero after each reply's end."""
        rewards = self.per_token(replies).float().masked_fill(~replies.mask, 0.0)
        self.logs[f"reward/{self.name}"] = replies.mean(rewards).mean()
        return rewards

    def reinforced(self, replies: Replies) -> Tensor | None:
        """The rewards that the policy gradient follows, if any. A differentiable reward's are only logged."""
        rewards = self(replies)
        return None if self.differentiable else rewards

    @property
    def reinforced_weight(self) -> float:
        """The policy gradient's weight beside `generator_loss`. Advantages have none: they are scaled to one size."""
        return 0.0 if self.differentiable else 1.0

    def __add__(self, other: "Reward") -> "Reward":
        return WeightedSum([*_terms(self), *_terms(other)]) if isinstance(other, Reward) else NotImplemented

    def __mul__(self, factor: float) -> "Reward":
        return WeightedSum([(float(factor) * weight, reward) for weight, reward in _terms(self)])

    __rmul__ = __mul__


class ModelReward(Reward):
    """A reward that a model gives. The trainer saves the model in a folder named `folder`."""

    model_class: ClassVar[type[PreTrainedModel]]
    folder: ClassVar[str]

    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__()
        check_class(self, model, self.model_class)
        self.model = model
        self.tokenizer = tokenizer

    def describe(self) -> str:
        return f"{type(self).__name__}({type(self.model).__name__})"


class HumanReward(ModelReward):
    """A discriminator's probability that a whole reply is human."""

    folder = "discriminator"

    def telling_apart(self, people: Tensor, machines: Tensor) -> Tensor:
        """The loss of its logits for people's replies and for generated ones, in which both sides weigh the same."""
        loss = (F.softplus(-people).mean() + F.softplus(machines).mean()) / 2
        accuracy = ((people > 0).float().mean() + (machines <= 0).float().mean()) / 2
        self.logs |= {"discriminator/loss": loss.detach(), "discriminator/accuracy": accuracy}
        return loss


class WeightedSum(Reward):
    """The weights apply to the rewards, as does each term's `trust`. Each that learns keeps its own loss, unweighted.

    Each differentiable term gives its weighted `generator_loss`. Beside those, the other terms give one policy
    gradient, which weighs as much as they do together.
    """

    name = "sum"

    def __init__(self, terms: Sequence[tuple[float, Reward]]) -> None:
        super().__init__()
        self.terms = list(terms)
        self.members = nn.ModuleList(reward for _, reward in terms)
        self.differentiable = any(reward.differentiable for _, reward in terms)

    def trust(self) -> float:
        return max((reward.trust() for weight, reward in self.terms if weight), default=1.0)

    def _trusted(self) -> list[tuple[float, Reward]]:
        most = self.trust()
        return [(weight * reward.trust() / most, reward) for weight, reward in self.terms] if most else self.terms

    def describe(self) -> str:
        return " + ".join(f"{weight:g} * " * (weight != 1) + reward.describe() for weight, reward in self.terms)

    def score(self, replies: Replies) -> Tensor:
        return torch.stack([weight * reward.score(replies) for weight, reward in self._trusted()]).sum(dim=0)

    def per_token(self, replies: Replies) -> Tensor:
        return torch.stack([weight * reward(replies) for weight, reward in self._trusted()]).sum(dim=0)

    def lookahead(self, replies: Replies, candidates: Tensor) -> Tensor | None:
        parts = [
            weight * own for weight, term in self.terms if (own := term.lookahead(replies, candidates)) is not None
        ]
        return torch.stack(parts).sum(dim=0) if parts else None

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        return torch.stack([reward.loss(real, generated) for _, reward in self.terms if reward.learns]).sum()

    def generator_loss(self, replies: Replies) -> Tensor:
        losses = [weight * reward.generator_loss(replies) for weight, reward in self.terms if reward.differentiable]
        return torch.stack(losses).sum()

    def reinforced(self, replies: Replies) -> Tensor | None:
        if not self.differentiable:
            return self(replies)
        parts = [weight * part for weight, term in self._trusted() if (part := term.reinforced(replies)) is not None]
        return torch.stack(parts).sum(dim=0) if parts else None

    @property
    def reinforced_weight(self) -> float:
        if not self.differentiable:
            return 1.0
        return sum(abs(weight) * reward.reinforced_weight for weight, reward in self._trusted())


def check_reinforced(scorer: Reward, wrapper: Reward) -> None:
    if scorer.differentiable:
        name = type(wrapper).__name__
        raise InputError(
            f"{name} feeds the policy gradient, which a differentiable reward does not use. Wrap the other terms "
            f"alone, as in `differentiable + {name}(other, ...)`."
        )


def _terms(reward: Reward) -> list[tuple[float, Reward]]:
    return reward.terms if isinstance(reward, WeightedSum) else [(1.0, reward)]

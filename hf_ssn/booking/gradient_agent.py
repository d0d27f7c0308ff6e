"""A policy gradient inside the world model: PPO (Schulman et al., 2017), on the real experience of Deep Dyna-Q.

It needs no Markov state, and no gap between the values of actions that differ by a wasted turn.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_ssn.booking.agent import Agent
from hf_ssn.booking.dialogue import STATE_WIDTH, SUCCESS_REWARD, Dialogue, Domain
from hf_ssn.booking.history import BITS
from hf_ssn.booking.moves import ACTIONS, features
from hf_ssn.booking.playing import exploring, play, sampling
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.updates import world_losses

IMITATION_STEPS = 60
ANY_SHARE, SUBJECT_SHARE = 0.15, 0.3
WORLD_BATCHES = (12, 4)
"""An epoch's, of any transitions and of last ones, which alone show the outcome."""
WARM_ROUNDS = 12
TRACE_DECAY = 0.8
PASSES = 2
CLIP = 0.2
PRIOR_WEIGHT, PRIOR_SPAN = 0.15, 0.6
"""KL(first policy, policy) keeps alive every action that the first would try. It fades over this share of the run."""


def advantages(rewards: Sequence[float], values: Sequence[float], last: Sequence[bool], discount: float) -> list[float]:
    """Generalised advantages, of dialogues' steps in a row."""
    found, later, next_value = [], 0.0, 0.0
    for reward, value, ends in reversed(list(zip(rewards, values, last, strict=True))):
        later = reward - value + discount * (next_value + TRACE_DECAY * later) * (not ends)
        found.append(later)
        next_value = value
    return found[::-1]


def on_the_subject(state: int) -> Sequence[int]:
    """The actions on a slot that the user has just spoken of, or else all. Few real dialogues can be spent blindly."""
    history = state >> STATE_WIDTH
    found = [
        action
        for action, (_, slot) in enumerate(ACTIONS)
        if slot and history & (BITS["user_just_gave", slot] | BITS["user_just_asked", slot])
    ]
    return found or range(len(ACTIONS))


class GradientAgent(Agent):
    """Real dialogues teach only the world model and the judge. An epoch simulates K - 1 whole ones.

    A reply that the gate refuses is drawn again. Dropping its step would leave the rest of the dialogue built on it.
    """

    def __init__(self, domain: Domain, settings: BookingSettings) -> None:
        super().__init__(domain, settings)
        self.prior = deepcopy(self.network)
        self.own_choices = sampling(self.network)
        self.policy = exploring(self.own_choices, settings.exploration, self.rng, on_the_subject)

    def _states(self, states: Sequence[int]) -> Tensor:
        return torch.from_numpy(features(states, self.domain.state_width))

    def _train_world(self, passes: int) -> float | None:
        size, everything = self.settings.world_batch_size, list(self.witnessed)
        pools = everything, [step for step in everything if step.done] or everything
        drawn = (self.rng.choices(pool, k=passes * size * n) for pool, n in zip(pools, WORLD_BATCHES, strict=True))
        return self.learners["world"].descend(world_losses(self.world, list(chain(*drawn)), size, 1, reference=False))

    def _warm_world(self) -> None:
        self._train_world(WARM_ROUNDS)

    def warm_start(self) -> None:
        """It starts as a blurred copy of the rule policy, or it would hardly ever see a success."""
        super().warm_start()
        states = self._states([step.state for step in self.real])
        targets = torch.full((len(states), len(ACTIONS)), ANY_SHARE / len(ACTIONS))
        for target, step in zip(targets, self.real, strict=True):
            target[step.action] += 1 - ANY_SHARE - SUBJECT_SHARE
            near = list(on_the_subject(step.state))
            target[near] += SUBJECT_SHARE / len(near)
        self.learners["policy"].descend(F.cross_entropy(self.network(states), targets) for _ in range(IMITATION_STEPS))
        self.prior.load_state_dict(self.network.state_dict())

    def _parts(self) -> tuple[list[Any], list[Any]]:
        stateful, buffers = super()._parts()
        return [*stateful, self.prior], buffers

    def _losses(self, dialogues: list[Dialogue], left: float) -> Iterable[Tensor]:
        """Rewards are in units of a success."""
        states = self._states([state for own in dialogues for state in own.states[:-1]])
        taken = torch.tensor([action for own in dialogues for action in own.actions])[:, None]
        last = [step == len(own.actions) - 1 for own in dialogues for step in range(len(own.actions))]
        steps = zip(chain.from_iterable(own.rewards for own in dialogues), last, strict=True)
        # A turn's cost grows from nothing, or the policy gives up on hard users before it can serve them.
        rewards = [reward / SUCCESS_REWARD * (1 if ends else 1 - left) for reward, ends in steps]
        with torch.no_grad():
            logits, values = self.network.choices_and_value(states)
            prior = self.prior(states).log_softmax(dim=1)
        before = logits.log_softmax(dim=1).gather(1, taken)[:, 0]
        gains = torch.tensor(advantages(rewards, values.tolist(), last, self.settings.discount))
        returns, gains = gains + values, (gains - gains.mean()) / gains.std(correction=0).clamp(min=1e-6)
        pull = PRIOR_WEIGHT * max(0, 1 - (1 - left) / PRIOR_SPAN)
        for _ in range(PASSES):
            for rows in torch.randperm(len(gains)).tensor_split(max(1, len(gains) // self.settings.batch_size)):
                logits, values = self.network.choices_and_value(states[rows])
                logps = logits.log_softmax(dim=1)
                ratios = (logps.gather(1, taken[rows])[:, 0] - before[rows]).exp()
                gain = torch.minimum(ratios * gains[rows], ratios.clamp(1 - CLIP, 1 + CLIP) * gains[rows]).mean()
                divergence = F.kl_div(logps, prior[rows], reduction="batchmean", log_target=True)
                yield F.mse_loss(values, returns[rows]) - gain + pull * divergence

    def _improve(self, left: float) -> dict[str, float | None]:
        self.learners["world"].set_rate(self.settings.learning_rate * left)
        refused = self.gate.refused if self.gate else 0
        users = partial(self.simulator, vet=self.gate.vetted if self.gate else None)
        dialogues = play(self.domain, self.simulated_steps, self.own_choices, self.rng, users)
        steps, refused = sum(len(own.actions) for own in dialogues), self.gate.refused - refused if self.gate else 0
        loss = self.learners["policy"].descend(self._losses(dialogues, left))
        return {"simulated": steps, "admitted": steps - refused, "policy_loss": loss}


def new_agent(domain: Domain, settings: BookingSettings) -> Agent:
    return (GradientAgent if settings.history else Agent)(domain, settings)

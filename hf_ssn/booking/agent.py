"""The training schedule of DQN, Deep Dyna-Q (Peng et al., 2018), D3Q (Su et al., 2018) and D3Q-SSN."""

import math
from collections import deque
from itertools import compress
from random import Random
from typing import Any

import torch

from hf_ssn.booking.dialogue import Domain, Transition
from hf_ssn.booking.gate import Gate
from hf_ssn.booking.networks import new_policy, new_world
from hf_ssn.booking.playing import Users, exploring, greedy, play, real_users, rule_policy
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.simulator import Simulator
from hf_ssn.booking.updates import Learner, policy_losses, world_losses

QUOTA = 10
"""Transitions an epoch, for each planning step. The first step's are real."""
BUFFERS, REFERENCE_BUFFERS = (4000, 700), (2000, 2000)
"""Real and simulated transitions kept, for each planning step. Old simulated ones come from a worse world model."""
WARM_DIALOGUES = 50
WARM_PASSES = 5
FEW_DIALOGUES = 3
PRETRAINING_ROUNDS = 20
REFERENCE_EVALUATION = 50
USUAL_LENGTH = 10


class Agent:
    def __init__(self, domain: Domain, settings: BookingSettings) -> None:
        torch.manual_seed(settings.seed)
        self.domain, self.settings, self.rng = domain, settings, Random(settings.seed)
        self.network, self.world = new_policy(settings), new_world(settings)
        self.learners = {
            name: Learner(model, settings.learning_rate, settings.reference)
            for name, model in (("policy", self.network), ("world", self.world))
        }
        self.policy = exploring(greedy(self.network), settings.exploration, self.rng)
        self.simulator = Simulator(domain, self.world, settings.reference, settings.world_noise)
        self.gate = Gate(self.simulator, settings, self.rng) if settings.gated else None

        self.real_steps = 1 if settings.plans else settings.planning_steps
        self.simulated_steps = settings.planning_steps - self.real_steps
        real, simulated = REFERENCE_BUFFERS if settings.reference else BUFFERS
        self.real: deque[Transition] = deque(maxlen=real * self.real_steps)
        self.simulated: deque[Transition] = deque(maxlen=simulated * self.simulated_steps)
        self.witnessed: deque[Transition] = deque(maxlen=settings.world_examples or real)
        """What the world model learns from."""
        self.epoch = self.real_transitions = 0

    def _play(self, count: int, users: Users = real_users) -> list[Transition]:
        dialogues = play(self.domain, count, self.policy, self.rng, users)
        return [transition for dialogue in dialogues for transition in dialogue.transitions()]

    def _witness(self, transitions: list[Transition]) -> None:
        most = self.settings.world_examples
        self.witnessed.extend(transitions[: max(0, most - len(self.witnessed))] if most else transitions)
        if self.gate:
            self.gate.real.extend(transitions)

    def _train_world(self, passes: int) -> float | None:
        losses = world_losses(
            self.world, self.witnessed, self.settings.world_batch_size, passes, self.settings.reference
        )
        return self.learners["world"].descend(losses)

    def _warm_world(self) -> None:
        self._train_world(1 if self.settings.reference else WARM_PASSES)

    def warm_start(self) -> None:
        for dialogue in play(self.domain, WARM_DIALOGUES, rule_policy, self.rng):
            self.real.extend(transitions := dialogue.transitions())
            self._witness(transitions)
        if self.settings.plans:
            self._warm_world()
        if self.gate and self.settings.reference:
            self.gate.simulated.extend(self._play(FEW_DIALOGUES, self.simulator))
            self._witness(self._play(FEW_DIALOGUES))
        if self.gate and (self.settings.fixed_discriminator or self.settings.history):
            for _ in range(PRETRAINING_ROUNDS):
                if self.settings.reference:
                    self.gate.simulated.extend(self._play(FEW_DIALOGUES, self.simulator))
                self.gate.learn()

    def _meet_users(self) -> None:
        """Whole dialogues, whose surplus counts against the next epoch. The reference drops it, outcome and all."""
        quota, fresh = QUOTA * self.real_steps, list[Transition]()
        due = quota if self.settings.reference else quota * self.epoch - self.real_transitions
        while len(fresh) < due:
            fresh += self._play(1)
        self.real.extend(fresh[:quota] if self.settings.reference else fresh)
        self._witness(fresh)
        self.real_transitions += len(fresh)
        if self.gate and self.settings.reference:
            self.gate.real.extend(self._play(1 + REFERENCE_EVALUATION))

    def _plan(self) -> dict[str, float]:
        """Simulate until the quota is admitted or the attempts run out."""
        quota, kept, tried = QUOTA * self.simulated_steps, list[Transition](), 0
        while len(kept) < quota and (left := self.settings.attempts * quota - tried) > 0:
            needed = (quota - len(kept)) * (tried + 1) / (len(kept) + 1)
            fresh = self._play(math.ceil(min(needed, left) / USUAL_LENGTH), self.simulator)[:left]
            kept += compress(fresh, self.gate.passes(fresh)) if self.gate else fresh
            tried += len(fresh)
        # Cutting the surplus off the end loses a dialogue's outcome.
        self.simulated.extend(kept[:quota] if self.settings.reference else kept[-quota:])
        return {"simulated": tried, "admitted": len(kept)}

    def _draws(self) -> int:
        """What an ungated planner with `updates_as_for` planning steps would hold by now."""
        if not (steps := self.settings.updates_as_for):
            return 0
        kept = (REFERENCE_BUFFERS if self.settings.reference else BUFFERS)[1]
        return len(self.real) + (steps - self.real_steps) * min(QUOTA * self.epoch, kept)

    def _improve(self, left: float) -> dict[str, float | None]:
        """Plan, and update the policy. `left` is the share of the run that is still to come."""
        counts = self._plan() if self.settings.plans else {}
        losses = policy_losses(self.network, [*self.real, *self.simulated], self.settings, self._draws())
        return {**counts, "policy_loss": self.learners["policy"].descend(losses)}

    def train_epoch(self) -> dict[str, float | None]:
        """Returns its counts and losses."""
        self.epoch += 1
        settings = self.settings
        self._meet_users()
        left = 1 - (self.epoch - 1) / settings.epochs
        if not settings.reference:
            self.learners["policy"].set_rate(settings.learning_rate * left)
        logs = self._improve(left)
        if settings.plans:
            logs["world_loss"] = self._train_world(1)
        if self.gate and not settings.fixed_discriminator:
            logs["discriminator_loss"] = self.gate.learn() if self.epoch > 2 else None
        return logs

    def models(self) -> dict[str, list[Any]]:
        """For the name of each folder that a run writes, its model and any tokenizer."""
        models: dict[str, list[Any]] = {"policy": [self.network]}
        models |= {"world-model": [self.world]} if self.settings.plans else {}
        return models | (self.gate.judge.saved() if self.gate else {})

    def _parts(self) -> tuple[list[Any], list[deque[Transition]]]:
        """All that has a `state_dict`, and the buffers."""
        stateful = [self.network, self.world, *(learner.optimizer for learner in self.learners.values())]
        buffers = [self.real, self.simulated, self.witnessed]
        if self.gate:
            stateful += [self.gate.judge.model, self.gate.learner.optimizer]
            buffers += [self.gate.real, self.gate.simulated]
        return stateful, buffers

    def state_dict(self) -> dict[str, Any]:
        """Tensors and plain values, which `torch.load` reads without running code."""
        stateful, buffers = self._parts()
        return {
            "parts": [part.state_dict() for part in stateful],
            "buffers": [list(map(tuple, buffer)) for buffer in buffers],
            "counts": (self.epoch, self.real_transitions),
            "random": (self.rng.getstate(), torch.get_rng_state()),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        stateful, buffers = self._parts()
        for part, saved in zip(stateful, state["parts"], strict=True):
            part.load_state_dict(saved)
        for buffer, rows in zip(buffers, state["buffers"], strict=True):
            buffer.extend(Transition(*row) for row in rows)  # Those of format 1 have no `prompts`.
        self.epoch, self.real_transitions = state["counts"]
        self.rng.setstate(state["random"][0])
        torch.set_rng_state(state["random"][1])

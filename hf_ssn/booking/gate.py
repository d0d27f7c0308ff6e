"""Which simulated transitions the agent learns from, and the training of the judge that decides it."""

from collections import deque
from collections.abc import Sequence
from itertools import compress
from random import Random

import torch
from torch import Tensor

from hf_ssn.booking.dialogue import Transition
from hf_ssn.booking.judges import MoveJudge, UtteranceJudge
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.simulator import Simulator
from hf_ssn.booking.updates import Learner
from hf_ssn.modeling.order import adversarial_loss, coherence

LOWEST, HIGHEST = 0.45, 0.55
POOL_SIZE = 10_000
HALF_BATCH = 16
LEARNING_RATE = 1e-3


def admitted(scores: Tensor, gate: str, keep_share: float) -> Tensor:
    """[transitions] scores to booleans."""
    if gate == "best":
        return scores.argsort(descending=True).argsort() < keep_share * len(scores)
    undecided = (scores > LOWEST) & (scores < HIGHEST)
    return undecided[torch.randperm(len(scores))] if gate == "random" else undecided


class Gate:
    """The judge learns from real transitions, each beside the world model's reply in the same place.

    The reference draws the two from separate pools, so its judge can tell them apart by the agent's behaviour alone.
    """

    def __init__(self, simulator: Simulator, settings: BookingSettings, rng: Random) -> None:
        self.simulator, self.settings, self.rng = simulator, settings, rng
        self.judge = (
            MoveJudge(settings.reference)
            if settings.agent == "d3q"
            else UtteranceJudge(simulator.domain, settings.score_samples)
        )
        self.learner = Learner(self.judge.model, LEARNING_RATE, settings.reference)
        self.real: deque[Transition] = deque(maxlen=POOL_SIZE)
        self.simulated: deque[Transition] = deque(maxlen=POOL_SIZE if settings.reference else 0)

    @torch.no_grad()
    def admit(self, transitions: Sequence[Transition]) -> list[Transition]:
        self.simulated.extend(transitions)
        scores = coherence(self.judge.logits(transitions, admitting=True))
        return list(compress(transitions, admitted(scores, self.settings.gate, self.settings.keep_share).tolist()))

    def _loss(self) -> Tensor:
        """Eq. 7, which with one sample is the discriminator's cross-entropy."""
        real = self.rng.choices(self.real, k=HALF_BATCH)
        fake = (
            self.rng.choices(self.simulated, k=HALF_BATCH) if self.settings.reference else self.simulator.retold(real)
        )
        return adversarial_loss(*self.judge.logits(real + fake).chunk(2))

    def learn(self) -> float | None:
        examples = min(len(self.real), len(self.simulated)) if self.settings.reference else len(self.real)
        updates = min(examples // HALF_BATCH, self.settings.discriminator_updates)
        return self.learner.descend(self._loss() for _ in range(updates))

"""Which simulated transitions the agent learns from, and the training of the judge that decides it."""

from collections import deque
from collections.abc import Sequence
from itertools import compress
from operator import ne
from random import Random

import torch
from torch import Tensor

from hf_ssn.booking.dialogue import Dialogue, Transition
from hf_ssn.booking.judges import MoveJudge, UtteranceJudge
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.simulator import Simulator, reply_move
from hf_ssn.booking.updates import Learner
from hf_ssn.modeling.order import adversarial_loss, coherence

LOWEST, HIGHEST = 0.45, 0.55
POOL_SIZE = 10_000
HALF_BATCH = 16
ORDERED_DIALOGUES = 2
LEARNING_RATE = 1e-3


def admitted(scores: Tensor, settings: BookingSettings) -> Tensor:
    """[transitions] scores to booleans. Where many replies are bad, a good one scores above the interval."""
    if settings.gate == "best":
        return scores.argsort(descending=True).argsort() < settings.keep_share * len(scores)
    gate = settings.usual_gate if settings.gate == "random" else settings.gate
    passed = (scores > LOWEST) & ((scores < HIGHEST) | (gate == "floor"))
    return passed[torch.randperm(len(scores))] if settings.gate == "random" else passed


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
        self.refused = 0

    @torch.no_grad()
    def passes(self, transitions: Sequence[Transition]) -> list[bool]:
        self.simulated.extend(transitions)
        scores = coherence(self.judge.logits(transitions, admitting=True))
        return admitted(scores, self.settings).tolist()

    def vetted(self, dialogues: list[Dialogue], replies: list[int]) -> list[int]:
        """Each reply, unless it is refused and one that is drawn in its place passes."""
        views, actions = [own.user_views[-1] for own in dialogues], [own.actions[-1] for own in dialogues]
        spares = self.settings.attempts - 1
        drawn = replies + (self.simulator.predict(views * spares, actions * spares)[0] if spares else [])
        draws = [drawn[row :: len(replies)] for row in range(len(replies))]
        asked = [(row, reply) for row, own in enumerate(draws) if len(set(own)) > 1 for reply in dict.fromkeys(own)]
        steps = [dialogues[row].supposing(reply_move(own, dialogues[row].users_values())) for row, own in asked]
        passed = set(compress(asked, self.passes(steps))) if steps else set()

        def is_kept(row: int, reply: int) -> bool:
            if self.settings.gate == "random" and asked:  # One verdict for equal draws would favour rare replies.
                return self.rng.random() < len(passed) / len(asked)
            return (row, reply) in passed

        chosen = [next((one for one in own if is_kept(row, one)), own[0]) for row, own in enumerate(draws)]
        self.refused += sum(map(ne, chosen, replies))
        return chosen

    def _loss(self) -> Tensor:
        """Eq. 7, which with one sample is the discriminator's cross-entropy. With a history, the SSN adds Eq. 2."""
        real = self.rng.choices(self.real, k=HALF_BATCH)
        fake = (
            self.rng.choices(self.simulated, k=HALF_BATCH) if self.settings.reference else self.simulator.retold(real)
        )
        loss = adversarial_loss(*self.judge.logits(real + fake).chunk(2))
        if self.settings.history and isinstance(self.judge, UtteranceJudge):
            return loss + self.judge.order_loss(real[:ORDERED_DIALOGUES])
        return loss

    def learn(self) -> float | None:
        examples = min(len(self.real), len(self.simulated)) if self.settings.reference else len(self.real)
        updates = min(examples // HALF_BATCH, self.settings.discriminator_updates)
        return self.learner.descend(self._loss() for _ in range(updates))

"""The gradient steps of the Q-network and the world model."""

from collections.abc import Iterable, Sequence
from operator import eq

import torch
from torch import Tensor, nn

from hf_ssn.booking.dialogue import MAX_ACTIONS, Transition
from hf_ssn.booking.moves import features
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.booking.simulator import world_inputs, world_target
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_booking import BookingPolicy, WorldModel

TRACE_DECAY = 0.9
NEARLY_GREEDY = 3.0
"""How far below the best an action's value may be."""


class Learner:
    """A model's optimiser, with the gradient's norm clipped at 1."""

    def __init__(self, model: nn.Module, rate: float, reference: bool) -> None:
        self.parameters = list(model.parameters())
        self.optimizer = (
            torch.optim.RMSprop(self.parameters, rate)
            if reference
            else torch.optim.Adam(self.parameters, rate, fused=True)
        )

    def set_rate(self, rate: float) -> None:
        self.optimizer.param_groups[0]["lr"] = rate

    def descend(self, losses: Iterable[Tensor]) -> float | None:
        """A step on each loss as it is computed. Returns their mean, if there are any."""
        values = []
        for loss in losses:
            if not loss.isfinite():
                raise InputError("The loss is not finite, so training has stopped. Try a lower --learning-rate.")
            self.optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.parameters, 1.0, foreach=True)
            self.optimizer.step()
            values.append(loss.item())
        return sum(values) / len(values) if values else None


def one_pass(size: int, batch_size: int, draws: int = 0) -> Tensor:
    """As many batches as `draws` or else the buffer would fill, drawn with replacement: [batches, batch] rows."""
    return torch.randint(size, (max(1, (draws or size) // batch_size), batch_size))


def td_targets(rewards: Tensor, next_values: Tensor, done: Tensor, discount: float, traces: Tensor) -> Tensor:
    """r + discount * max Q(s', a'), with nothing after the end, and the next step's target in place of a share of Q.

    `next_values` is [steps, actions], and the rest [steps]. `traces` holds those shares.
    """
    targets = best = next_values.amax(dim=1)
    for _ in range(MAX_ACTIONS):
        targets = rewards + discount * best.lerp(targets.roll(-1), traces) * ~done
    return targets


def policy_losses(
    network: BookingPolicy, experience: Sequence[Transition], settings: BookingSettings, draws: int = 0
) -> Iterable[Tensor]:
    """One pass. The targets are computed before it, which is the same as keeping a target network for an epoch.

    The paper's state does not show that an early offer has ruled out a later constraint, so one-step targets cannot
    blame it. These are Watkins's Q(λ): they follow a dialogue while its steps are in the buffer and are nearly greedy.
    """
    before, actions, rewards, after, done, *_ = zip(*experience, strict=True)
    width, reference = network.config.state_size, settings.reference
    states, taken = torch.from_numpy(features(before, width)), torch.tensor(actions)[:, None]
    with torch.no_grad():
        next_values = network(torch.from_numpy(features(after, width)))
    followed = torch.tensor([*map(eq, after, before[1:]), False])
    regrets = next_values.amax(dim=1) - next_values.gather(1, taken.roll(-1))[:, 0]
    traces = TRACE_DECAY * (followed & (regrets <= NEARLY_GREEDY) & (not reference))
    ended = torch.tensor(done) & (not reference)
    targets = td_targets(torch.tensor(rewards), next_values, ended, settings.discount, traces)
    for rows in one_pass(len(experience), settings.batch_size, draws):
        yield (network(states[rows]).gather(1, taken[rows])[:, 0] - targets[rows]).square().sum()


def world_losses(
    world: WorldModel, experience: Sequence[Transition], batch_size: int, passes: int, reference: bool
) -> Iterable[Tensor]:
    _, actions, rewards, _, done, views, replies, *_ = zip(*experience, strict=True)
    columns = [
        world_inputs(world, views, reference),
        *map(torch.tensor, (actions, replies, list(map(world_target, rewards)), done)),
    ]
    for _ in range(passes):
        for rows in one_pass(len(experience), batch_size):
            yield world(*(column[rows] for column in columns)).loss

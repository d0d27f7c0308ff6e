"""The world model in the user's place."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from hf_ssn.booking.dialogue import (
    FAILURE_REWARD,
    MAX_ACTIONS,
    SPARE_PLACE,
    STEP_REWARD,
    SUCCESS_REWARD,
    Dialogue,
    Domain,
    Transition,
)
from hf_ssn.booking.moves import DONT_CARE, REPLIES, Move, features, move_bits
from hf_ssn.booking.wording import USER, text
from hf_ssn.modeling.modeling_booking import WorldModel

REFERENCE_REWARDS = (88.0, -44.0)
Vet = Callable[[list[Dialogue], list[int]], list[int]]
"""From dialogues that await a reply, and the class of one for each, to the classes that they get."""


def world_inputs(world: WorldModel, views: Sequence[int], reference: bool) -> Tensor:
    """The reference's world model cannot see that a value was missing, which is what fails most dialogues."""
    inputs = torch.from_numpy(features(views, world.config.view_size))
    inputs[:, SPARE_PLACE] *= not reference
    return inputs


def world_target(reward: float) -> float:
    """A real reward on the world model's scale."""
    return {SUCCESS_REWARD: 1.0, FAILURE_REWARD: -1.0, STEP_REWARD: -0.1}[reward]


def outcome(predicted: float, done: bool, actions: int, reference: bool) -> tuple[float, bool]:
    """The reward and the end of a simulated step, from the world model's predictions and the count of actions."""
    if reference:
        success, failure = REFERENCE_REWARDS
        if actions > MAX_ACTIONS:
            return failure, True
        return success if predicted > 1 else failure if predicted < -1 else STEP_REWARD, done
    if actions == MAX_ACTIONS:
        return FAILURE_REWARD, True
    success = min(max((predicted + 1) / 2, 0), 1)  # A probability: the regression is on 1 and -1.
    return (success * SUCCESS_REWARD + (1 - success) * FAILURE_REWARD if done else STEP_REWARD), done


def reply_move(reply_class: int, constraints: Mapping[str, str]) -> Move:
    act, slot = REPLIES[reply_class]
    if act == "inform" and slot:
        return Move(act, {slot: constraints.get(slot, DONT_CARE)})
    return Move(act, request=slot)


class Simulator:
    """`noise` is the share of its replies that are replaced by one of any class."""

    def __init__(self, domain: Domain, world: WorldModel, reference: bool, noise: float = 0.0) -> None:
        self.domain, self.world, self.reference, self.noise = domain, world, reference, noise

    @torch.no_grad()
    def predict(self, views: list[int], actions: Sequence[int]) -> tuple[list[int], list[float], list[bool]]:
        """The reference takes the likeliest reply. Sampling keeps the user's own random choices."""
        output = self.world(world_inputs(self.world, views, self.reference), torch.tensor(actions))
        logits = output.reply_logits
        replies = logits.argmax(dim=1) if self.reference else logits.softmax(dim=1).multinomial(1)[:, 0]
        if self.noise:
            replies = replies.where(torch.rand(len(replies)) >= self.noise, torch.randint_like(replies, len(REPLIES)))
        return replies.tolist(), output.rewards.tolist(), (output.done_logits > 0).tolist()

    def __call__(self, dialogues: list[Dialogue], actions: Sequence[int], vet: Vet | None = None) -> None:
        for dialogue, action in zip(dialogues, actions, strict=True):
            dialogue.act(action)
        replies, rewards, ends = self.predict([dialogue.user_views[-1] for dialogue in dialogues], actions)
        replies = vet(dialogues, replies) if vet else replies
        for dialogue, reply, reward, done in zip(dialogues, replies, rewards, ends, strict=True):
            move = reply_move(reply, dialogue.users_values())
            dialogue.hear(move, *outcome(reward, done, len(dialogue.actions), self.reference))

    def retold(self, transitions: Sequence[Transition]) -> list[Transition]:
        """For a judge: the same `moves` and `utterances`, but with the world model's reply as the last."""
        replies = self.predict([real.user_view for real in transitions], [real.action for real in transitions])[0]
        moves = [reply_move(reply, real.constraints) for reply, real in zip(replies, transitions, strict=True)]
        return [
            real._replace(
                moves=[*real.moves[:-1], move_bits(move)],
                utterances=[*real.utterances[:-1], text(move, USER, self.domain.templates)],
            )
            for move, real in zip(moves, transitions, strict=True)
        ]

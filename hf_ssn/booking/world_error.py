"""How wrong a world model is, on real dialogues that it has not learned from."""

from collections.abc import Sequence
from copy import copy
from random import Random
from statistics import fmean

import torch

from hf_ssn.booking.dialogue import FAILURE_REWARD, MAX_ACTIONS, SUCCESS_REWARD, Dialogue
from hf_ssn.booking.moves import ACTIONS, Move, reply_class
from hf_ssn.booking.playing import Policy, play
from hf_ssn.booking.simulator import Simulator, outcome
from hf_ssn.booking.user import RuleUser
from hf_ssn.modeling.devices import seeded

DIALOGUES = 100


def _twin(user: RuleUser) -> RuleUser:
    twin = copy(user)
    twin.pending, twin.record = set(user.pending), dict(user.record)
    return twin


def possible_replies(user: RuleUser, move: Move) -> set[int]:
    """The classes of all that the user might say. A reply holds at most one choice, among the pending slots."""
    replies = set()
    for choice in range(max(1, len(user.pending))):
        twin = _twin(user)
        twin.choose = lambda slots, choice=choice: slots[choice % len(slots)]  # type: ignore[misc]
        replies.add(reply_class(twin.reply(move)))
    return replies


def world_error(simulator: Simulator, policy: Policy, rng: Random) -> dict[str, float]:
    """`reply_error` is the share of its replies that the user could not have given. `outcome_error` is how far its
    probability of success is from what happened, when the agent ends the dialogue. A perfect model has 0 for both.
    """
    views, actions, possible, endings = list[int](), list[int](), list[set[int]](), dict[int, float]()

    def users(dialogues: list[Dialogue], chosen: Sequence[int]) -> None:
        for dialogue, action in zip(dialogues, chosen, strict=True):
            before = _twin(dialogue.user)
            dialogue.step(action)
            if len(dialogue.actions) < MAX_ACTIONS:
                if ACTIONS[action][0] == "thanks":
                    endings[len(views)] = dialogue.rewards[-1]
                views.append(dialogue.user_views[-1])
                actions.append(action)
                possible.append(possible_replies(before, dialogue.moves[-2]))

    play(simulator.domain, DIALOGUES, policy, rng, users)
    with seeded(0, torch.device("cpu")):
        replies, rewards, _ = simulator.predict(views, actions)
    errors = {"reply_error": fmean(reply not in own for reply, own in zip(replies, possible, strict=True))}
    if endings:
        gaps = (abs(outcome(rewards[row], True, 0, False)[0] - real) for row, real in endings.items())
        errors["outcome_error"] = fmean(gaps) / (SUCCESS_REWARD - FAILURE_REWARD)
    return {name: round(error, 4) for name, error in errors.items()}

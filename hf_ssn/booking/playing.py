"""Many dialogues at once, between a policy and users."""

from collections.abc import Callable, Sequence
from random import Random
from statistics import fmean

import torch

from hf_ssn.booking.dialogue import PAPER_STATE, TURN_START, Dialogue, Domain
from hf_ssn.booking.moves import ACTIONS, features
from hf_ssn.modeling.modeling_booking import BookingPolicy

Policy = Callable[[list[int]], Sequence[int]]
"""From states to actions."""
Users = Callable[[list[Dialogue], Sequence[int]], None]
"""Plays each dialogue's action, and the reply to it."""

RULE_REQUESTS = ("moviename", "starttime", "city", "date", "theater", "numberofpeople")
RULE = [
    ACTIONS.index(choice)
    for choice in (*(("request", slot) for slot in RULE_REQUESTS), ("inform", "taskcomplete"), ("thanks", None))
]


def rule_policy(states: list[int]) -> list[int]:
    return [RULE[((state & PAPER_STATE) >> TURN_START).bit_length() // 2 - 1] for state in states]


@torch.no_grad()
def _scores(network: BookingPolicy, states: list[int]) -> torch.Tensor:
    return network(torch.from_numpy(features(states, network.config.state_size)))


def greedy(network: BookingPolicy) -> Policy:
    return lambda states: _scores(network, states).argmax(dim=1).tolist()


def sampling(network: BookingPolicy) -> Policy:
    return lambda states: _scores(network, states).softmax(dim=1).multinomial(1)[:, 0].tolist()


def exploring(
    policy: Policy, share: float, rng: Random, among: Callable[[int], Sequence[int]] = lambda state: range(len(ACTIONS))
) -> Policy:
    return lambda states: [
        rng.choice(among(state)) if rng.random() < share else action
        for state, action in zip(states, policy(states), strict=True)
    ]


def real_users(dialogues: list[Dialogue], actions: Sequence[int]) -> None:
    for dialogue, action in zip(dialogues, actions, strict=True):
        dialogue.step(action)


def play(domain: Domain, count: int, policy: Policy, rng: Random, users: Users = real_users) -> list[Dialogue]:
    dialogues = going = [Dialogue(domain, rng.choice(domain.goals), rng.choice) for _ in range(count)]
    while going:
        users(going, policy([dialogue.states[-1] for dialogue in going]))
        going = [dialogue for dialogue in going if not dialogue.done]
    return dialogues


def metrics(dialogues: Sequence[Dialogue]) -> dict[str, float]:
    """The means that Table 5 of "Self-Supervised Dialogue Learning" reports. It counts both sides' turns."""
    values = [(dialogue.success, sum(dialogue.rewards), 2 * len(dialogue.actions)) for dialogue in dialogues]
    means = (round(fmean(column), 4) for column in zip(*values, strict=True))
    return dict(zip(("success", "reward", "turns"), means, strict=True))

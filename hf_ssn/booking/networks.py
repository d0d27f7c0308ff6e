"""A run's new policy and world model."""

from collections.abc import Sequence
from typing import Any

from hf_ssn.booking.data.schema import SLOTS
from hf_ssn.booking.dialogue import GOAL_START, STATE_WIDTH, USER_VIEW_WIDTH
from hf_ssn.booking.history import HISTORY_WIDTH, SHARED_START, SPOKEN
from hf_ssn.booking.moves import ACTIONS, REPLIES, Choice
from hf_ssn.booking.settings import BookingSettings
from hf_ssn.modeling.modeling_booking import BookingPolicy, BookingPolicyConfig, WorldModel, WorldModelConfig

SLOT_ACTS = ("inform", "request")


def _layout(start: int, choices: Sequence[Choice], sees_goal: bool) -> dict[str, Any]:
    """For a `SlotNetwork` over features whose history begins at `start`."""
    goal = [GOAL_START, GOAL_START + len(SLOTS)] * sees_goal
    facts = range(start, start + SHARED_START, len(SPOKEN))
    return {
        "slot_features": [
            [*(fact + place for fact in facts), *(part + SLOTS.index(slot) for part in goal)]
            for place, slot in enumerate(SPOKEN)
        ],
        "shared_features": list(range(start + SHARED_START, start + HISTORY_WIDTH)),
        "slot_outputs": [
            len(SLOT_ACTS) * SPOKEN.index(slot) + SLOT_ACTS.index(act) if slot else -1 for act, slot in choices
        ],
    }


def new_policy(settings: BookingSettings) -> BookingPolicy:
    if not settings.history:
        return BookingPolicy(BookingPolicyConfig())
    layout = _layout(STATE_WIDTH, ACTIONS, sees_goal=False)
    return BookingPolicy(BookingPolicyConfig(state_size=STATE_WIDTH + HISTORY_WIDTH, **layout))


def new_world(settings: BookingSettings) -> WorldModel:
    if not settings.history:
        return WorldModel(WorldModelConfig(hidden_size=settings.world_hidden_size))
    layout = _layout(USER_VIEW_WIDTH, REPLIES, sees_goal=True)
    size = USER_VIEW_WIDTH + HISTORY_WIDTH
    return WorldModel(WorldModelConfig(view_size=size, hidden_size=settings.world_hidden_size, **layout))

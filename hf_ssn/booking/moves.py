"""Moves, the numbering of the agent's actions and the user's replies, and features.

A set of binary features is an integer, with feature n as bit n. That is quick to build and small to keep.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hf_ssn.booking.data.schema import ACTS, AGENT_REQUESTS, INFORMABLE, SLOTS, USER_REQUESTS

DONT_CARE = "I do not care"
NO_MATCH = "NO VALUE MATCHES!!!"
BOOKED = "Ticket Available"

Choice = tuple[str, str | None]
"""An act, and the slot that it informs or requests."""
ACTIONS: tuple[Choice, ...] = (
    *((act, None) for act in ("confirm_question", "confirm_answer", "thanks", "deny")),
    *(("inform", slot) for slot in INFORMABLE),
    *(("request", slot) for slot in AGENT_REQUESTS),
)
REPLIES: tuple[Choice, ...] = (
    *((act, None) for act in ("thanks", "deny", "closing")),
    *(("inform", slot) for slot in (*INFORMABLE, "numberofpeople")),  # The reference has this one twice.
    *(("request", slot) for slot in USER_REQUESTS),
    ("inform", None),
)
"""The world model's classes."""

MOVE_WIDTH = len(ACTS) + 2 * len(SLOTS)
ACT_BITS = {act: 1 << place for place, act in enumerate(ACTS)}
SLOT_BITS = {slot: 1 << place for place, slot in enumerate(SLOTS)}


class Move(NamedTuple):
    act: str
    inform: Mapping[str, str] = {}
    request: str | None = None


def slot_bits(slots: Iterable[str]) -> int:
    return sum(map(SLOT_BITS.__getitem__, slots))


def move_bits(move: Move) -> int:
    """The act, the informed slots, and the requested one."""
    requested = SLOT_BITS[move.request] if move.request else 0
    return ACT_BITS[move.act] | (slot_bits(move.inform) | requested << len(SLOTS)) << len(ACTS)


def reply_class(move: Move) -> int:
    return REPLIES.index((move.act, move.request if move.act == "request" else next(iter(move.inform), None)))


def features(sets: Sequence[int], width: int) -> np.ndarray:
    """Zeros and ones, [sets, width] in float32."""
    size = (width + 7) // 8
    packed = np.frombuffer(b"".join([bits.to_bytes(size, "little") for bits in sets]), np.uint8).reshape(-1, size)
    return np.unpackbits(packed, axis=1, count=width, bitorder="little").astype(np.float32)

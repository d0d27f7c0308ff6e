"""What has been said of each slot in the whole dialogue, which the paper's state of two moves forgets.

These features hold nothing of the user's goal, and treat every slot alike.
"""

from collections.abc import Mapping

from hf_ssn.booking.data.schema import ACTS, INFORMABLE
from hf_ssn.booking.moves import ACT_BITS, DONT_CARE, NO_MATCH, Choice, Move

SPOKEN = (*INFORMABLE, "ticket")
"""The slots that a move can hold."""
FACTS = (
    *("user_gave", "user_does_not_care", "user_asked", "user_denied", "user_thanked"),
    *("agent_gave", "agent_gave_first", "agent_asked", "agent_had_no_value", "changed"),
    *("user_just_gave", "user_just_asked", "agent_just_gave", "agent_just_asked"),
)
LATE = (4, 8, 12, 15, 17, 18, 19, 20)
"""A feature for each: whether the agent has taken this many actions."""
SHARED_START = len(FACTS) * len(SPOKEN)
"""After the facts come the user's last act, the agent's, and `LATE`."""
HISTORY_WIDTH = SHARED_START + 2 * len(ACTS) + len(LATE)
BITS = {
    (fact, slot): 1 << row * len(SPOKEN) + column
    for row, fact in enumerate(FACTS)
    for column, slot in enumerate(SPOKEN)
}


class History:
    """Each method takes a move, and the values that were known before it."""

    def __init__(self) -> None:
        self.lasting = self.of_user = self.of_agent = self.late = self.actions = 0
        self.offered: str | None = None

    @property
    def bits(self) -> int:
        return self.lasting | self.of_user | self.of_agent | self.late

    def _give(self, side: str, slot: str, value: str, known: Mapping[str, str]) -> int:
        if value == DONT_CARE:
            self.lasting |= BITS["user_does_not_care", slot]
        else:
            self.lasting |= BITS[f"{side}_gave", slot]
            self.lasting |= BITS["changed", slot] * (known.get(slot, value) not in (value, DONT_CARE))
        return BITS[f"{side}_just_gave", slot]

    def _ask(self, side: str, slot: str | None) -> int:
        if not slot:
            return 0
        self.lasting |= BITS[f"{side}_asked", slot]
        return BITS[f"{side}_just_asked", slot]

    def agent_said(self, action: Choice, move: Move, known: Mapping[str, str]) -> None:
        """Only the action's own slot counts, though a booking repeats the others."""
        act, slot = action
        self.offered, self.actions = slot if act == "inform" else None, self.actions + 1
        self.late = (1 << sum(count <= self.actions for count in LATE)) - 1 << SHARED_START + 2 * len(ACTS)
        self.of_agent = ACT_BITS[act] << SHARED_START + len(ACTS) | self._ask("agent", move.request)
        if self.offered:
            value = move.inform.get(self.offered, "")
            self.lasting |= BITS["agent_gave_first", self.offered] * (self.offered not in known)
            self.lasting |= BITS["agent_had_no_value", self.offered] * (value == NO_MATCH)
            self.lasting &= ~(BITS["user_denied", self.offered] | BITS["user_thanked", self.offered])
            self.of_agent |= self._give("agent", self.offered, value, known)

    def user_said(self, move: Move, known: Mapping[str, str]) -> None:
        """A denial or thanks is of the slot that the agent has just given, and stands until it is given again."""
        self.of_user = ACT_BITS[move.act] << SHARED_START | self._ask("user", move.request)
        for slot, value in move.inform.items():
            self.of_user |= self._give("user", slot, value, known)
        if self.offered and move.act in ("deny", "thanks"):
            self.lasting |= BITS["user_denied" if move.act == "deny" else "user_thanked", self.offered]

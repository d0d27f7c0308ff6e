"""The rule-based user of Li et al. (2016), which stands for a real one."""

from collections.abc import Callable, Collection, Sequence

from hf_ssn.booking.data.schema import Goal
from hf_ssn.booking.moves import DONT_CARE, NO_MATCH, Move

Choose = Callable[[Sequence[str]], str]


class RuleUser:
    """
    Attributes:
        pending: The slots that it has still to state or to be told.
        asking: The slot that it has requested and not been told.
        record: The last value that either side gave for each slot.
        booked: Whether the agent's last booking met every constraint.
    """

    def __init__(self, goal: Goal, choose: Choose) -> None:
        self.goal, self.choose = goal, choose
        spoken = {slot: goal.constraints[slot] for slot in ("moviename", self._pick(goal.constraints))}
        self.pending = {*goal.constraints, *goal.wanted} - spoken.keys()
        self.asking: str | None = self._pick_ticket_last(goal.wanted)
        self.record: dict[str, str] = {}
        self.booked = False
        self.last = Move("request", spoken, self.asking)

    def _pick(self, slots: Collection[str]) -> str:
        return self.choose(sorted(slots)) if len(slots) > 1 else next(iter(slots))

    def _pick_ticket_last(self, slots: Collection[str]) -> str:
        return self._pick([slot for slot in slots if slot != "ticket"] or slots)

    def _raise(self, slot: str) -> Move:
        if slot not in self.goal.constraints:
            return Move("request", request=slot)
        self.pending.discard(slot)
        return Move("inform", {slot: self.goal.constraints[slot]})

    def _answer(self, slot: str) -> Move:
        if slot in self.goal.constraints or slot in self.pending:
            return self._raise(slot)
        if slot in self.goal.wanted:
            return Move("inform", {slot: self.record[slot]})
        return Move("inform", {slot: DONT_CARE}) if self.asking or self.pending else Move("thanks")

    def _check_booking(self, booking: Move) -> Move:
        if booking.inform["taskcomplete"] == NO_MATCH:
            self.record["ticket"] = NO_MATCH
            self.pending.discard("ticket")
        self.booked = all(
            slot in booking.inform and booking.inform[slot].lower() == value.lower()
            for slot, value in self.goal.constraints.items()
        )
        return Move("thanks" if self.booked else "deny")

    def _hear(self, slot: str, value: str) -> Move:
        self.record[slot] = value
        self.pending.discard(slot)
        if self.goal.constraints.get(slot, value) != value:
            return self._raise(slot)
        if self.asking and self.asking != slot:
            return Move("request", request=self.asking)
        return self._raise(self._pick_ticket_last(self.pending)) if self.pending else Move("thanks")

    def reply(self, move: Move) -> Move:
        self.record.update(self.last.inform)
        if move.request:
            reply = self._answer(move.request)
        elif "taskcomplete" in move.inform:
            reply = self._check_booking(move)
        elif move.inform:
            reply = self._hear(*next(iter(move.inform.items())))
        elif move.act == "confirm_answer":
            reply = self._raise(self._pick(self.pending)) if self.pending else Move("thanks")
        else:
            reply = Move(self.last.act, request=self.asking)
        self.last, self.asking = reply, reply.request
        return reply

    @property
    def satisfied(self) -> bool:
        return (
            self.booked
            and {*self.pending, self.asking} <= {"ticket", None}
            and NO_MATCH not in self.record.values()
            and all(self.record.get(slot, value) == value for slot, value in self.goal.constraints.items())
        )

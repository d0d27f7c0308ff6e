"""One dialogue: what has been said and is known, the features of that, and the rewards."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hf_ssn.booking.data.schema import SLOTS, BookingData, Goal
from hf_ssn.booking.history import HISTORY_WIDTH, History
from hf_ssn.booking.knowledge_base import KnowledgeBase
from hf_ssn.booking.moves import ACTIONS, MOVE_WIDTH, NO_MATCH, Move, move_bits, reply_class, slot_bits
from hf_ssn.booking.user import Choose, RuleUser
from hf_ssn.booking.wording import AGENT, USER, text

MAX_ACTIONS = 21
STEP_REWARD, SUCCESS_REWARD, FAILURE_REWARD = -1.0, 80.0, -40.0

TURN_PLACES = 45
SPARE_PLACE = 2 * MOVE_WIDTH + len(SLOTS)
"""Zero in the agent's state. In the user's view, whether the agent has ever said that no value matches."""
TURN_START = SPARE_PLACE + 1
STATE_WIDTH = TURN_START + TURN_PLACES
PAPER_STATE = (1 << STATE_WIDTH) - 1
GOAL_START = STATE_WIDTH - 1
USER_VIEW_WIDTH = GOAL_START + 2 * len(SLOTS)


class Domain:
    """Booking data, with its knowledge base indexed. With `history`, each state and user's view ends with one."""

    def __init__(self, data: BookingData, history: bool = False) -> None:
        self.knowledge_base, self.goals, self.templates = KnowledgeBase(data.rows), data.goals, data.templates
        self.history, self.state_width = history, STATE_WIDTH + history * HISTORY_WIDTH


class Transition(NamedTuple):
    """One action and what followed.

    Attributes:
        user_view: The world model's input.
        reply: The class of the user's reply.
        moves: The features of every move so far, this reply included.
        utterances: The text of the user's moves among them.
        constraints: The dialogue's `users_values`.
        prompts: With a history, the text of the agent's moves.
    """

    state: int
    action: int
    reward: float
    next_state: int
    done: bool
    user_view: int
    reply: int
    moves: Sequence[int]
    utterances: Sequence[str]
    constraints: Mapping[str, str]
    prompts: Sequence[str] = ()


class Dialogue:
    """The user opens. `step` plays a turn with the rule-based user, and `act` and `hear` are its halves."""

    def __init__(self, domain: Domain, goal: Goal, choose: Choose) -> None:
        self.domain, self.goal, self.user = domain, goal, RuleUser(goal, choose)
        self.moves: list[Move] = []
        self.bits: list[int] = []
        self.texts: list[str] = []
        self.known: dict[str, str] = {}
        self.known_bits = 0
        self.actions: list[int] = []
        self.rewards: list[float] = []
        self.user_views: list[int] = []
        self.done = False
        self.user_bits = (slot_bits(goal.wanted) | slot_bits(goal.constraints) << len(SLOTS)) << GOAL_START
        self.history = History() if domain.history else None
        if self.history:
            self.history.user_said(self.user.last, self.known)
        self._add(self.user.last)
        self.states = [self._features(self.bits[0], 0, 1) | self._past(STATE_WIDTH)]

    def _add(self, move: Move) -> None:
        self.moves.append(move)
        self.bits.append(move_bits(move))
        self.known.update(move.inform)
        self.known_bits |= slot_bits(move.inform)

    def _features(self, first: int, second: int, turn: int) -> int:
        return first | second << MOVE_WIDTH | self.known_bits << 2 * MOVE_WIDTH | 1 << TURN_START + turn

    def _past(self, start: int) -> int:
        return self.history.bits << start if self.history else 0

    def _state(self) -> int:
        return self._features(self.bits[-1], self.bits[-2], len(self.bits)) | self._past(STATE_WIDTH)

    def act(self, action: int) -> Move:
        act, slot = ACTIONS[action]
        informs = act == "inform" and slot
        move = Move(act, self.domain.knowledge_base.fill(informs, self.known)) if informs else Move(act, {}, slot)
        if self.history:
            self.history.agent_said(ACTIONS[action], move, self.known)
        self._add(move)
        self.actions.append(action)
        self.user_bits |= (NO_MATCH in move.inform.values()) << SPARE_PLACE
        view = self._features(self.bits[-2], self.bits[-1], len(self.bits) - 1)
        self.user_views.append(view | self.user_bits | self._past(USER_VIEW_WIDTH))
        return move

    def hear(self, reply: Move, reward: float, done: bool) -> None:
        before = self._state()  # The last state leaves out the reply that ends the dialogue.
        if self.history:
            self.history.user_said(reply, self.known)
        self._add(reply)
        self.states.append(before if done else self._state())
        self.rewards.append(reward)
        self.done = done

    def step(self, action: int) -> None:
        move = self.act(action)
        if len(self.actions) == MAX_ACTIONS:
            self.hear(Move("closing"), FAILURE_REWARD, done=True)
        elif move.act == "thanks":
            self.hear(self.user.reply(move), SUCCESS_REWARD if self.user.satisfied else FAILURE_REWARD, done=True)
        else:
            self.hear(self.user.reply(move), STEP_REWARD, done=False)

    @property
    def success(self) -> bool:
        return self.done and self.rewards[-1] == SUCCESS_REWARD

    def text(self, place: int) -> str:
        """That of `moves[place]`. The user has the even places."""
        return text(self.moves[place], AGENT if place % len(self.moves) % 2 else USER, self.domain.templates)

    def transcript(self) -> str:
        constraints = ", ".join(f"{slot} = {value}" for slot, value in self.goal.constraints.items())
        lines = [f"Goal: {constraints}. Wants: {', '.join(self.goal.wanted)}."]
        lines += [f"{'Agent:' if place % 2 else 'User: '} {self.text(place)}" for place in range(len(self.moves))]
        if self.done:
            lines.append(f"{'Success' if self.success else 'Failure'}, with a reward of {sum(self.rewards):g}.")
        return "\n".join(lines)

    def users_values(self) -> Mapping[str, str]:
        """What a simulated user says of a slot. In D3Q's, one that was wanted and told turns into "I do not care".

        A policy gradient learns to take back an early offer in that way, which no real user allows.
        """
        told = {slot: self.known[slot] for slot in self.goal.wanted if slot in self.known} if self.history else {}
        return {**told, **self.goal.constraints}

    def _texts(self) -> list[str]:
        self.texts += map(self.text, range(len(self.texts), len(self.moves)))
        return self.texts

    def utterances(self) -> list[str]:
        """The user's."""
        return self._texts()[::2]

    def supposing(self, reply: Move) -> Transition:
        """For a judge, after `act`: the step as it would be with this reply. Its outcome is not filled in."""
        texts, state = self._texts(), self.states[-1]
        said = [*self.bits, move_bits(reply)], [*texts[::2], text(reply, USER, self.domain.templates)]
        step = state, self.actions[-1], 0.0, state, False, self.user_views[-1], reply_class(reply)
        return Transition(*step, *said, self.users_values(), texts[1::2])

    def transitions(self) -> list[Transition]:
        utterances, values = self.utterances(), self.users_values()
        prompts = self._texts()[1::2] if self.history else []
        return [
            Transition(
                self.states[step],
                action,
                self.rewards[step],
                self.states[step + 1],
                self.done and step == len(self.actions) - 1,
                self.user_views[step],
                reply_class(self.moves[2 * step + 2]),
                self.bits[: 2 * step + 3],
                utterances[: step + 2],
                values,
                prompts[: step + 1],
            )
            for step, action in enumerate(self.actions)
        ]

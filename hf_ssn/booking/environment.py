"""`hf_ssn/MovieBooking-v0`."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import gymnasium
import numpy as np

from hf_ssn.booking.data.files import load_booking
from hf_ssn.booking.dialogue import Dialogue, Domain
from hf_ssn.booking.moves import ACTIONS, features
from hf_ssn.modeling.errors import InputError


class MovieBookingEnv(gymnasium.Env):
    """Book film tickets for a rule-based user. `reset(options={"goal": n})` chooses the user's goal.

    Actions: 0 to 3 confirm the question, confirm the answer, thank and deny. 4 to 18 inform a slot, where 11 books, and
        19 to 30 request one, in the order of `data/schema.py`. Of several commonest values, the first by name is told.
    Observation: 213 binary features: the act, the informed and the requested slots of the last two moves, the known
        slots, a zero, and the turn.
    Reward: -1 a step, and in its place on the last, 80 for success or -40.
    End: The agent's thanks, or its 21st action, which fails.
    Success: The booking meets every constraint, the user has been told all that they wanted, and no value was missing
        or contradicted.
    `info`: The user's `text`, and on the last step, `success`.

    Args:
        data_dir: A folder of booking data, `movie-booking` to download D3Q's, or by default a small built-in domain.
        history: Add the 254 features of `history.py` to the observation, as a policy of `--learner ppo` needs.
    """

    metadata = {"render_modes": ["ansi", "human"], "render_fps": 1}  # noqa: RUF012

    def __init__(
        self, data_dir: str | PathLike[str] | None = None, render_mode: str | None = None, history: bool = False
    ) -> None:
        self.domain = Domain(load_booking("demo" if data_dir is None else data_dir), history)
        self.render_mode = render_mode
        self.action_space = gymnasium.spaces.Discrete(len(ACTIONS))
        self.observation_space = gymnasium.spaces.Box(0, 1, (self.domain.state_width,), np.float32)
        self.dialogue: Dialogue | None = None
        self.lines_printed = 0

    def _choose(self, options: Sequence[Any]) -> Any:
        return options[int(self.np_random.random() * len(options))]

    def _observe(self, dialogue: Dialogue) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        outcome = {"success": dialogue.success} if dialogue.done else {}
        return features(dialogue.states[-1:], self.domain.state_width)[0], {"text": dialogue.text(-1), **outcome}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        numbers = range(len(self.domain.goals))
        number = options["goal"] if options and "goal" in options else self._choose(numbers)
        if number not in numbers:
            raise InputError(f"goal must be a number from 0 to {numbers[-1]}, not {number!r}.")
        self.dialogue, self.lines_printed = Dialogue(self.domain, self.domain.goals[int(number)], self._choose), 0
        return self._observe(self.dialogue)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """The dialogue is never truncated: running out of turns is a failure, and the turn is among the features."""
        if self.dialogue is None or self.dialogue.done:
            raise gymnasium.error.ResetNeeded("No dialogue is under way. Call reset().")
        if action not in range(len(ACTIONS)):
            raise InputError(f"An action is a number from 0 to {len(ACTIONS) - 1}, not {action!r}.")
        self.dialogue.step(int(action))
        observation, info = self._observe(self.dialogue)
        return observation, self.dialogue.rewards[-1], self.dialogue.done, False, info

    def render(self) -> Any:
        """In the `ansi` mode, return the dialogue so far. In `human`, print what has not been printed of it."""
        if self.render_mode is None:
            return None
        transcript = self.dialogue.transcript() if self.dialogue else ""
        if self.render_mode == "ansi":
            return transcript
        lines = transcript.splitlines()
        for line in lines[self.lines_printed :]:
            print(line)
        self.lines_printed = len(lines)
        return None

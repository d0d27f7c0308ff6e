"""A user's own reward, by its import path. Only a command or a recipe file names one: a stored path is never read."""

import os
import pkgutil
import sys
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from hf_ssn.modeling.errors import InputError, first_line
from hf_ssn.recipes.settings import Settings
from hf_ssn.recipes.unused import Unused
from hf_ssn.training.gan.rewards.base import Reward
from hf_ssn.training.gan.rewards.fixed import FunctionReward


@dataclass(kw_only=True)
class CustomSettings:
    """`custom` is `MODULE:NAME`, of a function as for `FunctionReward`, a `Reward`, or a class of one."""

    custom: str | None = None
    custom_weight: float = 1.0

    def check_custom(self, scores_whole_replies: bool) -> None:
        """Before anything trains."""
        if (own := self.with_custom(None)) and scores_whole_replies and type(own).score is Reward.score:
            raise InputError(f"{self.custom} needs a `score` method here, as whole replies are scored.")

    def with_custom(self, reward: Reward | None) -> Reward | None:
        if not self.custom:
            return reward
        found = _imported(self.custom)
        try:
            found = found() if isinstance(found, type) else found
        except TypeError as error:
            raise InputError(f"{self.custom} cannot be made with no arguments ({error}). Name an instance.") from error
        # A copy, or a reward that learns would carry one seed's training into the next.
        own = deepcopy(found) if isinstance(found, Reward) else FunctionReward(found)
        return own if reward is None else reward + self.custom_weight * own


def unused_custom(settings: Settings) -> Unused:
    return {} if settings["reward"].get("custom") else {"reward.custom_weight": "no custom reward is named"}


def _imported(path: str) -> Any:
    module, _, name = path.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))) or module.endswith(".py"):
        raise InputError(f"custom must be MODULE:NAME, such as rewards:brevity for rewards.py here, not {path!r}.")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # Last, so that a file here cannot stand in for a library.
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot import the reward {path}: {first_line(error)}.") from error
    if not callable(found):
        raise InputError(f"{path} must be a function or a Reward, not {type(found).__name__}.")
    return found

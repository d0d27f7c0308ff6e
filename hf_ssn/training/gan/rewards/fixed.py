"""Rewards that learn nothing."""

import math
import reprlib
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from hf_ssn.modeling.errors import InputError
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward


class ConstantReward(Reward):
    """The same reward for every reply: the control that shows what training does with no signal."""

    name = "constant"

    def __init__(self, value: float = 1.0) -> None:
        super().__init__()
        self.value = value

    def score(self, replies: Replies) -> Tensor:
        return torch.full((len(replies.ids),), float(self.value), device=replies.ids.device)


class FunctionReward(Reward):
    """Any function of text. It gets the keywords `contexts`, `replies` and `acts`, and returns a number a reply.

    Example:
        def brevity(replies, **kwargs):
            return [-len(reply.split()) for reply in replies]

        reward = FunctionReward(brevity)
    """

    def __init__(self, function: Callable[..., Sequence[float]]) -> None:
        super().__init__()
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)

    def describe(self) -> str:
        return f"FunctionReward({self.name})"

    def score(self, replies: Replies) -> Tensor:
        contexts, acts = [list(p.context) for p in replies.prompts], [p.act for p in replies.prompts]
        result = self.function(contexts=contexts, replies=replies.texts, acts=acts)
        try:
            scores = [float(score) for score in result]
        except (TypeError, ValueError):
            scores = []
        if len(scores) != len(contexts) or not all(map(math.isfinite, scores)):
            raise InputError(
                f"The reward function {self.name} must return one finite number for each of the {len(contexts)} "
                f"replies, but it returned {reprlib.repr(result)}."
            )
        return torch.tensor(scores, device=replies.ids.device)

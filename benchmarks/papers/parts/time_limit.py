"""Training for a given time, so that rivals get equal budgets."""

import time
from typing import Any

from transformers import TrainerCallback

UNTIL_STOPPED: dict[str, Any] = {
    "max_steps": 10**6,
    "lr_scheduler_type": "constant",
    "save_strategy": "no",
    "disable_tqdm": True,
}


class TimeLimit(TrainerCallback):
    """Ends training after so many seconds, over which the learning rate falls to zero."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def on_train_begin(self, *args: Any, **kwargs: Any) -> None:
        self.start = time.monotonic()

    def left(self) -> float:
        return max(0.0, 1 - (time.monotonic() - self.start) / self.seconds)

    def on_pre_optimizer_step(self, args: Any, state: Any, control: Any, optimizer: Any, **kwargs: Any) -> None:
        for group in optimizer.param_groups:
            group["lr"] = args.learning_rate * self.left()

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        control.should_training_stop = not self.left()

"""Clocks for code and for trainers."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import Trainer, TrainerCallback
from transformers.trainer_callback import PrinterCallback


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


class Clocks:
    """For each name, the seconds spent and the units of work done."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.units: dict[str, float] = defaultdict(float)

    def add(self, name: str, seconds: float, units: float) -> None:
        self.seconds[name] += seconds
        self.units[name] += units

    @contextmanager
    def timing(self, name: str, units: float = 1) -> Iterator[None]:
        start = now()
        yield
        self.add(name, now() - start, units)

    def __getitem__(self, name: str) -> float:
        """Seconds a unit."""
        return self.seconds[name] / self.units[name]


class EpochClock(TrainerCallback):
    """Times all that happens within a trainer's epochs, and the part in which it waits for data."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.total, self.waiting = trainer, 0.0, 0.0
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(self)

    def run(self) -> float:
        self.total = self.waiting = 0.0
        self.trainer.train()
        return self.total

    def on_epoch_begin(self, *args: Any, **kwargs: Any) -> None:
        self.began = self.step_ended = now()

    def on_step_begin(self, *args: Any, **kwargs: Any) -> None:
        self.waiting += time.perf_counter() - self.step_ended

    def on_step_end(self, *args: Any, **kwargs: Any) -> None:
        self.step_ended = time.perf_counter()

    def on_epoch_end(self, *args: Any, **kwargs: Any) -> None:
        self.total += now() - self.began

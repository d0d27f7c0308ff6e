"""Sharing one job among the processes that `accelerate launch` starts. Only the main one reads and writes."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object

from hf_ssn.modeling.devices import best_device

PATIENCE = timedelta(days=1)
"""How long the others wait while the main process reads a large source."""


class Workers:
    """`device` is this process's own, or None if it is the only one."""

    def __init__(self, shared: bool = True) -> None:
        self.count, self.number, self.device = 1, 0, None
        if shared and int(os.environ.get("WORLD_SIZE", "1")) > 1:
            self._state = state = PartialState(cpu=best_device() == "cpu", timeout=PATIENCE)
            self.count, self.number, self.device = state.num_processes, state.process_index, state.device

    def map(self, work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        """From the main process, the results of up to `count` tasks. The others must `serve` the same work."""
        if self.count == 1 or not tasks:
            return list(map(work, tasks))
        broadcast_object_list([tasks])
        return self._share(work, tasks)

    def _share(self, work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        return gather_object([work(task) for task in tasks[self.number : self.number + 1]])

    def serve(self, work: Callable[[Any], Any]) -> None:
        while tasks := broadcast_object_list([None])[0]:
            self._share(work, tasks)
        self._state.destroy_process_group()

    @contextmanager
    def leading(self) -> Iterator[None]:
        """The others go when the main process is done. If it fails, the launcher stops them."""
        yield
        if self.count > 1:
            broadcast_object_list([None])
            self._state.destroy_process_group()

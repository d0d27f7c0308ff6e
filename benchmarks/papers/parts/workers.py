"""Independent runs, several at a time."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch
from tqdm.auto import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def as_finished(run: Callable[[Job], Result], jobs: Sequence[Job], workers: int) -> Iterator[Result]:
    """Each run has one thread, since these models gain little from more."""
    with multiprocessing.get_context("spawn").Pool(workers, torch.set_num_threads, (1,)) as pool:
        yield from tqdm(pool.imap_unordered(run, jobs), total=len(jobs), desc="Runs")
        pool.close()
        pool.join()  # Or the workers are killed, and leak their semaphores.

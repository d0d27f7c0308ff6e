"""What training needs when `torchrun` or `accelerate launch` starts several processes."""

import dataclasses
import logging
import os
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributed
from transformers import TrainerCallback, TrainingArguments, set_seed

from hf_ssn.modeling.devices import best_device

logger = logging.getLogger(__name__)


def is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def join_processes(args: TrainingArguments) -> TrainingArguments:
    """The arguments with which each launched process has one device, and is connected to the others."""
    if process_count() > args.world_size and best_device() == "cpu":
        # accelerate joins CPU processes only under `use_cpu`. Without it, each would train alone in the same folder.
        args = dataclasses.replace(args, use_cpu=True)
    if args.device.type == "cpu":
        # accelerate calls it cpu:0, to which older Trainers then fail to load the optimiser's state.
        args._setup_devices = torch.device("cpu")
    if args.n_gpu > 1:
        # Trainer would use DataParallel, which cuts every input along its first axis. Ours are not all batches.
        logger.warning(f"Training on one of {args.n_gpu} GPUs. To use them all, start with torchrun or accelerate.")
        args._n_gpu = 1  # `n_gpu` has no setter, and Trainer limits itself in the same way.
    return args


def summed(tensor: Tensor) -> Tensor:
    """The sum over all processes, in place."""
    if distributed.is_available() and distributed.is_initialized():
        distributed.all_reduce(tensor)
    return tensor


def wait_for_all() -> None:
    if distributed.is_available() and distributed.is_initialized():
        distributed.barrier()


def on_main_process(change: Callable[[], object]) -> None:
    """Change shared files once, while no other process looks at them."""
    wait_for_all()
    if is_main_process():
        change()
    wait_for_all()


class SeedEachProcess(TrainerCallback):
    """Trainer seeds all processes alike, so they would draw the same samples and dropout masks."""

    def on_train_begin(self, args: TrainingArguments, *others: Any, **kwargs: Any) -> None:
        if args.world_size > 1:
            set_seed(args.seed + args.process_index)

"""What the trainers share: they take dialogues, and batch them by length."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from datasets import Dataset
from torch.utils.data import Sampler
from transformers import Trainer

BATCHES_PER_POOL = 50


class BucketSampler(Sampler[int]):
    """Shuffled batches of rows with like lengths.

    The order depends only on the seed and the epoch. Trainer's own length grouping draws from the global random
    state, so a run resumed in mid-epoch would see other batches.
    """

    def __init__(self, lengths: Sequence[int], batch_size: int, seed: int) -> None:
        self.lengths = torch.tensor(lengths)
        self.batch_size = batch_size
        self.seed = seed
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self.seed + self.epoch)
        pools = torch.randperm(len(self), generator=generator).split(BATCHES_PER_POOL * self.batch_size)
        rows = torch.cat([pool[self.lengths[pool].argsort(stable=True)] for pool in pools])
        whole = len(rows) - len(rows) % self.batch_size  # A short batch must come last, or it would shift the rest.
        batches = rows[:whole].view(-1, self.batch_size)
        yield from batches[torch.randperm(len(batches), generator=generator)].flatten().tolist()
        yield from rows[whole:].tolist()


class DialogueTrainer(Trainer):
    """A `Trainer` whose datasets are splits from `load_dialogues`. Subclasses derive their own rows from them."""

    def __init__(self, *, train_dataset: Dataset | None, eval_dataset: Dataset | None, **kwargs: Any) -> None:
        train_rows, eval_rows = (None if data is None else self.derive(data) for data in (train_dataset, eval_dataset))
        super().__init__(train_dataset=train_rows, eval_dataset=eval_rows, **kwargs)
        self.args.remove_unused_columns = False  # The collators read text columns, which no `forward` names.

    def derive(self, dialogues: Dataset) -> Dataset:
        """The rows to train or evaluate on."""
        raise NotImplementedError

    def lengths(self, rows: Dataset) -> Sequence[int]:
        """What to bucket the rows by."""
        raise NotImplementedError

    def evaluate(self, eval_dataset: Dataset | None = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        return super().evaluate(None if eval_dataset is None else self.derive(eval_dataset), *args, **kwargs)

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> BucketSampler:
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        rows = self.train_dataset if train_dataset is None else train_dataset
        return BucketSampler(self.lengths(rows), self._train_batch_size, seed)

    def _get_eval_sampler(self, eval_dataset: Dataset) -> BucketSampler:
        return BucketSampler(self.lengths(eval_dataset), self.args.eval_batch_size, seed=0)

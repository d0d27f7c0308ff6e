"""Datasets that go to the Hub privately unless asked otherwise, as does whatever their methods derive from them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from datasets import Dataset, DatasetDict, IterableDataset

from hf_ssn.modeling.hub import open_repo

Data = TypeVar("Data")


def private(data: Data) -> Data:
    """Give a dataset, or each split of a dictionary, its private class, in place. Anything else stays as it is."""
    if isinstance(data, DatasetDict):
        for split in data.values():
            private(split)
    if type(data) in PRIVATE:
        data.__class__ = PRIVATE[type(data)]
    return data


def _giving_private(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return private(method(*args, **kwargs))

    return wrapped


class _Private:
    """`datasets` builds its results with its own classes, not with `type(self)`, so every public method is wrapped."""

    def __init_subclass__(cls) -> None:
        for name in dir(cls):
            if not name.startswith("_") and inspect.isfunction(method := inspect.getattr_static(cls, name)):
                setattr(cls, name, _giving_private(method))

    def push_to_hub(self, repo_id: str, *args: Any, **options: Any) -> Any:
        """As in `datasets`, but the repository must be private unless `private` is False."""
        push = super().push_to_hub  # type: ignore[misc]
        given = inspect.signature(push).bind(repo_id, *args, **options).arguments
        repo = open_repo(repo_id, given.get("private"), given.get("token"), repo_type="dataset")
        return push(repo.id, *args, **options)


class PrivateDataset(_Private, Dataset):
    pass


class PrivateIterableDataset(_Private, IterableDataset):
    pass


class PrivateDatasetDict(_Private, DatasetDict):
    """An empty split is left out of what is saved or pushed, as `datasets` could not load it again."""

    def _filled(self) -> "PrivateDatasetDict":
        return PrivateDatasetDict({name: split for name, split in self.items() if len(split)})

    def save_to_disk(self, *args: Any, **options: Any) -> None:
        DatasetDict.save_to_disk(self._filled(), *args, **options)

    def push_to_hub(self, repo_id: str, *args: Any, **options: Any) -> Any:
        """As in `datasets`, but the repository must be private unless `private` is False."""
        return _Private.push_to_hub(self._filled(), repo_id, *args, **options)


PRIVATE: dict[type, type] = {
    Dataset: PrivateDataset,
    IterableDataset: PrivateIterableDataset,
    DatasetDict: PrivateDatasetDict,
}

"""Corpora by name, from their public homes, and datasets from the Hub. The libraries own the downloads and caches."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from datasets import Dataset, DownloadConfig, DownloadManager, IterableDataset, load_dataset
from datasets.exceptions import DatasetGenerationError, DatasetNotFoundError
from huggingface_hub import dataset_info, hf_hub_download

from hf_ssn.data_scripts.io.files import File, files_in
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import LOG_IN, NO_REVISION, hub_reason

logger = logging.getLogger(__name__)

COMMIT = re.compile("[0-9a-f]{40}")
HUB_ID = re.compile(
    r"(?P<name>\w[\w.-]*/[\w.-]+)(@(?P<revision>[\w./-]+))?(:(?P<config>[\w.-]+))?"
    r"(#(?P<splits>[\w.,]+)(\[:(?P<rows>\d+)\])?)?"
)


def _from_hub(home: str, name: str) -> str:
    repo, revision = home.split("/datasets/")[1].split("/tree/")
    return str(hf_hub_download(repo, name, repo_type="dataset", revision=revision))


def _from_web(home: str, name: str) -> str:
    manager = DownloadManager(download_config=DownloadConfig(use_etag=False))  # A cached copy then needs no network.
    return str(manager.download(f"{home}/{name}"))


@dataclass(frozen=True)
class Corpus:
    credit: str
    licence: str
    home: str
    names: tuple[str, ...]
    fetch: Callable[[str, str], str]

    def download(self) -> list[File]:
        logger.warning(f"{self.credit} is under the licence {self.licence}. It comes from {self.home}.")
        try:
            paths = [Path(self.fetch(self.home, name)) for name in self.names]
        except Exception as error:  # Each library, and each of their HTTP clients, has errors of its own.
            raise InputError(
                f"The download failed ({hub_reason(error)}). Get {', '.join(self.names)} from {self.home}, put "
                "what you get in a folder, and pass that folder as the source: --data FOLDER."
            ) from None
        return [file for path, name in zip(paths, self.names, strict=True) for file in files_in(path, name)]


CORPORA = {
    "dailydialog": Corpus(
        "DailyDialog (Li et al., 2017)",
        "CC BY-NC-SA 4.0, which forbids commercial use",
        "https://huggingface.co/datasets/roskoN/dailydialog/tree/5214b2a66405abf87fd229e5c1007985501ffe3e",
        ("train.zip", "validation.zip", "test.zip"),
        _from_hub,
    ),
    "swda": Corpus(
        "The Switchboard Dialog Act Corpus (Jurafsky et al., 1997; prepared by Christopher Potts)",
        "CC BY-NC-SA 3.0, which forbids commercial use",
        "https://github.com/cgpotts/swda/raw/0cd491b9b890bdae8833c981f846ac517a323e30",
        ("swda.zip",),
        _from_web,
    ),
}
MOVIE_BOOKING = Corpus(
    "The movie-ticket booking data of D3Q (Su et al., 2018) and TC-Bot (Li et al., 2016)",
    "MIT",
    "https://github.com/MiuLab/D3Q/raw/eb9cb05ffc3c22fcd4972371a987dbacab3e4ff6/D3Q/src/deep_dialog/data",
    ("movie_kb.1k.p", "user_goals_first_turn_template.part.movie.v1.p", "dia_act_nl_pairs.v6.json"),
    _from_web,
)


def hub_dataset(source: str) -> Mapping[str, Dataset | IterableDataset]:
    """`source` is as `HUB_ID` says. With a number of rows, those are streamed. `datasets` runs no loading script."""
    found = HUB_ID.fullmatch(source)
    assert found is not None
    name, revision = found["name"], found["revision"]
    if Path(name).exists():
        raise InputError(f"{source}: {NO_REVISION.format(name)}.")
    try:
        if revision and not COMMIT.fullmatch(revision):
            revision = dataset_info(name, revision=revision).sha
        splits = load_dataset(name, found["config"], revision=revision, streaming=bool(found["rows"]))
    except Exception as error:
        reason = hub_reason((isinstance(error, DatasetGenerationError) and error.__cause__) or error)
        advice = f" {LOG_IN}." if isinstance(error, DatasetNotFoundError) and "hf auth" not in reason else ""
        raise InputError(
            f"{source}: no such file or folder, and it did not load from the Hub ({reason}).{advice}"
        ) from None
    cached = (file["filename"] for own in splits.values() for file in getattr(own, "cache_files", ()))
    if revision and not all(revision in path for path in cached):  # After any failure, `datasets` takes its newest.
        raise InputError(f"{source}: the Hub did not give this revision, and the cache's newest is another.")
    wanted = found["splits"].split(",") if found["splits"] else list(splits)
    if missing := [split for split in wanted if split not in splits]:
        raise InputError(f"{source}: there is no split {missing[0]!r}. The splits are: {', '.join(splits)}.")
    return {split: splits[split].take(int(found["rows"])) if found["rows"] else splits[split] for split in wanted}

"""What the `datasets` builders share: the schema, and a cache that follows the files' content."""

import hashlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset, DatasetInfo, GeneratorBasedBuilder, Split, SplitGenerator

from hf_ssn.data_scripts.schema import Dialogue, dialogue_features
from hf_ssn.modeling.errors import InputError

logger = logging.getLogger(__name__)


def content_digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]


def numbered_lines(lines: Iterable[bytes], source: str) -> Iterator[tuple[int, str]]:
    """Each line of UTF-8 that is not blank, with its number in the file."""
    for number, line in enumerate(lines, start=1):
        try:
            text = line.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise InputError(f"{source}, line {number}: this is not UTF-8. Save the file as UTF-8.") from None
        if text:
            yield number, text


class DialogueBuilder(GeneratorBasedBuilder):
    """Builds one table in the files' order, with each dialogue's split as a column. A format implements `read`."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.files = files
        # `datasets` keys its cache on paths, and would serve stale rows after a file or a reader has changed.
        readers = sorted(Path(__file__).parent.glob("*.py"))
        super().__init__(dataset_name="hf_ssn", config_name=content_digest([*files, *readers]))

    def read(self) -> Iterator[Dialogue]:
        raise NotImplementedError

    def acts(self, found: set[str]) -> list[str]:
        """The label map of the corpus, given the acts that it holds."""
        return sorted(found)

    def build(self) -> Dataset:
        self.download_and_prepare()
        self._report()
        return self.as_dataset(Split.TRAIN)

    def stream(self) -> Iterator[Dialogue]:
        """The dialogues one by one, with no table and no cache."""
        yield from self._read_some()
        self._report()

    def _read_some(self) -> Iterator[Dialogue]:
        utterances = 0
        for dialogue in self.read():
            utterances += len(dialogue["utterances"])
            yield dialogue
        if not utterances:
            raise InputError(f"{', '.join(map(str, self.files))}: there are no utterances.")

    def _report(self) -> None:
        if self.info.description:  # What `read` left out. It is kept with the cached table, so every load tells.
            logger.warning(self.info.description)

    def _info(self) -> DatasetInfo:
        return DatasetInfo()  # The features depend on the acts: `_split_generators` sets them, and the cache has them.

    def _split_generators(self, dl_manager: Any) -> list[SplitGenerator]:
        # This first pass also raises a reader's errors as they are: `datasets` hides those from `_generate_examples`.
        names = self.acts({act for dialogue in self._read_some() for act in dialogue["acts"] if act is not None})
        self.info.features = dialogue_features(names)
        return [SplitGenerator(Split.TRAIN, gen_kwargs={"labels": {name: n for n, name in enumerate(names)}})]

    def _generate_examples(self, labels: dict[str | None, int]) -> Iterator[tuple[int, dict[str, Any]]]:
        for key, dialogue in enumerate(self.read()):
            yield key, {**dialogue, "acts": [labels.get(act, -1) for act in dialogue["acts"]]}

"""What a job has scored so far, so that it goes on from there if it is killed."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import datasets

from hf_ssn.data_scripts.builder import PACKAGE


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class Journal:
    """A line for each batch: a digest of its chats, and their verdicts. It holds none of their text.

    Verdicts are used again only for the very same chats, so an edited source is scored from its first change on.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.has_more = file, True
        file.seek(0)

    def recall(self, chats: Any) -> Any:
        """The verdicts on the next batch, if it has them."""
        if self.has_more:
            start, line = self.file.tell(), self.file.readline()
            with suppress(ValueError):  # A line that was cut short.
                digest, verdicts = json.loads(line)
                if digest == _digest(chats) and line.endswith(b"\n"):
                    return verdicts
            self.file.truncate(start)
            self.has_more = False
        return None

    def record(self, chats: Any, verdicts: Any) -> None:
        try:
            self.file.write(f"{json.dumps([_digest(chats), verdicts])}\n".encode())
            self.file.flush()
        except OSError as error:
            with suppress(OSError):  # Closing tries to write the rest.
                self.file.close()
            raise OSError(
                f"{self.file.name}, which holds the job's progress, was not written: {error.strerror}."
            ) from None


@contextmanager
def journal_of(*job: str) -> Iterator[Journal]:
    """That of the job with this source and these settings. It is deleted once the job has ended well."""
    code = [path.read_text(encoding="utf-8") for path in sorted(PACKAGE.glob("modeling/*.py"))]
    path = Path(datasets.config.HF_DATASETS_CACHE, "hf_ssn_jobs", _digest([job, code]))
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with path.open("a+b") as file:
        yield Journal(file)
    path.unlink(missing_ok=True)

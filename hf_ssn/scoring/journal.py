"""What a job has scored so far, so that it goes on from there if it is killed."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import datasets

logger = logging.getLogger(__name__)

MODELING = Path(__file__).parents[1] / "modeling"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class Journal:
    """A line for each batch: its verdicts, and a digest of those and of its chats. It holds none of their text.

    Verdicts are used again only for the very same chats, so an edited source is scored from its first change on.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.has_more = file, True
        file.seek(0)

    def recall(self, chats: Any) -> Any:
        """The verdicts on the next batch, if it has them."""
        if self.has_more:
            start, line = self.file.tell(), self.file.readline()
            with suppress(ValueError, TypeError, RecursionError):  # A line that was cut short or damaged.
                digest, verdicts = json.loads(line)
                if digest == _digest([chats, verdicts]) and line.endswith(b"\n"):
                    return verdicts
            self.file.truncate(start)
            self.has_more = False
        return None

    def record(self, chats: Any, verdicts: Any) -> None:
        try:
            self.file.write(f"{json.dumps([_digest([chats, verdicts]), verdicts])}\n".encode())
            self.file.flush()
        except OSError as error:
            with suppress(OSError):  # Closing tries to write the rest.
                self.file.close()
            raise OSError(
                f"{self.file.name}, which holds the job's progress, was not written: {error.strerror}."
            ) from None


@contextmanager
def journal_of(*job: str) -> Iterator[Journal | None]:
    """Open the progress of the job with this source and these settings. It is deleted once the job has ended well."""
    code = [path.read_text(encoding="utf-8") for path in sorted(MODELING.glob("*.py"))]
    path = Path(datasets.config.HF_DATASETS_CACHE, "hf_ssn_jobs", _digest([job, code]))
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        file = path.open("a+b")
    except OSError as error:
        logger.info(f"If this job is stopped, it will start again: {path.parent} cannot be written ({error.strerror}).")
        yield None
        return
    with file:
        yield Journal(file)
    path.unlink(missing_ok=True)

"""How a command meets the shell: input from a pipe, a reader that leaves early as `head` does, and a failed check."""

import errno
import logging
import os
import re
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
"""What a terminal takes for a command, or reorders the text by."""


class CheckFailed(Exception):
    """The command did its work, and the result is not what was required. It exits 1."""


@contextmanager
def private_folder() -> Iterator[Path]:
    """For users' text. Only this user can read it, and it goes when the command ends or is told to."""
    from hf_ssn.data_scripts.io.writing import scratch_folder

    stops = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]  # Windows lacks the second.
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]  # As it is not under nohup.
    with scratch_folder() as folder:
        for stop in stops:
            signal.signal(stop, signal.default_int_handler)
        try:
            yield folder
        finally:
            for stop in stops:
                signal.signal(stop, signal.SIG_DFL)


@contextmanager
def readable(source: str) -> Iterator[Any]:
    """The source, or for "-" a copy of standard input, since readers go through a source more than once."""
    from hf_ssn.data_scripts.io.files import Copy

    if source != "-":
        yield source
        return
    with private_folder() as folder, (path := folder / "input").open("wb") as copy:
        if sys.platform == "linux":  # There a file needs no name, and then not even a kill leaves it behind.
            path.unlink()
            path = Path(f"/proc/self/fd/{copy.fileno()}")
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        yield Copy(path, "standard input")


def escaped(text: str) -> str:
    """Write control characters as JSON's escapes, so that a line of JSON keeps its value."""
    return CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escaped(super().format(record))


def send(text: str, stream: TextIO) -> None:
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # What Windows says of a closed pipe.
            raise BrokenPipeError from error
        raise


def discard(stream: TextIO) -> None:
    """Send the rest nowhere, or Python would fail again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class OutlivesItsReader:
    """A stream that takes writes after its pipe has closed, so that the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        try:
            send(text, self.stream)
        except BrokenPipeError:
            discard(self.stream)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

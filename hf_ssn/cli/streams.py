"""Standard streams whose reader may leave early, as `head` does."""

import os
from typing import Any, TextIO


def discard(stream: TextIO) -> None:
    """Send the rest nowhere, or Python would fail again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class OutlivesItsReader:
    """A stream that takes writes after its pipe has closed, so that the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
            self.stream.flush()
        except BrokenPipeError:
            discard(self.stream)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

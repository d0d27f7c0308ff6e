"""Plain text with an utterance on each line, by two speakers in turn, and a blank line between dialogues."""

from collections.abc import Iterator

from hf_ssn.data_scripts.reading.base import Format, Message, Thread
from hf_ssn.data_scripts.reading.parts import Part


def read(part: Part) -> Iterator[Thread]:
    blocks = part.blocks()
    if all(not (line.strip() and after.strip()) for line, after in zip(part.top, part.top[1:], strict=False)):
        blocks = iter([[line for block in blocks for line in block]])  # Every line is followed by a blank one.
    for number, block in enumerate(filter(None, blocks), start=1):
        yield Thread(f"{part.title}-{number}", block[0][0], [Message("", None, text, place=at) for at, text in block])


# Any text could be this, so it is read so only when that is asked for.
FORMAT = Format("lines", lambda part: False, read, holds="text", general=True, has_records=False)

"""The encodings in which Excel, Notepad and everything else save text."""

import math
import re
from functools import partial
from typing import IO

from charset_normalizer import from_bytes

# With more to choose from, the detector garbles short texts. UTF-8 comes first, as the others also fit what is UTF-8.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be"]
SAMPLE_BYTES = 1 << 16
WHOLE_CHARACTERS = re.compile(rb"(?s)(?:..)*[\0-\x7f]{2}")  # In any of these encodings.

NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # The range is what "surrogateescape" makes of stray bytes.
# How UTF-8 and the code pages of other regions look when they are taken for Windows-1252.
NOT_WESTERN = re.compile(
    f"{NOT_TEXT.pattern}|[ÂÃ][\xa0-\xbf]|â€|ðŸ|[À-ÿ]{{4}}|[¢-ÿ]{{6}}|[a-z][¿¹³][a-zà-ÿ]|[‚ƒ][¡-ÿ][‚ƒ]"
)


def encoding_of(stream: IO[bytes]) -> str:
    """As the first stretch of the stream that is not plain ASCII tells."""
    chunks = iter(partial(stream.read, SAMPLE_BYTES), b"")
    sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
    if len(sample) == SAMPLE_BYTES:
        sample = whole[0] if (whole := WHOLE_CHARACTERS.match(sample)) else b""
    choices = WIDE_ENCODINGS if b"\0" in sample[:4] else ENCODINGS
    found = from_bytes(sample, cp_isolation=choices, threshold=math.inf, preemptive_behaviour=False)
    fitting = [name for match in found for name in match.could_be_from_charset]
    return "utf_8" if "utf_8" in fitting or not fitting else fitting[0]


def misread_at(text: str, encoding: str) -> int | None:
    """Where a text shows that it is not in the encoding in which it was read."""
    fault = (NOT_WESTERN if encoding == "cp1252" else NOT_TEXT).search(text)
    return fault.start() if fault else None

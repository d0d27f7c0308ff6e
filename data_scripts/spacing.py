"""Where words end, and normal spacing for corpora that come tokenized, so that models read what people type."""

import re
from typing import Any

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, where a character counts as a word.
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}][^\s{UNSPACED}]*")
PLAIN_PUNCTUATION = str.maketrans("’‘′。、", "'''.,")
RESPACINGS: dict[str, Any] = {
    r"(?i)(?<=\w) ?' (s|t|m|d|ll|ve|re|clock|am|mon)\b": lambda match: "'" + match[1].lower(),
    r"(?<=\w) (?=(?:n't|'(?:s|t|m|d|ll|ve|re))\b)": "",
    r"(?<=s) '(?= )": "'",
    r'" ([^"]*) "': r'"\1"',
    r"(?<=\d) \. (?=\d\d\b)": ".",
    r" (?=[.,!?;:%)”])|(?<=[($£¥“]) ": "",
    r"(?<=[A-Za-z]{2}\.)(?=[A-Z])": " ",
}
PATTERNS = [(re.compile(pattern), replacement) for pattern, replacement in RESPACINGS.items()]


def respace(text: str) -> str:
    """`I ’ m fine , thanks .` becomes `I'm fine, thanks.`"""
    text = text.strip()
    if not text.isascii():
        text = text.translate(PLAIN_PUNCTUATION)
    for pattern, replacement in PATTERNS:
        text = pattern.sub(replacement, text)
    return text

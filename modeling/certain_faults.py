"""The faults that a rule finds with certainty, besides those of language."""

import re
from collections.abc import Sequence

from .messages import NOTHING
from .speakers import system_of
from .verdicts import NO_REPLY

TEMPLATE_TOKEN = re.compile(r"<[|\uff5c][^\s<>]{2,40}[|\uff5c]>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>")
CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)


def certain_fault(texts: Sequence[str], speakers: Sequence[str], turn: range) -> str | None:
    """Name a turn's fault if it is a program's nothing, or shows a template's token that nobody has brought up.

    Args:
        turn: The indexes of its utterances.
    """
    if NOTHING.fullmatch(text := "\n".join(texts[turn.start : turn.stop])):
        return NO_REPLY
    if not TEMPLATE_TOKEN.search(CODE.sub("", text)):
        return None
    others = (texts[index] for index in range(turn.start) if speakers[index] != speakers[turn.start])
    return None if any(map(TEMPLATE_TOKEN.search, (system_of(texts[: turn.stop]), *others))) else "leak"

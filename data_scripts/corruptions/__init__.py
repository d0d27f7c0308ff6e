"""The kinds of fault that a scorer learns and is measured on. A new one is a file here, and a line in `CORRUPTIONS`."""

from hf_ssn.data_scripts.corruptions import echo, generic, keyword, misplaced, repetition, scrambled
from hf_ssn.data_scripts.corruptions.base import Corruption

# Random draws follow this order, so a new kind goes last. The first is the one that calibration weighs most.
CORRUPTIONS: tuple[type[Corruption], ...] = (
    misplaced.RandomReply,
    misplaced.LaterTurn,
    echo.Echo,
    generic.Generic,
    scrambled.Scrambled,
    repetition.Repeated,
    repetition.Stuttered,
    echo.PartialEcho,
    keyword.Keyword,
)

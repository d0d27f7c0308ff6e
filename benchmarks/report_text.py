"""Figures, replies and tables as Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import Any


def figure(measures: dict[str, Any], name: str, digits: int = 3) -> str:
    """With its interval, if it has one."""
    if name not in measures:
        return ""
    low, high = measures.get("intervals", {}).get(name, (None, None))
    text = f"{measures[name]:.{digits}f}" + ("" if low is None else f" [{low:.{digits}f}, {high:.{digits}f}]")
    return re.sub(r"\b0\.", ".", text)


def escaped(text: str) -> str:
    """A reply stays text, whatever Markdown or HTML it spells."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)

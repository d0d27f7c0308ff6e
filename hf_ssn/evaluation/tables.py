"""Figures, replies and tables as Markdown."""

import re
from collections.abc import Iterable, Sequence
from typing import Any


def figure(metrics: dict[str, Any], name: str, digits: int = 3) -> str:
    """With its interval, if it has one."""
    if metrics.get(name) is None:
        return ""
    text = f"{metrics[name]:.{digits}f}"
    if name in metrics.get("intervals", {}):
        low, high = metrics["intervals"][name]
        text += f" [{low:.{digits}f}, {high:.{digits}f}]"
    return re.sub(r"\b0\.", ".", text)


def escaped(text: str) -> str:
    """A reply stays text, whatever Markdown or HTML it spells."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return f"### {title}\n\n{grid(header, rows)}\n"

"""Learning curves, as a table and as a plot."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.modeling.errors import require

Curve = Sequence[Mapping[str, Any]]


def write_curve(curve: Curve, path: Path) -> None:
    with whole_or_nothing(path) as partial, partial.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for point in curve for name in point)))
        writer.writeheader()
        writer.writerows(curve)


def read_curve(path: Path) -> list[dict[str, float]]:
    points = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    return [{name: json.loads(value) for name, value in point.items() if value} for point in points]


def plot_curves(panels: Mapping[str, Mapping[str, Sequence[Curve]]], path: Path) -> None:
    """In each panel, each agent's mean success over its runs, with their range shaded."""
    require("matplotlib", "booking")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6 * len(panels), 4.2), layout="constrained")
    for axes, (title, agents) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for name, runs in agents.items():
            epochs = [point["epoch"] for point in runs[0]]
            success = np.array([[point["success"] for point in run] for run in runs])
            (line,) = axes.plot(epochs, success.mean(axis=0), label=name, marker=".")
            axes.fill_between(epochs, success.min(axis=0), success.max(axis=0), color=line.get_color(), alpha=0.1, lw=0)
        axes.set(title=title, xlabel="Epoch", ylabel="Success", ylim=(0, 1))
        axes.legend(loc="lower right", fontsize="small")
    figure.savefig(path, dpi=110)

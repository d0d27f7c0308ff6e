"""What a gate wins back as the world model gets worse: python -m benchmarks.papers.gates --data DIR --output-dir DIR

Every agent is of `--learner ppo`. It writes gates.png. Each run has a folder of its own, so the same command resumes.
"""

import argparse
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure

from benchmarks import recording
from benchmarks.papers.parts.booking import Runs, curves, success
from hf_ssn.evaluation.tables import figure, table

GATES: dict[str, dict[str, Any]] = {
    "No gate": {"agent": "ddq"},
    "Random": {"agent": "d3q", "gate": "random"},
    "D3Q's": {"agent": "d3q"},
    "The SSN's": {"agent": "d3q-ssn"},
}
WAYS = {
    "noise": ("Corrupted replies", "reply_error"),
    "examples": ("Less data", "outcome_error"),
    "hidden_size": ("A smaller model", "outcome_error"),
}
"""For each setting of the world model, its title and the error that it raises most."""
LEVELS = ["noise=0.4", "noise=0.6", "noise=0.7", "examples=800", "examples=500", "hidden_size=15", "hidden_size=5"]
WHOLE = "As it is"

Results = dict[tuple[str, str], Runs]


def settings_of(level: str) -> dict[str, str]:
    way, _, value = level.partition("=")
    return {} if level == WHOLE else {f"world_{way}": value}


def last(runs: Runs, name: str) -> list[float]:
    return [run[-1][name] for run in runs if name in run[-1]]


def error(results: Results, level: str, name: str) -> float:
    """That of the ungated planner's world model, over its evaluations."""
    return fmean(point[name] for run in results[level, "No gate"] for point in run if name in point)


def markdown(results: Results, levels: list[str], gates: list[str]) -> str:
    rows, whole = [], fmean(last(results[WHOLE, "No gate"], "success"))
    for level in levels:
        own = {name: error(results, level, name) for name in ("reply_error", "outcome_error")}
        own["lost"] = whole - fmean(last(results[level, "No gate"], "success"))
        cells = [success(last(results[level, gate], "success")) for gate in gates]
        rows.append([level, *(figure(own, name) for name in own), *cells])
    return table("Success", ["World model", "Reply error", "Outcome error", "Lost with no gate", *gates], rows)


def plot(results: Results, levels: list[str], gates: list[str], path: Path) -> None:
    ways = [way for way in WAYS if any(level.startswith(way) for level in levels)]
    drawing = Figure(figsize=(4.5 * len(ways), 3.8), layout="constrained")
    for axes, way in zip(drawing.subplots(1, len(ways), squeeze=False)[0], ways, strict=True):
        title, name = WAYS[way]
        steps = sorted((error(results, own, name), own) for own in levels if own == WHOLE or own.startswith(way))
        places = [place for place, _ in steps]
        for gate in gates:
            seeds = [last(results[level, gate], "success") for _, level in steps]
            (line,) = axes.plot(places, list(map(fmean, seeds)), marker="o", label=gate)
            axes.fill_between(places, list(map(min, seeds)), list(map(max, seeds)), color=line.get_color(), alpha=0.1)
        axes.set(title=title, xlabel=name.replace("_", " ").capitalize(), ylabel="Success", ylim=(0, 1))
        axes.legend(loc="lower left", fontsize="small")
    drawing.savefig(path, dpi=100)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR")
    parser.add_argument("--output-dir", required=True, type=Path, metavar="DIR")
    parser.add_argument("--levels", nargs="+", default=LEVELS, metavar="WAY=VALUE", help=f"ways: {', '.join(WAYS)}")
    parser.add_argument("--gates", nargs="+", choices=GATES, default=list(GATES))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=120)
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one thread")
    args, recorder = recording.parse(parser, "papers.gates", words)
    if wrong := [level for level in args.levels if level.partition("=")[0] not in WAYS]:
        parser.error(f"{wrong[0]}: the ways are {', '.join(WAYS)}.")
    levels, gates = [WHOLE, *args.levels], list(dict.fromkeys(["No gate", *args.gates]))
    common = {"learner": "ppo", "epochs": args.epochs, "eval_every": max(1, args.epochs // 3)}
    rows = {(level, gate): common | settings_of(level) | GATES[gate] for level, gate in product(levels, gates)}
    results = curves(rows, args)
    plot(results, levels, gates, args.output_dir / "gates.png")
    print(text := markdown(results, levels, gates))
    recorder.write(text, threads=1)


if __name__ == "__main__":
    main()

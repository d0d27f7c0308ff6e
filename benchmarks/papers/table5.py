"""Table 5 of "Self-Supervised Dialogue Learning": python -m benchmarks.papers.table5 --data DIR --output-dir DIR

It writes table5.md and table5.png. Each run has a folder of its own, so the same command resumes.
"""

import argparse
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import recording
from benchmarks.papers.parts.booking import Runs, curves, success
from hf_ssn.booking.curves import plot_curves
from hf_ssn.evaluation.tables import figure, table

ROWS: dict[str, dict[str, Any]] = {
    "D3Q": {"agent": "d3q"},
    "D3Q-SSN": {"agent": "d3q-ssn"},
    "D3Q, fixed": {"agent": "d3q", "fixed_discriminator": True},
    "D3Q-SSN, fixed": {"agent": "d3q-ssn", "fixed_discriminator": True},
    "D3Q-SSN, random gate": {"agent": "d3q-ssn", "gate": "random"},
    "DDQ": {"agent": "ddq"},
    "DQN, equal real experience": {"agent": "dqn", "planning_steps": 1},
    "DQN, with the gradient steps of K = 10 too": {"agent": "dqn", "planning_steps": 1, "updates_as_for": 10},
    "DQN, K times as much": {"agent": "dqn"},
    "PPO": {"agent": "ddq", "learner": "ppo", "planning_steps": 50},
    "PPO-SSN": {"agent": "d3q-ssn", "learner": "ppo", "planning_steps": 50},
}
# Success, reward and turns at epochs 100, 200 and 300.
PUBLISHED = {
    ("D3Q", 5): (".7467 / 43.59 / 14.03", ".6800 / 34.64 / 15.92", ".7200 / 40.85 / 13.11"),
    ("D3Q-SSN", 5): (".7600 / 45.71 / 13.52", ".7400 / 42.93 / 14.80", ".7633 / 46.16 / 15.24"),
    ("D3Q, fixed", 5): (".6800 / 33.86 / 17.48", ".7000 / 36.57 / 16.85", ".6933 / 35.67 / 17.06"),
    ("D3Q-SSN, fixed", 5): (".6633 / 32.04 / 16.21", ".7133 / 36.71 / 17.74", ".7067 / 36.03 / 12.91"),
    ("D3Q", 10): (".6333 / 28.99 / 16.01", ".7000 / 37.24 / 15.52", ".6667 / 33.09 / 15.83"),
    ("D3Q-SSN", 10): (".7800 / 48.71 / 15.84", ".8733 / 56.15 / 19.57", ".8067 / 50.29 / 16.48"),
    ("D3Q, fixed", 10): (".7133 / 36.36 / 20.48", ".8400 / 54.87 / 20.48", ".7400 / 42.89 / 13.81"),
    ("D3Q-SSN, fixed", 10): (".7367 / 42.30 / 14.79", ".8300 / 52.92 / 18.16", ".7933 / 48.05 / 13.73"),
}
PUBLISHED_EPOCHS = (100, 200, 300)
POINTS = 12


def report(results: dict[tuple[str, int], Runs], epochs: list[int]) -> str:
    parts = []
    for epoch in epochs:
        rows = []
        for (name, steps), runs in results.items():
            points = [next(point for point in run if point["epoch"] == epoch) for run in runs]
            own = {key: [point[key] for point in points if key in point] for key in points[0]}
            so_far = [point for run in runs for point in run if point["epoch"] <= epoch and "simulated" in point]
            tried, admitted = (sum(point[key] for point in so_far) for key in ("simulated", "admitted"))
            cells = [success(own["success"]), figure({"worst": min(own["success"])}, "worst")]
            cells += [f"{fmean(own[key]):.1f}" for key in ("reward", "turns")]
            cells += [f"{fmean(own['real_transitions']):,.0f}", f"{admitted / tried:.0%}" if tried else ""]
            published = dict(zip(PUBLISHED_EPOCHS, PUBLISHED.get((name, steps), ()), strict=False))
            rows.append([name, str(steps), *cells, published.get(epoch, "")])
        header = ["Agent", "K", "Success", "Worst seed", "Reward", "Turns", "Real transitions", "Admitted", "Published"]
        parts.append(table(f"Epoch {epoch}", header, rows))
    return "\n".join(parts)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR")
    parser.add_argument("--output-dir", required=True, type=Path, metavar="DIR")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--planning-steps", nargs="+", type=int, default=[5, 10])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--epochs", type=int, default=300, help=f"a multiple of {POINTS}")
    parser.add_argument("--reference", action="store_true", help="behave as D3Q's own code does")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one thread")
    args, recorder = recording.parse(parser, "papers.table5", words)
    if args.epochs % POINTS:
        parser.error(f"--epochs must be a multiple of {POINTS}.")
    common = {"epochs": args.epochs, "eval_every": args.epochs // POINTS, "reference": args.reference}
    # An agent whose row fixes its planning steps runs once, however many are asked for.
    pairs = ((name, ROWS[name].get("planning_steps", steps)) for steps in args.planning_steps for name in args.rows)
    results = curves({row: {**common, "planning_steps": row[1], **ROWS[row[0]]} for row in pairs}, args)
    panels = {
        f"{steps} planning steps": {
            name: runs for (name, own), runs in results.items() if own == steps or "planning_steps" in ROWS[name]
        }
        for steps in args.planning_steps
    }
    plot_curves(panels, args.output_dir / "table5.png")
    text = report(results, [args.epochs * n // 3 for n in (1, 2, 3)])
    (args.output_dir / "table5.md").write_text(text)
    print(text)
    recorder.write(text, threads=1)


if __name__ == "__main__":
    main()

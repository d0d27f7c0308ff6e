"""Rebuild the ready scorer: python -m scripts.ready_scorer --data CORPORA --work-dir DIR

The same command resumes a stopped build. On a CPU, `torchrun --nproc-per-node CORES -m scripts.ready_scorer` is faster.
"""

import argparse
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import torch

from hf_ssn.scoring.scorer import CoherenceScorer
from hf_ssn.training.processes import is_main_process, process_count
from scripts.labelled_data.lessons import real
from scripts.ready_scorer.calibration import calibrate
from scripts.ready_scorer.curriculum import ROUNDS, lesson_round, order_stage
from scripts.ready_scorer.packing import pack
from scripts.ready_scorer.training import train_stage

AGENTS = ("tau_retail", "chatchecker")


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="CORPORA", help="the folder of public corpora")
    parser.add_argument("--work-dir", type=Path, required=True, metavar="DIR", help="where each stage is kept")
    parser.add_argument(
        "--rounds", type=int, choices=range(1, ROUNDS + 1), default=ROUNDS, help="of lessons (default: %(default)s)"
    )
    parser.add_argument("--without-order", action="store_true", help="leave the order stage out, to see what it adds")
    parser.add_argument("--output", type=Path, metavar="DIR", help="by default, `scorer` in the work folder")
    args = parser.parse_args(words)
    adapter: Any = None
    if not args.without_order:
        adapter = train_stage(args.work_dir / "order", None, partial(order_stage, args.data, Random(0)), seed=0)
    for number in range(1, args.rounds + 1):
        draw = partial(lesson_round, args.data, number - 1, Random(number))
        adapter = train_stage(args.work_dir / f"round-{number}", adapter, draw, seed=number)
    if is_main_process():
        torch.set_num_threads(torch.get_num_threads() * process_count())  # The other processes have ended.
        logs = [chat for chat in real(args.data, "validation") if chat["corpus"] in AGENTS]
        pack(adapter, uncalibrated := args.work_dir / "uncalibrated", {})
        lines, pushback_cost = calibrate(CoherenceScorer(uncalibrated, bf16=True), logs)
        pack(adapter, args.output or args.work_dir / "scorer", lines, pushback_cost=pushback_cost)


if __name__ == "__main__":
    main()

"""Booking runs for several seeds, in worker processes."""

import os
from argparse import Namespace
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.papers.parts.resuming import folder_name
from benchmarks.papers.parts.workers import as_finished
from hf_ssn.booking.curves import read_curve
from hf_ssn.booking.data.files import load_booking
from hf_ssn.evaluation.runs import seed_folder
from hf_ssn.evaluation.statistics import over_seeds
from hf_ssn.evaluation.tables import figure
from hf_ssn.recipes import booking

Runs = list[list[dict[str, float]]]
Row = TypeVar("Row", bound=tuple[Any, ...])


def _train(job: tuple[str, Path, dict[str, Any]]) -> None:
    source, folder, settings = job
    data = load_booking(source)
    run = booking.prepare(data, folder, settings, overwrite=False)
    if not run.done:
        booking.train(run, data)


def curves(rows: Mapping[Row, dict[str, Any]], args: Namespace) -> dict[Row, Runs]:
    """From each row's settings to its seeds' curves. `hf-ssn evaluate` takes the rows' folders."""
    folders = {
        (row, seed): seed_folder(args.output_dir / folder_name(" ".join(map(str, row))), seed)
        for seed, row in product(range(args.seeds), rows)
    }
    jobs = [(args.data, folder, rows[row] | {"seed": seed}) for (row, seed), folder in folders.items()]
    os.environ["TQDM_DISABLE"] = "1"  # For the workers, whose bars would overwrite one another.
    list(as_finished(_train, jobs, args.jobs))
    return {row: [read_curve(folders[row, seed] / "curve.csv") for seed in range(args.seeds)] for row in rows}


def success(values: list[float]) -> str:
    """The mean over seeds, with a 95% interval by Student's t."""
    found = over_seeds([{"mean": float(value)} for value in values])
    found["intervals"] = {name: (max(0, low), min(1, high)) for name, (low, high) in found["intervals"].items()}
    return figure(found, "mean")

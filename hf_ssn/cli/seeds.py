"""`--seeds`: one command for several runs that differ only in their seed."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from hf_ssn.evaluation.runs import seed_folder
from hf_ssn.modeling.errors import InputError
from hf_ssn.training.processes import on_main_process


def each_seed(args: Namespace, seeds: Sequence[int], run: Callable[[Namespace], dict[str, Any]]) -> dict[str, Any]:
    """What each run prints, under its folder's name. With `args.keeps`, `run` leaves the same run, finished, as it is.

    Until the last seed ends, a mark in DIR shows each one that has, so that repeating --overwrite resumes too.
    """
    if any(name.rpartition(".")[2] == "seed" for name in args.settings):
        raise InputError("Pass --seed or --seeds, not both.")
    if len(set(seeds)) < len(seeds) or not all(0 <= seed < 2**32 for seed in seeds):
        raise InputError(f"seeds must differ, and be from 0 to {2**32 - 1}, not {list(seeds)}.")
    printed, marks = {}, {seed: args.output_dir / f".seed-{seed}-replaced" for seed in seeds}
    for seed in seeds:
        folder = seed_folder(args.output_dir, seed)
        own = {"output_dir": folder, "settings": args.settings | {"seed": seed}}
        own["keeps"] = not args.overwrite or marks[seed].exists()
        printed[folder.name] = run(Namespace(**vars(args) | own))
        if args.overwrite:
            on_main_process(marks[seed].touch)
    on_main_process(lambda: [mark.unlink(missing_ok=True) for mark in marks.values()])
    return printed

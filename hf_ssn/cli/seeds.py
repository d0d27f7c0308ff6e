"""`--seeds`: one command for several runs that differ only in their seed."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from hf_ssn.evaluation.runs import seed_folder
from hf_ssn.modeling.errors import InputError


def each_seed(args: Namespace, seeds: Sequence[int], run: Callable[[Namespace], dict[str, Any]]) -> dict[str, Any]:
    """What each run prints, under its folder's name. `run` leaves a finished one as it is, if `args.seeds` is set."""
    if any(name.rpartition(".")[2] == "seed" for name in args.settings):
        raise InputError("Pass --seed or --seeds, not both.")
    if len(set(seeds)) < len(seeds) or not all(0 <= seed < 2**32 for seed in seeds):
        raise InputError(f"seeds must differ, and be from 0 to {2**32 - 1}, not {list(seeds)}.")
    printed = {}
    for seed in seeds:
        folder = seed_folder(args.output_dir, seed)
        own = {"output_dir": folder, "settings": args.settings | {"seed": seed}, "seeds": seeds}
        printed[folder.name] = run(Namespace(**vars(args) | own))
    return printed

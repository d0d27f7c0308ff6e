"""`hf-ssn compare` and `hf-ssn tally`: evaluation by people."""

import json
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from hf_ssn.data_scripts.io.columns import parse_columns
from hf_ssn.data_scripts.io.writing import check_outside
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.evaluation.comparisons import MAX_SYSTEMS, check_outputs, read_key, read_votes, write_comparison
from hf_ssn.evaluation.conversations import continuations, distinct_contexts, transcript
from hf_ssn.evaluation.held_out import load_as_trained
from hf_ssn.evaluation.votes import vote_metrics
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model, on_best_device


def _check_different(paths: list[Path] | list[str]) -> None:
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError(f"One of these is given twice: {', '.join(map(str, paths))}.")


def compare(args: Namespace) -> Iterator[str]:
    if not 2 <= len(args.models) <= MAX_SYSTEMS:
        raise InputError(f"Compare from 2 to {MAX_SYSTEMS} generators, not {len(args.models)}.")
    if min(args.items, args.turns) < 1:
        raise InputError("--items and --turns must be at least 1.")
    _check_different(args.models)
    check_outputs(args.output, args.key)
    check_outside(args.data, args.output)
    check_outside(args.data, args.key)
    models = {path: on_best_device(*load_model(path, Generator)) for path in args.models}
    generators = [model for model, _ in models.values()]
    configs = [generator.config for generator in generators]
    data = load_as_trained(args.data, configs, parse_columns(args.columns), args.split_seed, args.format)
    if not (contexts := distinct_contexts(without_copies(data["test"], data["train"]), args.items)):
        raise InputError("The test split has no dialogue with a reply, apart from copies of training dialogues.")
    replies = {path: continuations(*model, contexts, args.turns, args.sample) for path, model in models.items()}
    write_comparison(list(map(transcript, contexts)), replies, args.output, args.key)
    yield json.dumps({"sheet": str(args.output), "key": str(args.key), "items": len(contexts)}, ensure_ascii=False)


def tally(args: Namespace) -> Iterator[str]:
    _check_different(args.sheets)
    key = read_key(args.key)
    systems = sorted({name for names in key.values() for name in names})
    metrics = vote_metrics([read_votes(path, key) for path in args.sheets], systems)
    yield json.dumps(metrics, indent=2, ensure_ascii=False)

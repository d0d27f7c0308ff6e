"""`hf-ssn evaluate`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from hf_ssn.cli.streams import readable
from hf_ssn.data_scripts.corpora import ratings
from hf_ssn.data_scripts.io.columns import ROLES, parse_columns
from hf_ssn.data_scripts.io.writing import check_output
from hf_ssn.data_scripts.labels import read_labels
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.evaluation.held_out import load_as_trained
from hf_ssn.evaluation.reports import report
from hf_ssn.evaluation.runs import compare_runs, seed_folders
from hf_ssn.evaluation.scorers import scorer_metrics
from hf_ssn.evaluation.thresholds import label_metrics
from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import DialogueModel
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.scorer import Scorer, ScoringModel
from hf_ssn.scoring.job import Job
from hf_ssn.scoring.scorer import CoherenceScorer


def _on_labels(args: Namespace) -> dict[str, Any]:
    if args.data or args.ratings or args.cosine or args.split or args.keep_copies or args.split_seed is not None:
        raise InputError("--labels is measured by itself. It takes only --columns, --format, --broken and --speaker.")
    columns = parse_columns(args.columns, [*ROLES, "label"])
    column = next(iter(columns.pop("label", ())), None)
    with readable(args.labels) as source:
        builder = find_builder(source, columns, format=args.format)
        labelled = read_labels(builder, column, args.broken)
        job = Job(CoherenceScorer(args.model), speaker=args.speaker)
        job.check(builder.read())
    return label_metrics(job, labelled)


def _side_by_side(args: Namespace) -> str:
    if args.labels or args.ratings or args.cosine or args.keep_copies or args.broken or args.speaker:
        raise InputError("Runs are compared on --data alone. Measure a single model on ratings, labels or copies.")
    if args.report:
        check_output(args.data, args.report, args.overwrite)
    options = {"split": args.split or "test", "scorer": args.scorer, "contexts": args.contexts}
    reading = {"columns": parse_columns(args.columns), "split_seed": args.split_seed, "format": args.format}
    comparison = compare_runs(args.models, args.data, **options, **reading)
    if args.report:
        comparison.save(args.report, args.overwrite)
    return str(comparison) if args.on_terminal else json.dumps(comparison.runs, indent=2, ensure_ascii=False)


def evaluate(args: Namespace) -> Iterator[str]:
    if len(args.models) > 1 or any(map(seed_folders, args.models)) or args.report or args.scorer or args.contexts:
        yield _side_by_side(args)
        return
    args.model = next(iter(args.models), None)
    if args.labels:
        yield json.dumps(_on_labels(args), indent=2, ensure_ascii=False)
        return
    if not args.data and not args.ratings:
        raise InputError("Pass --data SOURCE, or for a scorer, --ratings FILE or --labels SOURCE.")
    if args.broken or args.speaker:
        raise InputError("--broken and --speaker need --labels SOURCE.")
    if not args.data and (args.split or args.keep_copies or args.format or args.split_seed is not None):
        raise InputError("--split, --keep-copies, --format and --split-seed need --data SOURCE.")
    columns = parse_columns(args.columns, [*(ROLES if args.data else ()), *(ratings.COLUMNS if args.ratings else ())])
    rating_columns = {role: columns.pop(role) for role in ratings.COLUMNS if role in columns}
    rated = [item for path in args.ratings for item in ratings.read_ratings(path, rating_columns)]
    kind = ScoringModel if rated or args.cosine else DialogueModel
    model, tokenizer = on_best_device(*load_model(READY if args.model is None else args.model, kind))
    if args.data:
        corpus = load_as_trained(args.data, [model.config], columns, args.split_seed, args.format)
        metrics = report(
            model, tokenizer, corpus, args.split or "test", args.keep_copies, rated=rated, cosine=args.cosine
        )
    else:
        metrics = scorer_metrics(Scorer(model, tokenizer), [], [], rated, args.cosine)
    yield json.dumps(metrics, indent=2, ensure_ascii=False)

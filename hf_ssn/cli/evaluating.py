"""`hf-ssn evaluate`."""

import json
from argparse import Namespace
from collections.abc import Iterator

from hf_ssn.data_scripts.corpora import ratings
from hf_ssn.data_scripts.io.columns import ROLES, parse_columns
from hf_ssn.evaluation.held_out import load_as_trained
from hf_ssn.evaluation.reports import report
from hf_ssn.evaluation.scorers import scorer_metrics
from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import DialogueModel
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.scorer import Scorer, ScoringModel


def evaluate(args: Namespace) -> Iterator[str]:
    if not args.data and not args.ratings:
        raise InputError("Pass --data SOURCE, or for a scorer, --ratings FILE.")
    if not args.data and (args.split or args.keep_copies or args.format or args.split_seed is not None):
        raise InputError("--split, --keep-copies, --format and --split-seed need --data SOURCE.")
    columns = parse_columns(args.columns, [*(ROLES if args.data else ()), *(ratings.COLUMNS if args.ratings else ())])
    rating_columns = {role: columns.pop(role) for role in ratings.COLUMNS if role in columns}
    rated = [item for path in args.ratings for item in ratings.read_ratings(path, rating_columns)]
    kind = ScoringModel if rated or args.cosine else DialogueModel
    model, tokenizer = on_best_device(*load_model(READY if args.model is None else args.model, kind))
    if args.data:
        corpus = load_as_trained(args.data, [model], columns, args.split_seed, args.format)
        metrics = report(
            model, tokenizer, corpus, args.split or "test", args.keep_copies, rated=rated, cosine=args.cosine
        )
    else:
        metrics = scorer_metrics(Scorer(model, tokenizer), [], [], rated, args.cosine)
    yield json.dumps(metrics, indent=2, ensure_ascii=False)

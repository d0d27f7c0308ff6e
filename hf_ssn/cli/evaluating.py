"""`hf-ssn evaluate`."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence

from transformers import PreTrainedModel

from hf_ssn.data_scripts.corpora import ratings
from hf_ssn.data_scripts.io.columns import ROLES, parse_columns
from hf_ssn.data_scripts.loading import load_dialogues
from hf_ssn.evaluation.reports import report
from hf_ssn.evaluation.scorers import scorer_metrics
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import DialogueModel
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.scorer import Scorer, ScoringModel


def split_seed(args: Namespace, models: Sequence[PreTrainedModel]) -> int:
    """That of the models' training, unless the user gives one: another would put training dialogues in the test."""
    seeds = {model.config.provenance.get("split_seed", 0) for model in models}
    if args.split_seed is None and len(seeds) > 1:
        raise InputError("The models were trained on different splits. Choose one with --split-seed.")
    return seeds.pop() if args.split_seed is None else args.split_seed


def evaluate(args: Namespace) -> Iterator[str]:
    if not args.data and not args.ratings:
        raise InputError("Pass --data SOURCE, or for an SSN, --ratings FILE.")
    if not args.data and (args.split or args.keep_copies or args.split_seed is not None):
        raise InputError("--split, --keep-copies and --split-seed need --data SOURCE.")
    columns = parse_columns(args.columns, [*(ROLES if args.data else ()), *(ratings.COLUMNS if args.ratings else ())])
    rating_columns = {role: columns.pop(role) for role in ratings.COLUMNS if role in columns}
    rated = [item for path in args.ratings for item in ratings.read_ratings(path, rating_columns)]
    model, tokenizer = on_best_device(*load_model(args.model, ScoringModel if rated or args.cosine else DialogueModel))
    if args.data:
        corpus = load_dialogues(args.data, columns=columns, split_seed=split_seed(args, [model]))
        metrics = report(
            model, tokenizer, corpus, args.split or "test", args.keep_copies, rated=rated, cosine=args.cosine
        )
    else:
        metrics = scorer_metrics(Scorer(model, tokenizer), [], [], rated, args.cosine)
    yield json.dumps(metrics, indent=2, ensure_ascii=False)

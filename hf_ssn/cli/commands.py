"""What each command prints. A command yields the lines of its result, and its docstring is its help."""

import json
import logging
import random
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from transformers import PreTrainedModel, pipeline

from hf_ssn.data_scripts import ratings
from hf_ssn.data_scripts.columns import ROLES, parse_columns
from hf_ssn.data_scripts.export import check_export_name, export
from hf_ssn.data_scripts.loading import by_split, find_builder, load_dialogues
from hf_ssn.data_scripts.summary import skipped_by_reason, summary
from hf_ssn.data_scripts.writing import check_output
from hf_ssn.metrics.reports import report
from hf_ssn.metrics.scorers import scorer_measures
from hf_ssn.modeling.auto import MODELS
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.scorer import Scorer, mean_score
from hf_ssn.recipes import launch

logger = logging.getLogger(__name__)

Command = Callable[[Namespace], Iterator[str]]
SKIPPED_SHOWN = 20
DEMO_CONTEXT = ["Are you free for a swim this weekend?", "Good idea, please choose a place for the swim."]


def demo(args: Namespace) -> Iterator[str]:
    """Train all three models on the built-in synthetic corpus, and try them."""
    load = partial(load_dialogues, "demo")
    runs = [launch.prepare(name, load, args.output_dir, "demo", {}, args.overwrite) for name in ("acts", "ssn")]
    for run, corpus in runs:
        if run.done:
            logger.info(f"Using the {run.recipe.name} run that is already in {args.output_dir}.")
        else:
            launch.train(run, corpus)

    replier = pipeline("dialogue-reply", str(args.output_dir / "generator"))
    yield "A reply with each act to:"
    yield from (f"  > {utterance}" for utterance in DEMO_CONTEXT)
    for result in replier([{"context": DEMO_CONTEXT, "act": act} for act in replier.model.config.acts]):
        yield f"  {result['act'] + ':':<12}{result['reply']}"

    dialogue = max(corpus["test"]["utterances"][:], key=len)
    versions = {"A held-out dialogue": dialogue, "The same, shuffled": random.Random(0).sample(dialogue, len(dialogue))}
    scores = Scorer(*load_model(args.output_dir / "ssn", SSNModel)).score_turns(list(versions.values()))
    for (title, utterances), turns in zip(versions.items(), scores, strict=True):
        yield f"\n{title}: coherence {mean_score(turns):.2f}"
        for value, utterance in zip(turns, utterances, strict=True):
            yield f"     –  {utterance}" if value is None else f"  {value:.2f}  {utterance}"


def data(args: Namespace) -> Iterator[str]:
    """Summarise a corpus, and write it in the common schema, as order triples or as act examples."""
    if args.output:
        check_export_name(args.output)
        check_output(args.source, args.output, args.overwrite)
    elif args.export:
        raise InputError("--export needs --output FILE.")
    builder = find_builder(args.source, args.columns, args.split_seed)
    dialogues = builder.build()
    if args.output:
        export(dialogues, args.output, args.export or "dialogues")
    skipped = skipped_by_reason(builder.skipped(), None if args.all_skipped else SKIPPED_SHOWN)
    yield json.dumps({**summary(by_split(dialogues)), "skipped": skipped}, indent=2, ensure_ascii=False)


def split_seed(args: Namespace, models: Sequence[PreTrainedModel]) -> int:
    """That of the models' training, unless the user gives one: another would put training dialogues in the test."""
    seeds = {model.config.provenance.get("split_seed", 0) for model in models}
    if args.split_seed is None and len(seeds) > 1:
        raise InputError("The models were trained on different splits. Choose one with --split-seed.")
    return seeds.pop() if args.split_seed is None else args.split_seed


def evaluate(args: Namespace) -> Iterator[str]:
    """Measure a model on held-out dialogues that have no copy in the training split."""
    if not args.data and not args.ratings:
        raise InputError("Pass --data SOURCE, or for an SSN, --ratings FILE.")
    if not args.data and (args.split or args.keep_copies or args.split_seed is not None):
        raise InputError("--split, --keep-copies and --split-seed need --data SOURCE.")
    columns = parse_columns(args.columns, [*(ROLES if args.data else ()), *(ratings.COLUMNS if args.ratings else ())])
    rating_columns = {role: columns.pop(role) for role in ratings.COLUMNS if role in columns}
    rated = [item for path in args.ratings for item in ratings.read_ratings(path, rating_columns)]
    model, tokenizer = on_best_device(*load_model(args.model, *((SSNModel,) if rated or args.cosine else MODELS)))
    if args.data:
        corpus = load_dialogues(args.data, columns=columns, split_seed=split_seed(args, [model]))
        measures = report(
            model, tokenizer, corpus, args.split or "test", args.keep_copies, rated=rated, cosine=args.cosine
        )
    else:
        measures = scorer_measures(model, tokenizer, [], [], rated, args.cosine)
    yield json.dumps(measures, indent=2, ensure_ascii=False)

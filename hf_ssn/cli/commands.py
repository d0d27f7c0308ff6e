"""What each command prints. A command yields the lines of its result, and its docstring is its help."""

import json
import logging
import random
from argparse import Namespace
from collections.abc import Callable, Iterator
from itertools import tee

import torch
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase, pipeline

from hf_ssn.data_scripts.export import summary, write_jsonl
from hf_ssn.data_scripts.loading import find_builder, load_dialogues
from hf_ssn.metrics.reports import NothingToMeasure, report
from hf_ssn.modeling.auto import MODELS, load_model
from hf_ssn.modeling.coherence import dialogue_score, stream_scores, turn_scores
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_generator import ActGenerator
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.recipes import launch
from hf_ssn.training.processes import is_main_process

logger = logging.getLogger(__name__)

Command = Callable[[Namespace], Iterator[str]]
DEMO_CONTEXT = ["Are you free for a swim this weekend?", "Good idea, please choose a place for the swim."]


def _on_best_device(path: str, *kinds: type[PreTrainedModel]) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    model, tokenizer = load_model(path, *kinds)
    return model.to("cuda" if torch.cuda.is_available() else "cpu"), tokenizer


def demo(args: Namespace) -> Iterator[str]:
    """Train all three models on the built-in synthetic corpus, and try them."""
    runs = [launch.prepare(name, "demo", args.output_dir, "demo", {}, args.overwrite) for name in launch.RECIPES]
    for run, corpus in runs:
        if run.finished and run.started_alike and not args.overwrite:
            logger.info(f"Using the {' and '.join(run.recipe.outputs)} already trained in {args.output_dir}.")
        else:
            launch.train(run, corpus)

    replier = pipeline("dialogue-reply", str(args.output_dir / "generator"))
    yield "A reply with each act to:"
    yield from (f"  > {utterance}" for utterance in DEMO_CONTEXT)
    for result in replier([{"context": DEMO_CONTEXT, "act": act} for act in replier.model.config.acts]):
        yield f"  {result['act'] + ':':<12}{result['reply']}"

    dialogue = max(corpus["test"]["utterances"][:], key=len)
    versions = {"A held-out dialogue": dialogue, "The same, shuffled": random.Random(0).sample(dialogue, len(dialogue))}
    scores = turn_scores(*load_model(args.output_dir / "ssn", SSNModel), list(versions.values()))
    for (title, utterances), turns in zip(versions.items(), scores, strict=True):
        yield f"\n{title}: coherence {dialogue_score(turns):.2f}"
        yield from (f"  {value:.2f}  {utterance}" for value, utterance in zip(turns, utterances, strict=True))


def data(args: Namespace) -> Iterator[str]:
    """Summarise a corpus, and write it in the common schema."""
    builder = find_builder(args.source)
    if args.output and args.output.exists() and any(args.output.samefile(file) for file in builder.files):
        raise InputError(f"{args.output} is the source itself. Choose another --output.")
    if args.output:
        write_jsonl(builder.build(), args.output)
    yield json.dumps(summary(load_dialogues(args.source)), indent=2, ensure_ascii=False)


def train(args: Namespace) -> Iterator[str]:
    """Train a recipe, and measure the result on the validation split."""
    run, corpus = launch.prepare(args.recipe, args.data, args.output_dir, args.size, args.settings, args.overwrite)
    launch.train(run, corpus)
    if not is_main_process():
        return
    folders = {name: str(args.output_dir / name) for name in run.recipe.outputs}
    try:
        measures = report(*_on_best_device(folders[run.recipe.outputs[0]], *MODELS), corpus, "validation")
    except NothingToMeasure as reason:
        logger.warning(f"Trained, but not measured. {reason}")
        measures = None
    yield json.dumps({**folders, "validation": measures}, indent=2, ensure_ascii=False)


def evaluate(args: Namespace) -> Iterator[str]:
    """Measure a model on held-out dialogues that have no copy in the training split."""
    measures = report(*_on_best_device(args.model, *MODELS), load_dialogues(args.data), args.split)
    yield json.dumps(measures, indent=2, ensure_ascii=False)


def score(args: Namespace) -> Iterator[str]:
    """Score the coherence of each dialogue and each turn, from 0 to 1."""
    model, tokenizer = _on_best_device(args.model, SSNModel)
    dialogues, ahead = tee(find_builder(args.source).stream())
    scores = stream_scores(model, tokenizer, (dialogue["utterances"] for dialogue in ahead))
    for dialogue, turns in tqdm(zip(dialogues, scores, strict=True), desc="Scoring", unit=" dialogues", leave=False):
        rounded = [round(turn, 4) for turn in turns]
        result = {"id": dialogue["id"], "score": round(dialogue_score(turns), 4), "turn_scores": rounded}
        yield json.dumps(result, ensure_ascii=False)


def reply(args: Namespace) -> Iterator[str]:
    """Reply to some utterances."""
    model, tokenizer = load_model(args.model, ActGenerator)
    replier = pipeline("dialogue-reply", model, tokenizer=tokenizer)
    yield replier({"context": args.utterances, "act": args.act}, do_sample=args.sample)["reply"]

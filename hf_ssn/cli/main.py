"""The `hf-ssn` command's arguments. Results go to standard output, and everything else to standard error."""

import argparse
import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any

import transformers
from transformers.hf_argparser import string_to_bool

from hf_ssn.booking.settings import AGENTS
from hf_ssn.cli import booking, comparing, evaluating, playground, replying, scoring, tagging, training
from hf_ssn.cli.data import data as data_command
from hf_ssn.cli.demo import demo as demo_command
from hf_ssn.cli.streams import OutlivesItsReader, discard
from hf_ssn.data_scripts.export import KINDS
from hf_ssn.data_scripts.formats import FORMATS
from hf_ssn.data_scripts.io.columns import ROLES
from hf_ssn.modeling.coherence import PARTS
from hf_ssn.modeling.errors import InputError
from hf_ssn.recipes.launch import RECIPES
from hf_ssn.recipes.settings import SIZES
from hf_ssn.training.processes import is_main_process

SOURCE = "a file, a folder, an archive, a Hub dataset, or one of the names demo, dailydialog and swda"
COLUMNS = f"the columns whose names are not usual ones. The roles are {', '.join(ROLES)}"
RATING_ROLES = "context, reply, rating, set"
TRAIN_EPILOG = """Any other option changes a setting: --learning-rate 1e-3 in every stage, or
--adversarial.learning-rate 1e-3 in one. Repeat the command of a stopped run to resume it."""
BOOKING_EPILOG = """Any other option changes a setting, such as --planning-steps 10, --epochs 100, --seed 1,
--fixed-discriminator, --gate best or --reference. Repeat the command of a stopped run to resume it."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="hf-ssn", description="Dialogue coherence scores and act-controlled replies.")
    parser.add_argument("--version", action="version", version=version("hf-ssn"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Any, **kwargs: Any) -> argparse.ArgumentParser:
        summary = command.__doc__
        sub = subparsers.add_parser(command.__name__, help=summary, description=summary, allow_abbrev=False, **kwargs)
        sub.set_defaults(command=command)
        return sub

    demo = add(demo_command)
    demo.add_argument("--output-dir", "--output_dir", type=Path, default=Path("runs/demo"), help="default: %(default)s")
    demo.add_argument("--overwrite", action="store_true", help="train again, and replace the folder's models")

    data = add(data_command)
    data.add_argument("source", help=SOURCE)
    data.add_argument("--output", type=Path, metavar="FILE", help="also write the corpus, as .jsonl or .parquet")
    data.add_argument("--export", choices=KINDS, help="what --output holds; by default, the dialogues")
    data.add_argument("--all-skipped", action="store_true", help="list every skipped row, not the first of each reason")

    train = add(training.train, epilog=TRAIN_EPILOG)
    train.add_argument("recipe", help=f"{', '.join(RECIPES)}, or a YAML file")
    train.add_argument("--data", required=True, metavar="SOURCE", help=SOURCE)
    train.add_argument("--output-dir", "--output_dir", type=Path, required=True, metavar="DIR")
    train.add_argument("--size", choices=SIZES, help="small, the default, suits two CPU cores")
    train.add_argument("--overwrite", action="store_true", help="replace the run that the folder holds")
    train.add_argument(
        "--push-to-hub", "--push_to_hub", action="store_true", help="upload the models when they are trained"
    )
    train.add_argument("--hub-model-id", "--hub_model_id", metavar="ID", help="by default, the name of DIR")
    train.add_argument(
        "--hub-private-repo",
        "--hub_private_repo",
        nargs="?",
        const=True,
        type=string_to_bool,
        metavar="false",
        help="new repositories are private unless this is false",
    )

    evaluate = add(evaluating.evaluate)
    evaluate.add_argument("model", help="the folder of a generator, a discriminator, a tagger or an SSN")
    evaluate.add_argument("--data", metavar="SOURCE", help=SOURCE)
    evaluate.add_argument("--split", choices=["validation", "test"], help="default: test")
    evaluate.add_argument("--keep-copies", action="store_true", help="keep copies of training dialogues, as papers do")
    evaluate.add_argument("--ratings", nargs="+", action="extend", default=[], metavar="FILE", help="people's ratings")
    evaluate.add_argument("--cosine", metavar="ENCODER", help="also measure this pretrained encoder, untrained")

    score = add(scoring.score)
    score.add_argument("model", help="the folder of an SSN")
    score.add_argument("source", help=SOURCE)
    score.add_argument("--part", choices=PARTS, default=PARTS[0], help="matching leaves order out of the score")
    score.add_argument("--output", type=Path, metavar="FILE", help="write the kept records here, unchanged")
    keep = score.add_mutually_exclusive_group()
    keep.add_argument("--min-score", type=float, metavar="X", help="keep the dialogues that score at least this")
    keep.add_argument("--top-share", type=float, metavar="X", help="keep this share of the dialogues, such as 0.2")

    tag = add(tagging.tag)
    tag.add_argument("model", help="the folder of a tagger")
    tag.add_argument("source", help=SOURCE)

    reply = add(replying.reply)
    reply.add_argument("model", help="the folder of a generator")
    reply.add_argument("utterances", nargs="*", metavar="UTTERANCE", help="the context, oldest first")
    reply.add_argument("--act", help="the act that the reply should have; by default, any")
    reply.add_argument("--sample", action="store_true", help="sample the reply instead of taking the likeliest tokens")
    reply.add_argument(
        "--best-of", type=int, default=1, metavar="N", help="sample this many replies, and keep the best"
    )
    reply.add_argument(
        "--rerank-by",
        action="append",
        default=[],
        metavar="MODEL",
        help="a discriminator, tagger or SSN that judges them; by default, the discriminator and SSN beside the model",
    )

    compare = add(comparing.compare)
    compare.add_argument("models", nargs="+", metavar="MODEL", help="the folders of two or more generators")
    compare.add_argument("--data", required=True, metavar="SOURCE", help=f"{SOURCE}. Its test split gives the contexts")
    compare.add_argument("--output", type=Path, required=True, metavar="SHEET.xlsx", help="for the judges")
    compare.add_argument("--key", type=Path, required=True, metavar="FILE", help="to keep from the judges")
    compare.add_argument("--items", type=int, default=1000, metavar="N", help="default: %(default)s")
    compare.add_argument("--turns", type=int, default=1, metavar="N", help="each generator talks on for this many")
    compare.add_argument("--sample", action="store_true", help="sample the replies instead of taking the likeliest")

    tally = add(comparing.tally)
    tally.add_argument("sheets", nargs="+", type=Path, metavar="SHEET", help="one for each judge: xlsx, CSV or TSV")
    tally.add_argument("--key", type=Path, required=True, metavar="FILE", help="as `compare` wrote it")

    book = add(booking.booking, epilog=BOOKING_EPILOG)
    book.add_argument("--agent", required=True, type=str.lower, choices=AGENTS)
    book.add_argument("--data", default="demo", metavar="DIR", help="a folder, movie-booking, or by default demo")
    book.add_argument("--output-dir", "--output_dir", type=Path, required=True, metavar="DIR")
    book.add_argument("--overwrite", action="store_true", help="replace the run that the folder holds")

    ui = add(playground.ui)
    ui.add_argument("folder", type=Path, metavar="DIR", help="a run's folder, or a model's")
    ui.add_argument("--port", type=int, help="by default, the first free one from 7860")

    for sub in (data, train, score, tag, compare):
        sub.add_argument("--columns", metavar="ROLE=NAME,...", help=COLUMNS)
    evaluate.add_argument("--columns", metavar="ROLE=NAME,...", help=f"{COLUMNS}, and in ratings {RATING_ROLES}")
    for sub in (data, score):
        sub.add_argument(
            "--format", choices=FORMATS, metavar="NAME", help=f"{', '.join(FORMATS)}; by default, detected"
        )
    for sub in (data, train):
        sub.add_argument("--split-seed", type=int, default=0, metavar="N", help="seeds the split of data that has none")
    for sub in (evaluate, compare):
        sub.add_argument("--split-seed", type=int, metavar="N", help="by default, the seed of the model's training")
    for sub in (data, score):
        sub.add_argument("--overwrite", action="store_true", help="replace the --output file if it exists")
    return parser


def parse_settings(words: Sequence[str]) -> dict[str, Any]:
    """`--name value`, `--name=value`, a bare `--name` for true, or `--name` and several values for a list."""
    values: dict[str, list[str]] = {}
    name = None
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values[name] = [value] if equals else []
        elif name is None:
            raise InputError(f"Expected an option before {word!r}.")
        else:
            values[name].append(word)
    return {name: given if len(given) > 1 else given[0] if given else True for name, given in values.items()}


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args, rest = parser.parse_known_args(argv)
    if args.command is replying.reply and not any(word.startswith("-") and " " not in word for word in rest):
        args.utterances, rest = args.utterances + rest, []  # argparse leaves out those that follow an option.
    if rest and args.command not in (training.train, booking.booking):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")

    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_ssn").setLevel(logging.INFO if is_main_process() else logging.ERROR)
    transformers.logging.disable_progress_bar()  # Those of loading and saving, which take no time at these sizes.
    # A file that is asked for gets written even if nobody reads the lines, as in `hf-ssn score ... | head`.
    results = OutlivesItsReader(sys.stdout) if getattr(args, "output", None) else sys.stdout
    messages = OutlivesItsReader(sys.stderr)
    try:
        args.settings = parse_settings(rest)
        with redirect_stdout(messages), redirect_stderr(messages):  # Trainer prints its logs.
            for line in args.command(args):
                print(line, file=results, flush=True)
    except BrokenPipeError:
        discard(sys.stdout)
        return 141
    except (InputError, OSError) as error:
        print(f"hf-ssn: {error}", file=messages)
        return 2
    except KeyboardInterrupt:
        print("hf-ssn: interrupted.", file=messages)
        return 130
    return 0

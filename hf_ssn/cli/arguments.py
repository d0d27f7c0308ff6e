"""The commands and their options. This imports nothing slow, so that `--help` answers at once."""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple


class Command(NamedTuple):
    """`module` has a function of the command's name, which takes the arguments and yields the lines of the result."""

    module: str
    summary: str


COMMANDS = {
    "demo": Command("demo", "Try the ready scorer, and train and try three models on a synthetic corpus."),
    "data": Command(
        "data", "Show how a corpus is read, and write it in the common schema, as order triples or as act examples."
    ),
    "train": Command("training", "Train a recipe, and measure the result on the validation split."),
    "evaluate": Command("evaluating", "Measure a model on held-out dialogues that have no copy in the training split."),
    "score": Command(
        "scoring", "Score each dialogue and each turn from 0 to 1, name the faults, and report, check or filter a log."
    ),
    "tag": Command(
        "tagging", "Print the dialogues as JSON Lines, with a model's act for each utterance that has none."
    ),
    "reply": Command("replying", "Reply to some utterances, or with none, chat."),
    "compare": Command(
        "comparing", "Write a blind, shuffled sheet of several generators' replies for people to judge, and its key."
    ),
    "tally": Command(
        "comparing", "Read the sheets that people filled in, and give win rates, agreement and the sign test."
    ),
    "booking": Command(
        "booking", "Train an agent to book film tickets, and write its models, its learning curve and sample dialogues."
    ),
    "ui": Command(
        "playground", "Open a page on this machine for finding a log's broken chats, and for trying a run's models."
    ),
}
# A test holds these to the tables that they list.
RECIPES = ("acts", "chat", "ssn", "coherence", "tagger", "open-domain")
SIZES = ("small", "paper")
ROLES = ("dialogue", "text", "response", "speaker", "act", "order", "id", "parent", "split", "group", "meta")
KINDS = ("dialogues", "triples", "examples")
AGENTS = ("rule", "dqn", "ddq", "d3q", "d3q-ssn")
PARTS = ("score", "matching", "order")
MAX_UNSCORED = 0.1

SOURCE = "a file, a folder, an archive, a Hub dataset, or one of the names demo, dailydialog and swda"
COLUMNS = f"the columns whose names are not usual ones. The roles are {', '.join(ROLES)}"
RATING_ROLES = "context, reply, rating, set"
TRAIN_EPILOG = """Any other option changes a setting: --learning-rate 1e-3 in every stage, or
--adversarial.learning-rate 1e-3 in one. Common ones are --backbone MODEL, --encoder MODEL, --speaker NAME,
--acts-from SOURCE, --custom FUNCTION, --max-steps N and --bf16; docs/training.md has the rest.
Repeat the command of a stopped run to resume it."""
SCORE_EPILOG = """On a terminal it shows a summary. Piped or redirected, it prints a line of JSON for each dialogue.
Repeat the command of a stopped job to resume it."""
BOOKING_EPILOG = """Any other option changes a setting, such as --planning-steps 10, --epochs 100, --seed 1,
--learner ppo, --gate best or --reference. Repeat the command of a stopped run to resume it."""


def _true_or_false(word: str) -> bool:
    if word.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {word!r}")
    return word.lower() == "true"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="hf-ssn", description="Dialogue coherence scores and act-controlled replies.")
    parser.add_argument("--version", action="version", version=version("hf-ssn"))
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, **kwargs: Any) -> argparse.ArgumentParser:
        summary = COMMANDS[name].summary
        return subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False, **kwargs)

    demo = add("demo")
    demo.add_argument("--output-dir", "--output_dir", type=Path, default=Path("runs/demo"), help="default: %(default)s")
    demo.add_argument("--overwrite", action="store_true", help="train again, and replace the folder's models")

    data = add("data")
    data.add_argument("source", help=SOURCE)
    data.add_argument("--output", type=Path, metavar="FILE", help="also write the corpus, as .jsonl or .parquet")
    data.add_argument("--export", choices=KINDS, help="what --output holds; by default, the dialogues")
    data.add_argument("--all-skipped", action="store_true", help="list every skipped row, not 20 of each reason")

    train = add("train", epilog=TRAIN_EPILOG)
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
        type=_true_or_false,
        metavar="false",
        help="the repositories must be private unless this is false",
    )

    evaluate = add("evaluate")
    evaluate.add_argument(
        "models", nargs="*", metavar="MODEL", help="a trained model, by default the ready scorer; or runs to compare"
    )
    evaluate.add_argument("--report", type=Path, metavar="FILE.html", help="write the runs' table, plot and replies")
    evaluate.add_argument("--scorer", metavar="MODEL", help="judges the runs' replies; by default, the ready one")
    evaluate.add_argument("--contexts", type=int, metavar="N", help="how many the runs reply to")
    evaluate.add_argument("--data", metavar="SOURCE", help=SOURCE)
    evaluate.add_argument("--split", choices=["validation", "test"], help="default: test")
    evaluate.add_argument("--keep-copies", action="store_true", help="keep copies of training dialogues, as papers do")
    evaluate.add_argument("--ratings", nargs="+", action="extend", default=[], metavar="FILE", help="people's ratings")
    evaluate.add_argument(
        "--labels", metavar="SOURCE", help="chats with a column of your labels, to choose a threshold"
    )
    evaluate.add_argument(
        "--broken", action="append", default=[], metavar="LABEL", help="a label that means broken; may be repeated"
    )
    evaluate.add_argument("--speaker", metavar="NAME", help="as in score, for labelled dialogues")
    evaluate.add_argument("--cosine", metavar="ENCODER", help="also measure this pretrained encoder, untrained")

    score = add("score", epilog=SCORE_EPILOG)
    score.add_argument("model", nargs="?", help="the folder or Hub id of a scorer; by default, the ready one")
    score.add_argument("source", help=f"{SOURCE}; or - for standard input")
    score.add_argument("--report", type=Path, metavar="FILE.html", help="write a page with the figures and worst chats")
    score.add_argument(
        "--by", action="append", default=[], metavar="COLUMN", help="break the scores down by it; may be repeated"
    )
    score.add_argument("--speaker", metavar="NAME", help="judge chats on this name's or role's turns, or on all")
    score.add_argument(
        "--fail-under", type=float, metavar="X", help="exit 1 if the mean score is lower, or too many have none"
    )
    score.add_argument(
        "--baseline", type=Path, metavar="FILE", help="the lines of an earlier run; exit 1 if this one is worse"
    )
    score.add_argument(
        "--max-unscored",
        type=float,
        metavar="SHARE",
        help=f"the share of the chats, or of the baseline's, that may have no score; default: {MAX_UNSCORED}",
    )
    score.add_argument(
        "--part", choices=PARTS, default=PARTS[0], help="for a scorer on an encoder, matching is the fit of the topic"
    )
    score.add_argument("--bf16", action="store_true", help="faster on a CPU that has bfloat16; moves scores slightly")
    score.add_argument(
        "--output", type=Path, metavar="FILE", help="write every record with its score, or else the kept ones"
    )
    keep = score.add_mutually_exclusive_group()
    keep.add_argument("--min-score", type=float, metavar="X", help="keep the dialogues that score at least this")
    keep.add_argument("--top-share", type=float, metavar="X", help="keep this share of the dialogues, such as 0.2")

    tag = add("tag")
    tag.add_argument("model", help="the folder of a tagger")
    tag.add_argument("source", help=SOURCE)

    reply = add("reply")
    reply.add_argument("model", help="the folder of a generator")
    reply.add_argument("utterances", nargs="*", metavar="UTTERANCE", help="the context, oldest first")
    reply.add_argument("--act", help="the act that the reply should have; by default, any")
    reply.add_argument("--system", metavar="TEXT", help="a system message, for a causal generator")
    reply.add_argument("--sample", action="store_true", help="sample the reply, as a causal generator does anyway")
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

    compare = add("compare")
    compare.add_argument("models", nargs="+", metavar="MODEL", help="the folders of two or more generators")
    compare.add_argument("--data", required=True, metavar="SOURCE", help=f"{SOURCE}. Its test split gives the contexts")
    compare.add_argument("--output", type=Path, required=True, metavar="SHEET.xlsx", help="for the judges")
    compare.add_argument("--key", type=Path, required=True, metavar="FILE", help="to keep from the judges")
    compare.add_argument("--items", type=int, default=1000, metavar="N", help="default: %(default)s")
    compare.add_argument("--turns", type=int, default=1, metavar="N", help="each generator talks on for this many")
    compare.add_argument("--sample", action="store_true", help="sample the replies instead of taking the likeliest")

    tally = add("tally")
    tally.add_argument("sheets", nargs="+", type=Path, metavar="SHEET", help="one for each judge: xlsx, CSV or TSV")
    tally.add_argument("--key", type=Path, required=True, metavar="FILE", help="as `compare` wrote it")

    book = add("booking", epilog=BOOKING_EPILOG)
    book.add_argument("--agent", required=True, type=str.lower, choices=AGENTS)
    book.add_argument("--data", default="demo", metavar="DIR", help="a folder, movie-booking, or by default demo")
    book.add_argument("--output-dir", "--output_dir", type=Path, required=True, metavar="DIR")
    book.add_argument("--overwrite", action="store_true", help="replace the run that the folder holds")

    ui = add("ui")
    ui.add_argument(
        "folder", nargs="?", type=Path, metavar="DIR", help="a run or a model; by default, the ready scorer"
    )
    ui.add_argument("--port", type=int, help="by default, the first free one from 7860")

    for sub in (data, train, score, tag, compare):
        sub.add_argument("--columns", metavar="ROLE=NAME,...", help=COLUMNS)
    evaluate.add_argument("--columns", metavar="ROLE=NAME,...", help=f"{COLUMNS}, in ratings {RATING_ROLES}, and label")
    for sub in (data, train, evaluate, score, tag, compare):
        sub.add_argument("--format", metavar="NAME", help="such as whatsapp; by default, the content tells")
    for sub in (data, train):
        sub.add_argument("--split-seed", type=int, default=0, metavar="N", help="seeds the split of data that has none")
    for sub in (evaluate, compare):
        sub.add_argument("--split-seed", type=int, metavar="N", help="by default, the seed of the model's training")
    for sub in (train, book):
        sub.add_argument("--seeds", nargs="+", type=int, metavar="N", help="a run for each, in DIR/seed-N")
        sub.set_defaults(keeps=False)
    for sub in (data, score, evaluate):
        sub.add_argument("--overwrite", action="store_true", help="replace the files to be written if they exist")
    return parser

"""A scorer's most confident mistakes on the validation logs: python -m benchmarks.yardstick.mistakes --data DIR [MODEL]

They show which lessons to write next. Half are sound turns with low scores, and half broken ones with high scores.
"""

import argparse
from pathlib import Path

import pandas as pd

import hf_ssn
from benchmarks.yardstick.figures import turns_of
from benchmarks.yardstick.sets import AGENTS, load_sets
from hf_ssn.scoring.summary import clipped
from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.notation import ARGUABLE, BROKEN

SHOWN_MESSAGES, SHOWN_CHARACTERS = 3, 400


def most_confident(turns: pd.DataFrame, count: int) -> pd.DataFrame:
    sound, broken = turns[turns["grade"] > ARGUABLE], turns[turns["grade"] <= BROKEN]
    return pd.concat([sound.nsmallest(count // 2, "score"), broken.nlargest(count // 2, "score")])


def shown(chat: Chat, index: int) -> str:
    """A turn, after the messages just before it, and any earlier one that its fault is about."""
    messages = chat["messages"]
    indexes = sorted({*range(max(0, index + 1 - SHOWN_MESSAGES), index + 1), messages[index].get("because", index)})
    texts = (clipped(" ".join(messages[own]["content"].split()), SHOWN_CHARACTERS) for own in indexes)
    return "\n".join(f"[{own} {messages[own]['role']}] {text}" for own, text in zip(indexes, texts, strict=True))


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", metavar="MODEL", help="by default, the ready scorer")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--count", type=int, default=100, help="default: %(default)s")
    args = parser.parse_args(words)
    sets = load_sets(args.data, "validation")
    logs = [chat for name in AGENTS for chat in sets.get(name, ())]
    turns = turns_of(logs, hf_ssn.CoherenceScorer(args.model, bf16=True).diagnose)
    turns["message"] = turns.groupby("chat").cumcount()
    for row in most_confident(turns, args.count).to_dict("records"):
        print(f"=== Score {row['score']:.2f} ({row['named']}), grade {row['grade']:.0f} ({row['fault']})")
        print(shown(logs[row["chat"]], row["message"]), end="\n\n")


if __name__ == "__main__":
    main()

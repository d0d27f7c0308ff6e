"""The ready scorer beside its rivals: python -m benchmarks.speed.scorer_rivals SOURCE... [--ratings FILE...]"""

import argparse
import gc
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

import hf_ssn
from benchmarks import recording
from benchmarks.speed.parts.scorers import PromptedChatModel, in_plain_transformers
from benchmarks.speed.parts.timing import Clocks
from hf_ssn.data_scripts.corpora.ratings import read_ratings
from hf_ssn.evaluation.statistics import spearman
from hf_ssn.evaluation.tables import escaped, figure, table
from hf_ssn.modeling import language
from hf_ssn.modeling.devices import has_bfloat16
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.modeling.speakers import spoken_by

ROUNDS = 3
PROMPTED_TURNS = 8
"""In each round."""
HEADER = ["Chats", "Words a turn", "Ready", "Plain", "Ratio", "Largest difference", "Prompted", "Ratio to prompted"]
ROUNDED = ["Ready in bfloat16", "Plain in bfloat16", "Their ratio", "Largest move"]
"""Only where the hardware has it. Elsewhere it is slow, and nobody would use it."""


def speeds(source: str, characters: int, scorers: dict[str, Scorer], judge: PromptedChatModel) -> list[str]:
    """The sides take turns on the same chats, about this many characters of them in each round."""
    rows, clocks, words = iter(hf_ssn.load_dialogues(source)["train"]), Clocks(), []
    scores: dict[str, list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        chats: list[Sequence[str]] = []
        while sum(len(text) for chat in chats for text in chat) < characters and (row := next(rows, None)):
            chats.append(spoken_by(row["utterances"], row["speakers"]))
        turns = [chat[: turn + 1] for chat in chats for turn in range(1, len(chat))]
        for name, scorer in scorers.items():
            for cached in (language._read, language._named_languages):
                cached.cache_clear()
            gc.collect()  # Or a pass over all that was ever imported falls to either side by chance.
            with clocks.timing(name, len(turns)):
                scores[name] += [own.parts.get("score") or 0 for chat in scorer.stream(chats) for own in chat]
        with clocks.timing("prompted", len(some := random.Random(0).sample(turns, min(PROMPTED_TURNS, len(turns))))):
            judge(some)
        words += [len(texts[-1].split()) for texts in turns]

    def pair(own: str, rival: str, compared: str) -> list[str]:
        difference = np.abs(np.subtract(scores["ready"], scores[compared])).max()
        rates = f"{1 / clocks[own]:.0f}", f"{1 / clocks[rival]:.0f}"
        return [*rates, f"{clocks[rival] / clocks[own]:.2f}", f"{difference:.0e}"]

    cells = [f"{fmean(words):.0f}", *pair("ready", "plain", compared="plain")]
    cells += [f"{1 / clocks['prompted']:.2f}", f"{clocks['prompted'] / clocks['ready']:.0f}"]
    if "rounded" in scorers:
        cells += pair("rounded", "plain_rounded", compared="rounded")
    return [escaped(Path(source).name), *cells]


def agreement(paths: Sequence[str], count: int, scorer: Scorer, judge: PromptedChatModel) -> str:
    groups, rows = defaultdict(list), []
    for item in (item for path in paths for item in read_ratings(path) if not item.whole):
        groups[item.group].append(item)
    for name, items in groups.items():
        items = random.Random(0).sample(items, min(count, len(items)))
        chats, ratings = [item.utterances for item in items], np.array([item.rating for item in items])
        each = [score or 0.0 for score in scorer.score_replies(chats)], judge(chats)
        rows.append(
            [escaped(name), str(len(items)), *(figure({"": spearman(np.array(own), ratings)}, "") for own in each)]
        )
    header = ["Ratings", "Replies", "Ready", "Prompted"]
    return table("Spearman's correlation with people's ratings", header, rows)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    parser.add_argument("--prompted", default="HuggingFaceTB/SmolLM2-360M-Instruct", metavar="MODEL")
    parser.add_argument("--characters", type=int, default=20_000, help="of a source, in each round")
    parser.add_argument("--ratings", nargs="+", default=[], metavar="FILE")
    parser.add_argument("--rated", type=int, default=150, metavar="N", help="replies of each set of ratings")
    args, recorder = recording.parse(parser, "speed.scorer_rivals", words)
    ready, judge = hf_ssn.CoherenceScorer(), PromptedChatModel(args.prompted)
    scorers = {"ready": ready, "plain": in_plain_transformers(ready, torch.float32)}
    if has_bfloat16():
        scorers["rounded"] = hf_ssn.CoherenceScorer(bf16=True)
        scorers["plain_rounded"] = in_plain_transformers(ready, torch.bfloat16)
    judge(greeting := [["Hello.", "Hi."]])  # Untimed: a first call prepares kernels.
    for scorer in scorers.values():
        scorer.score_replies(greeting)
    rows = [speeds(own, args.characters, scorers, judge) for own in args.sources]
    parts = [table("Turns a second", HEADER + ROUNDED if has_bfloat16() else HEADER, rows)]
    if args.ratings:
        parts.append(agreement(args.ratings, args.rated, ready, judge))
    print(text := "\n".join(parts))
    recorder.write(text, recording.hardware_kind())


if __name__ == "__main__":
    main()

"""Learning curves over the amount of each kind of lesson.

python -m benchmarks.yardstick.curve --data DIR --output-dir OUT

A trial model starts afresh for each kind, and for their mixture. It sees no chat twice, at a constant rate, and is
measured on the validation sets as it goes. A finished curve is kept in OUT, so a stopped run goes on, and processes can
share the work by --kinds.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks import recording
from benchmarks.yardstick.figures import estimate, measure
from benchmarks.yardstick.sets import AGENTS, Sets, load_sets
from benchmarks.yardstick.trial_model import GRADE, PUSHBACK, TrialScorer
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.evaluation.statistics import auc, with_intervals
from hf_ssn.evaluation.tables import figure, table
from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.lessons import KINDS, lessons

MIXTURE = "all"
LEARNING_RATE, HEAD_LEARNING_RATE, WARMUP_STEPS, TOKENS_PER_STEP = 1.5e-4, 3e-4, 10, 1200
SHOWN = {
    "Agents' turns, AUC": ("Real agents", "turns, AUC"),
    "Contrasts won": ("Written cases", "contrasts: the sound reply wins"),
    "DBDC3, Spearman": ("Old chit-chat bots", "DBDC3, Spearman"),
}
PUSHBACK_AUC = "Pushback, AUC"


def shuffled_chats(taught: Sequence[Chat]) -> Iterator[list[Chat]]:
    """The lessons of each chat together."""
    chats = defaultdict(list)
    for lesson in taught:
        chats[lesson["corpus"], lesson["id"]].append(lesson)
    return iter(Random(0).sample(list(chats.values()), len(chats)))


def evaluate(model: TrialScorer, sets: Sets) -> dict[str, Any]:
    found: dict[str, np.ndarray] = {}

    def diagnose(chats: list[list[Chat]]) -> list[dict[str, Any]]:
        results = []
        for messages in chats:
            found[repr([own["content"] for own in messages])] = values = model.probabilities(messages)
            turns = [{"score": float(score), "fault": None} for score in values[:, GRADE]]
            results.append({"score": None, "turns": turns})
        return results

    tables = measure(sets, diagnose)
    logs = [chat["messages"] for name in AGENTS for chat in sets.get(name, ())]
    rows = [
        (number, message["pushback"], value)
        for number, messages in enumerate(logs)
        for message, value in zip(messages, found[repr([own["content"] for own in messages])][:, PUSHBACK], strict=True)
        if "pushback" in message
    ]
    users = pd.DataFrame(rows, columns=["chat", "pushback", "value"])
    figures = {name: tables[title][key] for name, (title, key) in SHOWN.items()}
    return with_intervals(
        figures | {PUSHBACK_AUC: estimate(users, auc, users["pushback"], users["value"], chats=len(logs))}
    )


def curve(
    model: TrialScorer, sources: list[Iterator[list[Chat]]], sets: Sets, amounts: list[int]
) -> list[dict[str, Any]]:
    """Train on equally many tokens of each source, and measure after each amount of tokens, or when one runs out."""
    trained = [weight for weight in model.backbone.parameters() if weight.requires_grad]
    groups: list[dict[str, Any]] = [{"params": trained}, {"params": model.heads.parameters(), "lr": HEAD_LEARNING_RATE}]
    optimizer = torch.optim.AdamW(groups, LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1 / WARMUP_STEPS, total_iters=WARMUP_STEPS)
    tokens, points, unstepped = [0] * len(sources), [], 0
    seen = {"Chats": 0, "Replies": 0, "Broken": 0, "Pushback": 0}
    for amount in amounts:
        while sum(tokens) < amount and (chat := next(sources[source := int(np.argmin(tokens))], None)):
            if not (example := model.example(chat)).spans:
                continue
            model.loss(example).backward()
            tokens[source] += len(example.tree.ids)
            labels = list(zip(example.heads, example.targets, strict=True))
            seen["Chats"] += 1
            seen["Replies"] += example.heads.count(GRADE)
            seen["Broken"] += sum(head == GRADE and target < 0.3 for head, target in labels)
            seen["Pushback"] += labels.count((PUSHBACK, 1))
            if (unstepped := unstepped + len(example.tree.ids)) >= TOKENS_PER_STEP:
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
                unstepped = 0
        points.append({"Tokens": sum(tokens), **seen, "figures": evaluate(model, sets)})
        print(points[-1], flush=True)
    return points


def curves_table(curves: dict[str, list[dict[str, Any]]]) -> str:
    counts, rows = ["Tokens", "Chats", "Replies", "Broken", "Pushback"], []
    for kind, points in curves.items():
        for point in points:
            figures = [figure(point["figures"], name, digits=2) for name in (*SHOWN, PUSHBACK_AUC)]
            figures[-1] *= bool(point["Pushback"])
            rows.append([kind, *(f"{point[name]:,}" for name in counts), *figures])
    return table("On the validation sets", ["Lessons", *counts, *SHOWN, PUSHBACK_AUC], rows)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder of public corpora")
    parser.add_argument("--output-dir", type=Path, required=True, metavar="OUT")
    parser.add_argument("--kinds", nargs="+", choices=[*KINDS, MIXTURE], default=[*KINDS, MIXTURE])
    parser.add_argument("--tokens", nargs="+", type=int, default=[30_000, 90_000, 270_000], help="default: %(default)s")
    parser.add_argument("--backbone", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="default: %(default)s")
    parser.add_argument("--layers", type=int, default=20, help="default: %(default)s")
    args, recorder = recording.parse(parser, "yardstick.curve", words)
    by_kind, sets, curves = lessons(args.data), load_sets(args.data, "validation"), {}
    for kind in args.kinds:
        path = (
            args.output_dir / f"{kind}-{Path(args.backbone).name}-{args.layers}-{'-'.join(map(str, args.tokens))}.json"
        )
        if not path.exists():
            torch.manual_seed(0)
            sources = [shuffled_chats(taught) for name, taught in by_kind.items() if kind in (name, MIXTURE)]
            points = curve(TrialScorer(args.backbone, args.layers), sources, sets, args.tokens)
            with whole_or_nothing(path) as partial:
                partial.write_text(json.dumps(points))
        curves[kind] = json.loads(path.read_text())
    print(text := curves_table(curves))
    recorder.write(text)


if __name__ == "__main__":
    main()

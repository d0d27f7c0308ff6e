"""How many lessons there are, and how good their labels: python -m benchmarks.yardstick.labels --data DIR"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from benchmarks import recording
from benchmarks.yardstick.baselines import STRENGTHS, text_classifier
from benchmarks.yardstick.figures import Figures, estimate, f1
from benchmarks.yardstick.scorers import figures_table
from hf_ssn.evaluation.statistics import auc, spearman
from hf_ssn.evaluation.tables import escaped, table
from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.lessons import joined, lessons, stored
from scripts.labelled_data.notation import ARGUABLE, BROKEN, FAULTS, FAULTS_OF_FORM

LONG_REPLY = 50
COUNTED = ("Chats", "Replies", "Of 50 words or more", "Other replies", "Clearly broken", "Pushback", "Look-alikes")


def _distinct_labels(taught: list[Chat]) -> Iterator[tuple[dict[str, Any], bool]]:
    """Each labelled text of a chat once, though its twins repeat it, and whether it stands in for another."""
    seen = set()
    for lesson in taught:
        for turn, message in enumerate(lesson["messages"]):
            for own in (message, *message.get("others", ())):
                key = lesson["corpus"], lesson["id"], turn, own["content"]
                if own.keys() & {"grade", "pushback"} and key not in seen:
                    seen.add(key)
                    yield own, own is not message


def counts_tables(by_kind: dict[str, list[Chat]]) -> list[str]:
    kinds = {name: own for name, own in by_kind.items() if name != "written"}
    for name, is_short in (("written", False), ("written, short", True)):
        kinds[name] = [lesson for lesson in by_kind["written"] if lesson["id"].startswith("short-") == is_short]
    rows, faults = [], defaultdict[str, Counter[str]](Counter)
    for kind, taught in kinds.items():
        labels = list(_distinct_labels(taught))
        replies = [(own, is_other) for own, is_other in labels if "grade" in own]
        faults[kind].update(own.get("fault", "") for own, _ in replies if own["grade"] <= BROKEN)
        counts = (
            len({(lesson["corpus"], lesson["id"]) for lesson in taught}),
            len(replies),
            sum(len(own["content"].split()) >= LONG_REPLY for own, _ in replies),
            sum(is_other for _, is_other in replies),
            faults[kind].total(),
            *(sum(own.get(name, False) for own, _ in labels) for name in ("pushback", "lookalike")),
        )
        rows.append([kind, *(f"{count:,}" for count in counts)])
    by_fault = [[escaped(fault), *(f"{own[fault]:,}" for own in faults.values())] for fault in FAULTS]
    return [
        table("The lessons", ["Kind", *COUNTED], rows),
        table("Clearly broken replies", ["Fault", *kinds], by_fault),
    ]


def agreement(folder: Path) -> dict[str, Figures]:
    """Between two labellers who saw nothing of each other's work."""
    first = {(row["corpus"], row["id"]): row["labels"] for row in stored("labels")}
    rows = [
        {"chat": number, "corpus": row["corpus"], **one, **{f"second_{key}": two[key] for key in two}}
        for number, (row, _) in enumerate(joined(folder, "second_labels", None))
        for one, two in zip(first[row["corpus"], row["id"]], row["labels"], strict=True)
    ]
    every, columns = pd.DataFrame(rows), {}
    for name, turns in (("All", every), ("chatchecker", every[every["corpus"] == "chatchecker"])):
        turns = turns.assign(chat=pd.factorize(turns["chat"])[0])
        replies, users = turns.dropna(subset="grade"), turns.dropna(subset="pushback")
        grades, both = (turns["grade"], turns["second_grade"]), replies.dropna(subset=["fault", "second_fault"])
        measures: dict[str, Any] = {
            "grades, Spearman": (replies, spearman, *grades),
            "has a fault, Cohen's kappa": (replies, cohen_kappa_score, *(own <= ARGUABLE for own in grades)),
            "clearly broken, F1": (replies, f1, *(own <= BROKEN for own in grades)),
            "the same fault, where both give one": (both, np.mean, turns["fault"] == turns["second_fault"]),
            "pushback, F1": (users, f1, turns["pushback"].eq(True), turns["second_pushback"].eq(True)),
        }
        chats = turns["chat"].nunique()
        columns[f"{name}: {len(replies):,} replies"] = {
            key: estimate(*own, chats=chats) for key, own in measures.items()
        }
    return columns


def with_people(folder: Path) -> Figures:
    """By turn where people rated turns, and else the mean grade against the chat's rating."""
    by_corpus = defaultdict[str, list[list[tuple[float, float]]]](list)
    for row, chat in joined(folder, "labels", None):
        graded = [
            (own["grade"], turn) for own, turn in zip(row["labels"], chat["messages"], strict=False) if "grade" in own
        ]
        if chat["corpus"] in ("dbdc3_dev", "halie_dialogue", "mathconverse"):
            by_corpus[f"{chat['corpus']}, turns"].append(
                [(own, turn["label"]) for own, turn in graded if "label" in turn]
            )
        if chat["corpus"] in ("ieval", "ji2022_dialog"):
            by_corpus[f"{chat['corpus']}, chats"].append([(np.mean([own for own, _ in graded]), chat["rating"])])
    figures = {}
    for name, chats in by_corpus.items():
        rows = [(number, *pair) for number, pairs in enumerate(chats) for pair in pairs]
        turns = pd.DataFrame(rows, columns=["chat", "grade", "people"])
        figures[f"{name}: {len(turns):,}"] = estimate(
            turns, spearman, turns["grade"], turns["people"], chats=len(chats)
        )
    return figures


def reply_alone(taught: list[Chat]) -> Figures:
    """A TF-IDF regression on the contrasts of meaning, cross-validated by chat, at its best strength."""
    rows = []
    for lesson in taught:
        for message in lesson["messages"]:
            replies = [own for own in (message, *message.get("others", ())) if own.get("fault") not in FAULTS_OF_FORM]
            if len({own["grade"] <= BROKEN for own in replies if "grade" in own}) == 2:
                rows += [
                    (f"{lesson['corpus']}/{lesson['id']}", own["content"], own["grade"] > BROKEN) for own in replies
                ]
    turns = pd.DataFrame(rows, columns=["chat", "text", "is_sound"])
    turns["chat"], chats = pd.factorize(turns["chat"])
    options = {"groups": turns["chat"], "cv": GroupKFold(5), "method": "decision_function"}
    found = [cross_val_predict(text_classifier(own), turns["text"], turns["is_sound"], **options) for own in STRENGTHS]
    best = pd.Series(max(found, key=lambda scores: auc(turns["is_sound"].to_numpy(), scores)))
    return {"AUC": estimate(turns, auc, turns["is_sound"], best, chats=len(chats))}


def planted_table() -> str:
    """Each reply that is meant to be broken was graded blind, beside the one that is meant to be sound."""
    grades = defaultdict[str, list[int]](list)
    for row in stored("planted_labels"):
        grades[row["kind"]].append(row["labels"][row["planted"]]["grade"])
        grades["the sound replies beside them"].append(row["labels"][1 - row["planted"]]["grade"])
    rows = []
    for kind, own in sorted(grades.items()):
        counts = sum(grade <= BROKEN for grade in own), own.count(ARGUABLE), sum(grade > ARGUABLE for grade in own)
        rows.append([escaped(kind), *map(str, counts)])
    return table("Made faults, as another labeller graded them", ["Kind", "Clearly broken", "Arguable", "Sound"], rows)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder of public corpora")
    args, recorder = recording.parse(parser, "yardstick.labels", words)
    by_kind = lessons(args.data)
    short = [lesson for lesson in by_kind["written"] if lesson["id"].startswith("short-")]
    written = [lesson for lesson in by_kind["written"] if not lesson["id"].startswith("short-")]
    contrasts = {"rewritten": by_kind["rewritten"], "written": written, "written, short": short}
    contrasts["all three"] = by_kind["rewritten"] + by_kind["written"]
    tables = [
        *counts_tables(by_kind),
        figures_table("Two labellers", agreement(args.data)),
        figures_table("The grades against people's", {"Spearman": with_people(args.data)}),
        figures_table(
            "Telling a contrast by the reply alone", {name: reply_alone(own) for name, own in contrasts.items()}
        ),
        planted_table(),
    ]
    print(text := "\n".join(tables))
    recorder.write(text)


if __name__ == "__main__":
    main()

"""Scorers beside an untrained cosine and reply length: python -m benchmarks.papers.ready_scorer --data DIR

DIR has the folders `ratings`, with GRADE, FED and DailyDialog++, `rated_chats` and `open_chats`, as the ready scorer's
card describes them, and `dailydialog`.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

import hf_ssn
from benchmarks import recording
from benchmarks.yardstick.sets import CONSISTENCY
from hf_ssn.data_scripts.corpora.ratings import Rated, read_ratings
from hf_ssn.data_scripts.corruptions import CORRUPTIONS
from hf_ssn.data_scripts.corruptions.base import Chat
from hf_ssn.evaluation.agreement import rating_metrics
from hf_ssn.evaluation.faults import fault_metrics, search_metrics, spread
from hf_ssn.evaluation.scorers import cosine_scorer
from hf_ssn.evaluation.statistics import Estimate, bootstrap, spearman, with_intervals
from hf_ssn.evaluation.tables import escaped, figure, table
from hf_ssn.modeling.devices import best_device
from hf_ssn.modeling.scorer import Dialogues, Scorer
from hf_ssn.modeling.verdicts import Verdict, mean_score
from hf_ssn.modeling.weighing import FAULTS
from scripts.build_scorer import BACKBONE
from scripts.open_corpora import CORPORA, load_corpus
from scripts.rated_chats import AS_A_WHOLE, BY_TURN, RatedChat, read_rated_chats, worst_tenth_broken

PLANTED_TURNS = 2000
WHOLE_CHATS = 400
Metrics = dict[str, Estimate]


class Untrained:
    """Stands in for a `Scorer`'s model. A dialogue gets the mean of its bot's turns."""

    parts, knows_speakers, max_context = ("score",), True, 2
    reads_only_english = False
    dialogue_score = staticmethod(mean_score)

    def __init__(self, values: Callable[[Dialogues], Iterable[Any]]) -> None:
        self.values = values

    def can_judge(self, texts: Sequence[str]) -> bool:
        return len(texts) > 1

    def verdicts(self, tokenizer: None, dialogues: Dialogues) -> list[Verdict]:
        return [Verdict({"score": value}) for value in self.values(dialogues)]


def baselines(encoder: str) -> dict[str, Scorer]:
    cosine = cosine_scorer(encoder, torch.device(best_device()))
    models: dict[str, Any] = {
        "Cosine": Untrained(lambda dialogues: cosine(dialogues)["cosine"]),
        "Length": Untrained(lambda dialogues: (len(texts[-1].split()) for texts in dialogues)),
    }
    return {name: Scorer(model, None) for name, model in models.items()}


def by_turn(scorer: Scorer, chats: Sequence[RatedChat]) -> Metrics:
    """The bootstrap draws chats."""
    rows = [
        np.array([[scores[turn], label, turn in chat.broken] for turn, label in chat.labels.items()], dtype=float)
        for chat, scores in zip(chats, scorer.score_turns([chat.utterances for chat in chats]), strict=True)
        if chat.labels
    ]
    rows = [own[~np.isnan(own[:, 0])] for own in rows]

    def measured(statistic: Callable[..., float], column: int) -> Estimate:
        return bootstrap(lambda drawn: statistic(*np.concatenate([rows[n] for n in drawn]).T[[0, column]]), len(rows))

    return {f"{BY_TURN}/spearman": measured(spearman, 1), f"{BY_TURN}/worst_tenth": measured(worst_tenth_broken, 2)}


def left_out(folder: Path) -> dict[str, list[Chat]]:
    """Their validation splits served to choose the design, and are not measured on."""
    splits = {"dailydialog": [hf_ssn.load_dialogues(folder / "dailydialog")["test"]]}
    for name in (name for name, source in CORPORA.items() if not source.dialogues):
        data = load_corpus(folder / "open_chats", name)
        splits[name] = [data["train"], data["test"]]
    return {
        name: spread([Chat.of(row["utterances"], row["speakers"]) for split in own for row in split], PLANTED_TURNS)
        for name, own in splits.items()
    }


def _table(title: str, columns: dict[str, Metrics], names: Iterable[str] = ()) -> str:
    shown = [with_intervals(metrics) for metrics in columns.values()]
    names = list(names) or dict.fromkeys(name for metrics in columns.values() for name in metrics)
    rows = [[escaped(name), *(figure(column, name) for column in shown)] for name in names]
    return table(title, ["Metric", *map(escaped, columns)], rows)


def _searches(scorer: Scorer, corpora: dict[str, list[Chat]]) -> Metrics:
    found = {corpus: search_metrics(scorer.judge_turns, chats) for corpus, chats in corpora.items()}
    metrics: Metrics = {}
    for name in next(iter(found.values())):
        metrics |= (own := {f"{name}/{corpus}": found[corpus][name] for corpus in found})
        values, resampled = zip(*own.values(), strict=True)
        metrics[f"{name}/mean"] = Estimate(fmean(values), np.mean(resampled, axis=0))
    return metrics


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--models", nargs="+", metavar="MODEL", help="in place of the ready one and the baselines")
    parser.add_argument("--cosine", default=BACKBONE["name"], metavar="ENCODER", help="default: %(default)s")
    args, recorder = recording.parse(parser, "papers.ready_scorer", words)
    scorers: dict[str, Scorer] = {Path(path).name: hf_ssn.CoherenceScorer(path) for path in args.models or ()}
    scorers = scorers or {"Ready": hf_ssn.CoherenceScorer(), **baselines(args.cosine)}

    files = (path for path in sorted((args.data / "ratings").iterdir()) if not path.name.startswith(CONSISTENCY))
    rated = [item for path in files for item in read_ratings(path)]
    for name in AS_A_WHOLE:
        chats = read_rated_chats(args.data / "rated_chats", name)
        rated += [Rated(name, own.utterances, own.rating, True) for own in chats[:: 1 + len(chats) // WHOLE_CHATS]]
    turns, corpora = read_rated_chats(args.data / "rated_chats", BY_TURN), left_out(args.data)
    agreement = {
        name: rating_metrics(own.score_parts, rated, own)[0]["score"] | by_turn(own, turns)
        for name, own in scorers.items()
    }
    tables = [
        _table("Agreement with people", agreement),
        _table("Finding a planted turn", {name: _searches(own, corpora) for name, own in scorers.items()}),
    ]
    if not args.models:
        faults = {corpus: fault_metrics(scorers["Ready"].judge_replies, chats) for corpus, chats in corpora.items()}
        names = ["flagged_untouched", *(f"flagged_{kind.name}" for kind in CORRUPTIONS if kind.weight)]
        names += ["faults_found", "faults_named", *(f"named_{fault}" for fault in FAULTS)]
        tables.append(_table("The ready scorer's faults", faults, names))
    print(text := "\n".join(tables))
    recorder.write(text)


if __name__ == "__main__":
    main()

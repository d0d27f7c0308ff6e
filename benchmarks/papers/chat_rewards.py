"""Rewarded chat models, judged: python -m benchmarks.papers.chat_rewards RUN... --data SOURCE --output-dir DIR

Each RUN is one of `hf-ssn train chat`. The rivals train for as long as the first took, so that one must not have been
stopped, and this needs as many threads as it had. The same command resumes.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

import hf_ssn
from benchmarks import recording
from benchmarks.papers.causal_acts import SHOWN
from benchmarks.papers.parts.chat.judge import PromptedJudge
from benchmarks.papers.parts.chat.rivals import Rivals
from benchmarks.papers.parts.corpus import training_and_held_out
from benchmarks.papers.parts.resuming import adversarial_summary, folder_name, measured
from hf_ssn.data_scripts.corpora.ratings import read_ratings
from hf_ssn.evaluation.control import seeded_replies
from hf_ssn.evaluation.generators import examples_for
from hf_ssn.evaluation.same_contexts import LIKE_LENGTH
from hf_ssn.evaluation.statistics import distinct, mean_by_dialogue, spearman, with_intervals
from hf_ssn.evaluation.tables import escaped, figure, table
from hf_ssn.modeling.devices import best_device, has_bfloat16
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.recipes.chat import StartSettings

START, CONTROL, GRPO = "The starting model", "Likelihood alone", "TRL's GRPO"
SAMPLES = 4
DISTINCT_WORDS = 1500
HEADER = (
    *("Replies", "Scorer", "Judge", "Over the start", "Pairs", "Over likelihood", "Pairs"),
    *("Distinct-2", "Words", "Trained on", "Minutes"),
)
Replies = list[list[str]]


def like_length(ours: Sequence[str], theirs: Sequence[str]) -> tuple[str, str] | None:
    """The first two whose lengths are alike. Nothing else of a reply decides that."""
    for pair in product(ours, theirs):
        shorter, longer = sorted(len(text.split()) for text in pair)
        if shorter >= LIKE_LENGTH * longer:
            return pair
    return None


def distinct_2(replies: Replies) -> float:
    """Of equally many words, as more text has fewer new bigrams. Each context's first reply comes before any second."""
    texts = [text for column in zip(*replies, strict=True) for text in column]
    ends = np.cumsum([len(text.split()) for text in texts])
    return distinct(texts[: 1 + int(ends.searchsorted(DISTINCT_WORDS))], 2).value


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, stages = args, args.runs[0] / "training/chat"
        model = load_model(args.runs[0] / "generator", Generator)[0]
        training, held_out = training_and_held_out(hf_ssn.load_dialogues(args.data), args.split)
        settings = json.loads((stages / "settings.json").read_text())["settings"]["adversarial"]
        seconds = adversarial_summary(stages)["train_runtime"]
        self.rivals = Rivals(args.backbone, model.config, settings, training, seconds)
        examples = examples_for(model, held_out)
        rows = random.Random(0).sample(range(len(examples)), min(args.contexts, len(examples)))
        self.prompts, self.people = zip(*(examples[row] for row in rows), strict=True)
        self.dialogue_index, self.judged = examples.dialogue_index[rows], args.output_dir / "judged.json"
        self.scorer = hf_ssn.CoherenceScorer()
        self.judge = PromptedJudge(args.judge, measured(self.judged, dict))

    def replies(self, name: str, load: Callable[[], Any]) -> dict[str, Any]:
        @torch.autocast(torch.device(best_device()).type, torch.bfloat16, enabled=has_bfloat16())
        def sample() -> dict[str, Any]:
            generator = on_best_device(*load())
            texts = seeded_replies(*generator, [prompt for prompt in self.prompts for _ in range(SAMPLES)])
            return {
                "replies": [texts[start : start + SAMPLES] for start in range(0, len(texts), SAMPLES)],
                "shown": seeded_replies(*generator, [Prompt.parse({"context": own}) for own in SHOWN]),
            }

        return measured(
            self.args.output_dir / folder_name(f"{name} {self.args.split} {len(self.prompts)}.json"), sample
        )

    def of_rival(self, name: str, train: Callable[[Path], int]) -> dict[str, Any]:
        folder = self.args.output_dir / folder_name(name)
        facts = measured(folder.with_suffix(".json"), lambda: {"trained_on": train(folder)})
        return self.replies(name, partial(load_model, folder)) | facts | {"minutes": self.rivals.seconds / 60}

    def of_run(self, run: Path) -> dict[str, Any]:
        summary = adversarial_summary(stages := run / "training/chat")
        settings = json.loads((stages / "settings.json").read_text())["settings"]["adversarial"]
        count = summary["step"] * settings["per_device_train_batch_size"] * settings["num_generations"]
        facts = {"trained_on": count, "minutes": summary["train_runtime"] / 60}
        return self.replies(run.name, partial(load_model, run / "generator")) | facts

    def preferred(self, ours: Replies, theirs: Replies) -> list[str]:
        """How often the judge prefers ours, where a tie counts as half, and in how many contexts it could be asked."""
        pairs = {row: pair for row, both in enumerate(zip(ours, theirs, strict=True)) if (pair := like_length(*both))}
        if ours is theirs or not pairs:
            return ["", ""]
        scores = self.judge([self.prompts[row].answered(text) for row, pair in pairs.items() for text in pair])
        wins = (1 + np.sign(np.subtract(scores[::2], scores[1::2]))) / 2
        found = with_intervals({"wins": mean_by_dialogue(wins, self.dialogue_index[list(pairs)])})
        return [figure(found, "wins"), str(len(pairs))]

    def row(self, own: dict[str, Any], start: Replies, control: Replies) -> list[str]:
        replies = own["replies"]
        chats = [prompt.as_chat(texts[0]) for prompt, texts in zip(self.prompts, replies, strict=True)]
        scores = {"scorer": [score or 0.0 for score in self.scorer.score_replies(chats)], "judge": self.judge(chats)}
        found = own | with_intervals({key: mean_by_dialogue(scores[key], self.dialogue_index) for key in scores})
        found |= {"distinct": distinct_2(replies), "words": fmean(len(texts[0].split()) for texts in replies)}
        cells = [figure(found, "scorer"), figure(found, "judge", 2)]
        cells += [*self.preferred(replies, start), *self.preferred(replies, control), figure(found, "distinct")]
        self.judged.write_text(json.dumps(self.judge.known))
        return [*cells, figure(found, "words", 1), figure(found, "trained_on", 0), figure(found, "minutes", 1)]

    def agreement(self) -> str:
        groups = defaultdict(list)
        for item in (item for path in self.args.ratings for item in read_ratings(path) if not item.whole):
            groups[item.group].append(item)
        rows = []
        for name, items in groups.items():
            items = items[1::2][: self.args.contexts]  # The judge was chosen on the others.
            chats, ratings = [item.utterances for item in items], np.array([item.rating for item in items])
            scores = self.judge(chats), [score or 0.0 for score in self.scorer.score_replies(chats)]
            found = ({"rho": spearman(np.array(own), ratings)} for own in scores)
            rows.append([escaped(name), str(len(items)), *(figure(own, "rho") for own in found)])
        self.judged.write_text(json.dumps(self.judge.known))
        return table("Spearman's correlation with people's ratings", ["Ratings", "Replies", "Judge", "Scorer"], rows)


def markdown(bench: Bench, systems: dict[str, dict[str, Any]]) -> str:
    start, control = systems[START]["replies"], systems[CONTROL]["replies"]
    every = {"People": {"replies": [[text] for text in bench.people]}} | systems
    rows = ([escaped(name), *bench.row(own, start, control)] for name, own in every.items())
    samples = (
        [escaped(" / ".join(context)) * (name == START), escaped(name), escaped(own["shown"][place])]
        for place, context in enumerate(SHOWN)
        for name, own in systems.items()
    )
    return "\n".join(
        [
            table(f"In {len(bench.prompts)} contexts", HEADER, rows),
            *([bench.agreement()] if bench.args.ratings else []),
            table("First samples", ["Context", "Model", "Reply"], samples),
        ]
    )


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--output-dir", required=True, type=Path, metavar="DIR")
    parser.add_argument("--backbone", default=StartSettings.backbone, metavar="MODEL", help="that of the runs")
    parser.add_argument("--judge", default="google/flan-t5-large", metavar="MODEL")
    parser.add_argument("--ratings", nargs="+", default=[], metavar="FILE", help="to set the judge against people")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--contexts", type=int, default=200)
    parser.add_argument("--likelihood-rate", type=float, default=1e-3)
    parser.add_argument("--grpo-rate", type=float, default=1e-3, help="0 leaves GRPO out")
    parser.add_argument("--grpo-beta", type=float, default=0.04)
    args, recorder = recording.parse(parser, "papers.chat_rewards", words)
    args.output_dir.mkdir(parents=True, exist_ok=True)
    bench = Bench(args)
    rivals = {CONTROL: partial(bench.rivals.by_likelihood, rate=args.likelihood_rate)}
    if args.grpo_rate:
        rivals[GRPO] = partial(bench.rivals.by_grpo, rate=args.grpo_rate, beta=args.grpo_beta)
    systems = {START: bench.replies(START, bench.rivals.start)}
    systems |= {name: bench.of_rival(name, train) for name, train in rivals.items()}
    print(text := markdown(bench, systems | {run.name: bench.of_run(run) for run in args.runs}))
    recorder.write(text)


if __name__ == "__main__":
    main()

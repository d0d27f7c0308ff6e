"""A causal generator beside its rivals: python -m benchmarks.papers.causal_acts RUN --data SOURCE --output-dir DIR

RUN is one of `hf-ssn train acts` that was not stopped. Each rival that trains gets as long as its adversarial stage
took, so give this as many threads as that had. The same command resumes.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from benchmarks import recording
from benchmarks.papers.backbones import prompted_replies
from benchmarks.papers.parts.acts import rivals
from benchmarks.papers.parts.acts.requests import Requests
from benchmarks.papers.parts.resuming import adversarial_summary, folder_name, measured
from hf_ssn.evaluation.control import seeded_replies
from hf_ssn.evaluation.generators import perplexity, some_dialogues
from hf_ssn.evaluation.judge import act_accuracy
from hf_ssn.evaluation.tables import escaped, figure, table
from hf_ssn.modeling.devices import best_device
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.replying import best_replies, load_reranker

SYSTEMS = {
    "prompt": "A prompt alone",
    "start": "The likelihood stage",
    "likelihood": "Likelihood for longer",
    "best": "The same, best of 4",
    "grpo": "TRL's GRPO",
    "recipe": "The recipe",
}
HEADER = ("Replies", "Act", "Worst act", "Coherence", "Of people's", "Commonest", "Words", "Perplexity", "Trained on")
BEST_OF = 4
SHOWN = (
    ["You look tired.", "I was up until three, finishing the report for the board."],
    ["Good evening. Do you have a reservation?", "No. Could we have a table for four by the window?"],
    ["How was the trip?", "The hotel was lovely, but the airline lost my suitcase."],
    ["Are you busy on Saturday?", "Not really. Why?", "I'm moving house. Could you help me carry the sofa?"],
    ["What seems to be the trouble?", "I've had a cough for two weeks, and it's getting worse."],
)
"""Model-written contexts, so that the results quote no corpus."""
PERPLEXITY_REPLIES = 400


class Bench(Requests):
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.stages = args, args.run / "training/acts"
        self.result = self.stages / "adversarial/model/generator"
        super().__init__(load_model(self.result, Generator)[0], args.data, args.split, args.contexts, args.scorer)

    def of_model(self, path: Path) -> dict[str, Any]:
        generator = on_best_device(*load_model(path, Generator))
        fluency = perplexity(*generator, some_dialogues(self.held_out, PERPLEXITY_REPLIES)).value
        return self.of_replies(seeded_replies(*generator, self.requests)) | {"perplexity": fluency}

    def trained(self, name: str) -> tuple[Path, dict[str, Any]]:
        args, seconds = self.args, adversarial_summary(self.stages)["train_runtime"]
        train = (
            partial(rivals.by_grpo, rate=args.grpo_rate, beta=args.grpo_beta)
            if name == "grpo"
            else rivals.by_likelihood
        )
        folder = args.output_dir / name
        return folder, measured(
            folder.with_suffix(".json"), lambda: {"trained_on": train(self.stages, self.training, seconds, folder)}
        )

    def best_of_n(self) -> dict[str, Any]:
        generator = on_best_device(*load_model(self.trained("likelihood")[0], Generator))
        prompts = [prompt for prompt in self.requests for _ in range(BEST_OF)]
        critic = load_reranker(self.stages / "pretraining/model", torch.device(best_device()))
        turns = list(zip(prompts, seeded_replies(*generator, prompts), strict=True))
        return self.of_replies(best_replies([critic], turns, BEST_OF))

    def samples(self) -> str:
        requests = [Prompt.parse({"context": own, "act": act}) for own in SHOWN for act in self.judge.acts]
        replies = seeded_replies(*on_best_device(*load_model(self.result, Generator)), requests)
        rows = (
            list(map(escaped, [" / ".join(own.context) * (own.act == requests[0].act), str(own.act), reply, found]))
            for own, reply, found in zip(requests, replies, self.judge(replies), strict=True)
        )
        return table("The recipe's first sample for each request", ["Context", "Act", "Reply", "The judge's act"], rows)

    def measure(self, name: str) -> dict[str, Any]:
        if name == "prompt":
            return self.of_replies(prompted_replies(self.args.prompted, self.requests))
        if name == "best":
            return self.best_of_n()
        if name == "start":
            return self.of_model(self.stages / "likelihood/model")
        if name == "recipe":
            settings = json.loads((self.stages / "settings.json").read_text())["settings"]["adversarial"]
            size = settings["per_device_train_batch_size"] * settings["num_generations"]
            return self.of_model(self.result) | {"trained_on": size * adversarial_summary(self.stages)["step"]}
        folder, facts = self.trained(name)
        return self.of_model(folder) | facts


def markdown(bench: Bench, results: dict[str, dict[str, Any]]) -> str:
    prompts, texts = zip(*bench.people, strict=True)
    people = act_accuracy([prompt.act for prompt in prompts], bench.judge(texts))
    people |= {"coherence": fmean(bench.coherence(bench.people)), "mean_words": fmean(len(t.split()) for t in texts)}
    rows = []
    for name, own in {
        "People, with their own acts": people,
        **{SYSTEMS[key]: own for key, own in results.items()},
    }.items():
        own = own | {"worst": min(own["act_accuracy_by_act"].values()), "share": own["coherence"] / people["coherence"]}
        shares = (figure(own, key) for key in ("act_accuracy", "worst", "coherence", "share", "commonest_reply_share"))
        others = figure(own, "mean_words", 1), figure(own, "perplexity", 2), figure(own, "trained_on", 0)
        rows.append([name, *shares, *others])
    tables = [table(f"Each act in turn in {len(prompts)} contexts, one sample", HEADER, rows)]
    stages = {own.parent.name: json.loads(own.read_text()) for own in sorted(bench.stages.glob("*/trainer_state.json"))}
    minutes = ([name, f"{own['log_history'][-1]['train_runtime'] / 60:.1f}"] for name, own in stages.items())
    tables.append(table("The run's stages", ["Stage", "Minutes"], minutes))
    if "recipe" in results:
        tables.append(bench.samples())
    return "\n".join(tables)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--output-dir", required=True, type=Path, metavar="DIR")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--prompted", default="HuggingFaceTB/SmolLM2-135M-Instruct", metavar="MODEL")
    parser.add_argument("--scorer", metavar="SSN", help="by default, the ready one")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--contexts", type=int, default=100)
    parser.add_argument("--grpo-rate", type=float, default=rivals.GRPO_RATE)
    parser.add_argument("--grpo-beta", type=float, default=0.0)
    args, recorder = recording.parse(parser, "papers.causal_acts", words)
    args.output_dir.mkdir(parents=True, exist_ok=True)
    bench = Bench(args)
    results = {
        name: measured(
            args.output_dir / folder_name(f"{name} {args.split} {args.contexts}.json"), partial(bench.measure, name)
        )
        for name in args.systems
    }
    print(text := markdown(bench, results))
    recorder.write(text)


if __name__ == "__main__":
    main()

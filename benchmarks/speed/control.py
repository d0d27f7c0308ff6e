"""CPU time to control the act, beside TRL's GRPO: python -m benchmarks.speed.control RUN --data SOURCE

RUN is one of `hf-ssn train acts`. Both sides go on from its likelihood stage and its discriminator, at a constant rate.
"""

import argparse
import sys
import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import Trainer, TrainerCallback
from transformers.trainer_callback import PrinterCallback

from benchmarks import recording
from benchmarks.papers.parts.acts import rivals
from benchmarks.papers.parts.acts.requests import Requests
from hf_ssn.evaluation.control import seeded_replies
from hf_ssn.evaluation.tables import figure, table
from hf_ssn.modeling.devices import best_device, has_bfloat16
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model

SIDES = {"The recipe": rivals.recipe_trainer, "TRL's GRPO": rivals.grpo_trainer}
FIRST_LOOK, GROWTH = 45.0, 1.5
"""The CPU seconds before the first measurement, and by how much they grow until each later one."""
HEADER = ["Trainer", "Rate", "CPU seconds", "Steps", "Act", "Worst act", "Coherence", "Commonest"]
Look = dict[str, Any]


class Race(TrainerCallback):
    """Stops training at the target or at the limit. The clock stands while it measures."""

    def __init__(self, measure: Callable[[], Look], target: float, limit: float) -> None:
        self.measure, self.target, self.limit = measure, target, limit
        self.looks: list[Look] = []

    def on_train_begin(self, *args: Any, **kwargs: Any) -> None:
        self.spent, self.since = 0.0, time.process_time()

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        spent = self.spent + time.process_time() - self.since
        if spent >= min(self.limit, max(FIRST_LOOK, GROWTH * self.spent)):
            self.looks.append(look := self.measure() | {"seconds": spent, "steps": state.global_step})
            print(f"Step {state.global_step}, {spent:.0f} s: {look['act_accuracy']:.3f}", file=sys.stderr)
            control.should_training_stop = look["act_accuracy"] >= self.target or spent >= self.limit
            self.spent, self.since = spent, time.process_time()


def seconds_to(target: float, looks: list[Look]) -> str:
    """Between the last two measurements, the accuracy is taken to rise evenly."""
    (then, before), (now, reached) = ((look["seconds"], look["act_accuracy"]) for look in looks[-2:])
    if reached < target:
        return f"over {now:.0f}"
    return f"{then + (now - then) * (target - before) / (reached - before) if before < target else 0:.0f}"


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--contexts", type=int, default=100)
    parser.add_argument("--target", type=float, default=0.8)
    parser.add_argument("--limit", type=float, default=900, metavar="SECONDS")
    parser.add_argument("--rates", type=float, nargs="*", default=[rivals.RECIPE["adversarial"]["learning_rate"]])
    parser.add_argument("--grpo-rates", type=float, nargs="*", default=[rivals.GRPO_RATE])
    parser.add_argument("--seed", type=int, default=42)
    args, recorder = recording.parse(parser, "speed.control", words)
    if best_device() != "cpu":
        parser.error("This measures CPU time. Hide the GPU, as with CUDA_VISIBLE_DEVICES=.")
    stages = args.run / "training/acts"
    model, tokenizer = load_model(stages / "likelihood/model", Generator)
    asked, sampling, bf16 = (
        Requests(model, args.data, args.split, args.contexts),
        model.generation_config,
        has_bfloat16(),
    )

    def measure(model: Any) -> Look:
        own, model.generation_config = model.generation_config, deepcopy(sampling)  # TRL sets its own.
        with torch.autocast(model.device.type, torch.bfloat16, enabled=bf16):
            replies = seeded_replies(model, tokenizer, asked.requests)
        model.generation_config = own
        return asked.of_replies(replies)

    start, ends, curves = measure(model) | {"seconds": 0.0, "steps": 0}, [], []
    for (name, build), rates in zip(SIDES.items(), (args.rates, args.grpo_rates), strict=True):
        for rate in rates:
            with TemporaryDirectory() as folder:
                model, own_tokenizer = load_model(stages / "likelihood/model", Generator)
                settings = {"learning_rate": rate, "bf16": bf16, "seed": args.seed}
                trainer: Trainer = build(model, own_tokenizer, stages, asked.training, Path(folder), **settings)
                trainer.remove_callback(PrinterCallback)
                trainer.add_callback(race := Race(partial(measure, model), args.target, args.limit))
                trainer.train()
            looks = [start, *race.looks]
            last = looks[-1] | {"worst": min(looks[-1]["act_accuracy_by_act"].values())}
            shares = (figure(last, key) for key in ("act_accuracy", "worst", "coherence", "commonest_reply_share"))
            ends.append([name, f"{rate:g}", seconds_to(args.target, looks), str(last["steps"]), *shares])
            curve = (f"{look['seconds']:.0f}: {look['act_accuracy']:.2f}" for look in looks)
            curves.append([name, f"{rate:g}", ", ".join(curve)])
    title = f"To an act accuracy of {args.target:g} in {'bfloat16' if bf16 else 'float32'}, and the last measurement"
    tables = table(title, HEADER, ends), table("Each measurement", [*HEADER[:2], "CPU seconds: act"], curves)
    print(text := "\n".join(tables))
    recorder.write(text)


if __name__ == "__main__":
    main()

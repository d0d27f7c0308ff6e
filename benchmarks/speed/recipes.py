"""Every recipe for a few steps in each precision, checked against the CPU: python -m benchmarks.speed.recipes

It exits 1 if a recipe fails, or if its result gives other figures on the device than on the CPU in float32.
"""

import argparse
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from datasets import Dataset, DatasetDict
from transformers import pipeline

import hf_ssn
from benchmarks import recording
from benchmarks.speed.parts.timing import now
from hf_ssn.evaluation.generators import perplexity
from hf_ssn.evaluation.tables import table
from hf_ssn.modeling.devices import best_device
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.recipes import launch
from hf_ssn.recipes.settings import EncoderSettings

RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "ssn": ("ssn", {}),
    "coherence": ("coherence", {}),
    "coherence --encoder": ("coherence", {"encoder": EncoderSettings.encoder}),
    "tagger": ("tagger", {}),
    "acts": ("acts", {}),
    "acts --backbone gru": ("acts", {"backbone": "gru"}),
    **{f"open-domain --method {name}": ("open-domain", {"method": name}) for name in ("ssn", "regs", "ael")},
    "chat": ("chat", {"max_utterance_tokens": 16}),
}
PRECISIONS = {"fp32": (torch.float32, 0.005), "bf16": (torch.bfloat16, 0.05), "fp16": (torch.float16, 0.02)}
"""With the mean difference that each may make: in probability, or in nats a token."""
STEPS = 4
DIALOGUES = {"train": 400, "validation": 60, "test": 4}


def figures(folder: Path, dialogues: Dataset, device: str) -> np.ndarray:
    """Those of a result that involve no sampling."""
    model, tokenizer = load_model(folder)
    chats = dialogues["utterances"][:]
    if folder.name == "generator":
        return np.log([perplexity(model.to(device), tokenizer, dialogues).value])
    if folder.name == "ssn":
        return np.array([own or 0.0 for chat in Scorer(model.to(device), tokenizer).score_turns(chats) for own in chat])
    tag = pipeline("dialogue-act", model, tokenizer=tokenizer, device=device)
    records = [{"context": chat[:-1], "reply": chat[-1], "act": model.config.acts[0]} for chat in chats]
    return np.array([result["score"] for result in tag(records)])


def tried(name: str, precision: str, data: DatasetDict) -> tuple[float, float]:
    """The seconds that it trains for, and its result's difference from the CPU."""
    (recipe, changes), dtype, device = RUNS[name], PRECISIONS[precision][0], best_device()
    changes = {"max_steps": STEPS, "bf16": precision == "bf16", "fp16": precision == "fp16", **changes}
    with TemporaryDirectory() as folder:
        run, prepared = launch.prepare(recipe, lambda: data, Path(folder), None, changes, overwrite=False)
        start = now()
        launch.train(run, prepared)
        seconds, result = now() - start, next(iter(run.results().values()))
        with torch.autocast(device, dtype, enabled=precision != "fp32"):
            found = figures(result, data["test"], device)
        return seconds, float(np.abs(found - figures(result, data["test"], "cpu")).mean())


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", nargs="+", choices=RUNS, default=list(RUNS), metavar="NAME")
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=list(PRECISIONS))
    args, recorder = recording.parse(parser, "speed.recipes", words)
    data = DatasetDict(
        {split: own.select(range(DIALOGUES[split])) for split, own in hf_ssn.load_dialogues("demo").items()}
    )
    rows = []
    for name in args.recipes:
        for precision in args.precisions:
            try:
                with redirect_stdout(sys.stderr):
                    seconds, difference = tried(name, precision, data)
                verdict = "agrees" if difference <= PRECISIONS[precision][1] else "differs"
                rows.append([f"`{name}`", precision, f"{seconds:.1f}", f"{difference:.0e}", verdict])
            except Exception:  # Time on a GPU is dear, so one fault must not hide the others.
                traceback.print_exc()
                rows.append([f"`{name}`", precision, "", "", "fails"])
    header = ["Recipe", "Precision", "Seconds", "Difference", "Result"]
    print(text := table(f"{STEPS} steps of each stage, on the device {best_device()}", header, rows))
    recorder.write(text)
    return int(any(row[-1] != "agrees" for row in rows))


if __name__ == "__main__":
    sys.exit(main())

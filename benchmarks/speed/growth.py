"""How time and memory grow with the corpus and with a dialogue's length.

python -m benchmarks.speed.growth --data DIR
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from typing import Any

from transformers import TrainingArguments

import hf_ssn
from benchmarks import recording
from benchmarks.speed.parts.timing import Clocks, EpochClock, now
from hf_ssn.data_scripts.schema import act_names, all_utterances, named_acts
from hf_ssn.evaluation.tables import table
from hf_ssn.modeling.loading import load_model

STEPS = 150
VALIDATION_DIALOGUES = 50
COPIES = (1, 10)
TURNS = (250, 2000)


def write(path: Path, records: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def command(folder: Path, *words: object) -> dict[str, float]:
    """The wall time and peak memory of one `hf-ssn` command, from an empty cache."""
    start = now()
    with tempfile.TemporaryDirectory(dir=folder) as cache, (folder / "log").open("w") as log:
        line = [sys.executable, "-m", "hf_ssn", *map(str, words)]
        environment = os.environ | {"HF_DATASETS_CACHE": cache}
        child = subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit((folder / "log").read_text()[-2000:])
    return {"seconds": round(now() - start), "peak_gb": round(usage.ru_maxrss / 2**20, 2)}


def corpus_costs(data: Any, copies: int, folder: Path) -> dict[str, Any]:
    """The training split is repeated, with a number after each utterance so that no two dialogues are alike."""
    names = act_names(data["train"])
    records = (
        {
            "utterances": [f"{text} {copy}" for text in row["utterances"]],
            "acts": named_acts(row["acts"], names),
            "split": split,
        }
        for split, count, size in [("train", copies, None), ("validation", 1, VALIDATION_DIALOGUES)]
        for copy in range(count)
        for row in islice(data[split], size)
    )
    source, run = write(folder / f"{copies}.jsonl", records), folder / f"run-{copies}"
    costs = {}
    for recipe in ("acts", "ssn"):
        options = ["--max-steps", STEPS, *(["--backbone", "gru"] if recipe == "acts" else [])]
        costs[recipe] = command(folder, "train", recipe, "--data", source, "--output-dir", run, *options)
        for state in sorted(run.glob(f"training/{recipe}/*/trainer_state.json")):
            rate = json.loads(state.read_text())["log_history"][-1]["train_samples_per_second"]
            costs[recipe][f"{state.parent.name}_ms_an_example"] = round(1000 / rate, 2)
    return costs | {"score": command(folder, "score", run / "ssn", source)}


def length_costs(data: Any, run: Path, folder: Path) -> dict[str, float]:
    """Milliseconds a turn, for the same utterances as dialogues of each length."""
    clocks, texts = Clocks(), list(islice(all_utterances(data["train"]), max(TURNS)))
    scorer = hf_ssn.CoherenceScorer(run / "ssn", device="cpu")
    generator, tokenizer = load_model(run / "generator", hf_ssn.ActGenerator)
    for turns in chain(TURNS, TURNS):
        dialogues = [texts[start : start + turns] for start in range(0, len(texts), turns)]
        scorer.model.eval()  # A trainer leaves it in training mode.
        with clocks.timing(f"score_{turns}", len(texts)):
            for dialogue in dialogues:
                scorer.score_turns([dialogue])
        source = write(folder / "long.jsonl", ({"utterances": dialogue, "split": "train"} for dialogue in dialogues))
        kinds = [
            ("order", hf_ssn.SSNTrainer, scorer.model, scorer.tokenizer, 1),
            ("likelihood", hf_ssn.GeneratorTrainer, generator, tokenizer, 64),
        ]
        for name, kind, model, text, batch in kinds:
            options = {"per_device_train_batch_size": batch, "num_train_epochs": 1, "save_strategy": "no"}
            args = TrainingArguments(folder, use_cpu=True, disable_tqdm=True, **options)
            trainer = kind(model, args, processing_class=text, train_dataset=hf_ssn.load_dialogues(source)["train"])
            clocks.add(f"{name}_{turns}", EpochClock(trainer).run(), len(texts))
    return {name: round(1000 * clocks[name], 2) for name in sorted(clocks.seconds)}


def markdown(results: dict[str, Any]) -> str:
    corpora = [results[f"{copies}x"] for copies in COPIES]
    by_corpus = [
        [f"`{name}`", f"`{key}`", *(f"{costs[name][key]:g}" for costs in corpora)]
        for name, figures in corpora[0].items()
        for key in figures
    ]
    by_length = [
        [title, *(f"{results['ms_a_turn'][f'{name}_{turns}']:.2f}" for turns in TURNS)]
        for name, title in {"score": "Scoring", "order": "Learning order", "likelihood": "Likelihood training"}.items()
    ]
    tables = [
        table("By the corpus's size", ["Command", "Cost", *(f"{copies}x" for copies in COPIES)], by_corpus),
        table("Milliseconds a turn, by a dialogue's length", ["Work", *(f"{n:,} turns" for n in TURNS)], by_length),
    ]
    return "\n".join(tables)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR", help="DailyDialog's zips")
    args, recorder = recording.parse(parser, "speed.growth", words)
    data = hf_ssn.load_dialogues(args.data)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        results: dict[str, Any] = {f"{copies}x": corpus_costs(data, copies, folder) for copies in COPIES}
        results["ms_a_turn"] = length_costs(data, folder / "run-1", folder)
    print(json.dumps(results, indent=2))
    recorder.write(markdown(results))


if __name__ == "__main__":
    main()

"""Turns a second that a model scores, as in `hf-ssn score`: python -m benchmarks.speed.scoring [MODEL] --data SOURCE"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import hf_ssn
from benchmarks import recording
from benchmarks.speed.parts.timing import Clocks
from hf_ssn.evaluation.tables import table
from hf_ssn.modeling.speakers import spoken_by


def first_score(model: str | None, utterances: list[str]) -> tuple[float, float]:
    """The seconds from the start of `hf-ssn score` to its line for one dialogue, and its peak memory in GB."""
    with TemporaryDirectory() as folder:
        (source := Path(folder, "chat.jsonl")).write_text(json.dumps({"utterances": utterances}))
        command = [sys.executable, "-m", "hf_ssn", "score", *([model] if model else []), str(source)]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout
            json.loads(process.stdout.readline())
            seconds = time.perf_counter() - start
    return seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", metavar="MODEL", help="by default, the ready scorer")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    args, recorder = recording.parse(parser, "speed.scoring", words)
    chats = [spoken_by(row["utterances"], row["speakers"]) for row in hf_ssn.load_dialogues(args.data)["test"]]
    seconds, memory = first_score(args.model, chats[0])
    scorer = hf_ssn.CoherenceScorer(args.model)
    clocks = Clocks()
    with clocks.timing("all"):
        turns = sum(len(found["turns"]) for found in scorer.diagnose_chats(chats))
    rate = round(turns / clocks["all"])
    print(json.dumps({"turns": turns, "turns_a_second": rate, "first_score_seconds": seconds, "peak_gb": memory}))
    header = ["Turns", "Turns a second", "To the first score", "Peak memory by then"]
    text = table("The test split", header, [[f"{turns:,}", f"{rate:,}", f"{seconds:.1f} s", f"{memory:.2f} GB"]])
    recorder.write(text, subject=type(scorer.model).__name__)


if __name__ == "__main__":
    main()

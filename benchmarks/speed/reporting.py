"""Memory and the report's size, for a log and one ten times as long: python -m benchmarks.speed.reporting --data SOURCE

Each is one `hf-ssn score --report --by --output`. The source's dialogues are used again if they are too few.
"""

import argparse
import json
import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import recording
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.evaluation.tables import table


def costs(model: str | None, data: str, size: int) -> list[str]:
    with TemporaryDirectory() as folder:
        source, report, turns = Path(folder, "log.jsonl"), Path(folder, "report.html"), 0
        with source.open("w", encoding="utf-8") as file:
            for number, own in enumerate(islice(cycle(find_builder(data).read()), size)):
                record = {"utterances": own["utterances"], "speakers": own["speakers"], "agent": number % 100}
                print(json.dumps(record), file=file)
                turns += len(own["utterances"])
        options = ["--report", str(report), "--by", "agent", "--output", str(Path(folder, "scored.jsonl"))]
        command = [sys.executable, "-m", "hf_ssn", "score", *([model] if model else []), str(source), *options]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            peak = os.wait4(process.pid, 0)[2].ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        return [f"{size:,}", f"{turns:,}", f"{peak:.2f} GB", f"{report.stat().st_size / 1000:.0f} kB"]


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", metavar="MODEL", help="by default, the ready scorer")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--dialogues", type=int, default=2000, help="the smaller size; default: %(default)s")
    args, recorder = recording.parse(parser, "speed.reporting", words)
    rows = [costs(args.model, args.data, size) for size in (args.dialogues, 10 * args.dialogues)]
    print(text := table("By the log's size", ["Dialogues", "Turns", "Peak memory", "Report"], rows))
    recorder.write(text)


if __name__ == "__main__":
    main()

"""Time and memory of loading and filtering logs, at one size and at ten times that: python -m benchmarks.speed.loading

Each load is in a new process. The times leave out the imports, and the peak memory includes them.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow.csv
import pyarrow.parquet

from benchmarks import recording
from benchmarks.speed.parts.logs import LOGS, chats
from hf_ssn.evaluation.tables import table

CHILD = """
import json, re, sys, time
from pathlib import Path
from hf_ssn.data_scripts.loading import find_builder, load_dialogues
from hf_ssn.data_scripts.subset import write_subset

def measured(name, work):
    start = time.perf_counter()
    result = work()
    costs[f"{name}_seconds"] = round(time.perf_counter() - start, 2)
    costs[f"{name}_peak_mb"] = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) // 1024
    return result

costs, (source, output) = {}, sys.argv[1:]
count = sum(measured("load", lambda: load_dialogues(source)).num_rows.values())
if output:
    kept = [row % 2 == 0 for row in range(count)]
    measured("filter", lambda: write_subset(find_builder(source), kept, Path(output)))
print(json.dumps({"dialogues": count, **costs}))
"""


def costs(source: str | Path, output: str | Path = "") -> dict[str, Any]:
    return json.loads(subprocess.check_output([sys.executable, "-c", CHILD, source, output]))


def log_costs(name: str, messages: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        with path.open("w", encoding="utf-8", newline="") as file:
            LOGS[name](chats(messages), file)
        if path.suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.csv.read_csv(path.rename(Path(folder, "rows.csv"))), path)
        return costs(path, Path(folder, "kept" + path.suffix.replace(".txt", ".jsonl")))


def _cells(small: dict[str, Any], large: dict[str, Any], work: str) -> list[str]:
    seconds, memory = f"{work}_seconds", f"{work}_peak_mb"
    return [
        f"{small[seconds]:.1f}, {large[seconds]:.1f}",
        f"{large[seconds] / small[seconds] / 10:.2f}",
        f"{small[memory]}, {large[memory]}",
    ]


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="demo", metavar="SOURCE", help="also loaded")
    parser.add_argument("--messages", type=int, default=100_000, help="the smaller size; default: %(default)s")
    parser.add_argument("--logs", nargs="+", choices=LOGS, default=list(LOGS), help="default: all")
    args, recorder = recording.parse(parser, "speed.loading", words)
    found, sizes = costs(args.data), (args.messages, 10 * args.messages)
    corpus = [str(found[key]) for key in ("dialogues", "load_seconds", "load_peak_mb")]
    rows = []
    for name in args.logs:
        small, large = (log_costs(name, size) for size in sizes)
        print(json.dumps({name: [small, large]}), flush=True)
        rows += [[f"`{name}`", work, *_cells(small, large, work)] for work in ("load", "filter")]
    header = ["Log", "Work", "Seconds", "Growth of the time for each message", "Peak, MB"]
    tables = [
        table("The corpus", ["Dialogues", "Seconds", "Peak, MB"], [corpus]),
        table(f"{sizes[0]:,} messages, and {sizes[1]:,}", header, rows),
    ]
    print(text := "\n".join(tables))
    recorder.write(text)


if __name__ == "__main__":
    main()

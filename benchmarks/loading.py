"""Time and memory of loading each source, cold and from the cache: python benchmarks/loading.py SOURCE...

A million utterances are also made from the first source, and loaded in each format of users' logs.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import pyarrow.csv
import pyarrow.parquet

import hf_ssn
from hf_ssn.data_scripts.schema import all_utterances

UTTERANCES, TURNS = 1_000_000, 10
CHILD = """
import json, re, sys, time
import hf_ssn
seconds = []
for _ in range(2):
    start = time.perf_counter()
    hf_ssn.load_dialogues(sys.argv[1])
    seconds.append(round(time.perf_counter() - start, 2))
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps({"cold_seconds": seconds[0], "cached_seconds": seconds[1], "peak_gb": round(peak / 2**20, 2)}))
"""


def costs(source: str | Path) -> Any:
    """In a new process with an empty cache. The times leave out the imports, and the peak memory includes them."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"HF_DATASETS_CACHE": cache}
        return json.loads(subprocess.check_output([sys.executable, "-c", CHILD, source], env=environment))


def large_files(texts: list[str], folder: Path) -> list[Path]:
    def chats() -> Iterator[list[dict[str, str]]]:
        pool = cycle(texts)
        for chat in range(UTTERANCES // TURNS):
            yield [
                {"role": ("user", "assistant")[turn % 2], "content": f"{next(pool)} {chat}"} for turn in range(TURNS)
            ]

    paths = lines, array, table, parquet = [folder / f"million.{kind}" for kind in ("jsonl", "json", "csv", "parquet")]
    lines.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats()))
    array.write_text(f"[{','.join(lines.read_text().splitlines())}]")
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["chat", "speaker", "text"])
        writer.writerows([number, *turn.values()] for number, chat in enumerate(chats()) for turn in chat)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(table), parquet)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    sources = parser.parse_args().sources
    results = {source: costs(source) for source in sources}
    with tempfile.TemporaryDirectory() as folder:
        texts = list(all_utterances(hf_ssn.load_dialogues(sources[0])["train"]))
        results |= {path.name: costs(path) for path in large_files(texts, Path(folder))}
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()

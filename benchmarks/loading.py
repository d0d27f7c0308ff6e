"""Time and memory of loading and filtering logs, at one size and at ten times that: python benchmarks/loading.py

Any SOURCE that is named is also loaded, cold and from the cache. Each load is in a new process with an empty cache. The
times leave out the imports, and the peak memory includes them.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow.csv
import pyarrow.parquet

from hf_ssn.data_scripts.corpora.demo import demo_dialogues

TURNS = 10
CHILD = """
import json, re, sys, time
from pathlib import Path
from hf_ssn.data_scripts.loading import find_builder, load_dialogues
from hf_ssn.data_scripts.subset import write_subset

def measured(name, work):
    start, cpu = time.perf_counter(), time.process_time()
    result = work()
    costs[f"{name}_seconds"] = round(time.perf_counter() - start, 2)
    costs[f"{name}_cpu_seconds"] = round(time.process_time() - cpu, 2)
    costs[f"{name}_peak_mb"] = int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) // 1024
    return result

costs, (source, output) = {}, sys.argv[1:]
count = sum(measured("load", lambda: load_dialogues(source)).num_rows.values())
if output:
    kept = [row % 2 == 0 for row in range(count)]
    measured("filter", lambda: write_subset(find_builder(source), kept, Path(output)))
else:
    measured("cached", lambda: load_dialogues(source))
print(json.dumps({"dialogues": count, **costs}))
"""


class Said(NamedTuple):
    chat: int
    time: datetime
    role: str
    text: str


Chats = Iterator[list[Said]]


def chats(messages: int) -> Chats:
    """The demo's utterances, each made unique. A day has a hundred chats, and then a long pause."""
    texts = [text for dialogue in demo_dialogues() for text in dialogue["utterances"]]
    for chat in range(messages // TURNS):
        start = datetime(2001, 1, 13) + timedelta(days=chat // 100, minutes=TURNS * (chat % 100))
        yield [
            Said(
                chat,
                start + timedelta(minutes=n),
                ("user", "assistant")[n % 2],
                f"{texts[(chat * TURNS + n) % len(texts)]} {chat}",
            )
            for n in range(TURNS)
        ]


def _messages(chat: list[Said]) -> list[dict[str, str]]:
    return [{"role": said.role, "content": said.text} for said in chat]


def write_lines(source: Chats, file: IO[str]) -> None:
    file.writelines(json.dumps({"messages": _messages(chat)}) + "\n" for chat in source)


def write_table(source: Chats, file: IO[str]) -> None:
    """Ten chats go on at once, so that no two rows in a row are of one chat."""
    writer = csv.writer(file)
    writer.writerow(["chat", "timestamp", "speaker", "text"])
    while together := list(islice(source, 10)):
        writer.writerows(said for turn in zip(*together, strict=True) for said in turn)


def write_calls(source: Chats, file: IO[str]) -> None:
    """Each call repeats its history, and there is no session id. With those repeats, a chat has thrice its messages."""
    for messages in map(_messages, islice(source, 0, None, 3)):
        for turn in range(1, TURNS, 2):
            call = {"request": {"messages": messages[:turn]}, "response": {"choices": [{"message": messages[turn]}]}}
            file.write(json.dumps(call) + "\n")


def write_whatsapp(source: Chats, file: IO[str]) -> None:
    file.writelines(f"{said.time:%d/%m/%Y, %H:%M} - {said.role}: {said.text}\n" for chat in source for said in chat)


def write_telegram(source: Chats, file: IO[str]) -> None:
    file.write('{"name": "Shop", "messages": [')
    for number, said in enumerate(said for chat in source for said in chat):
        message = {"id": number, "type": "message", "date": said.time.isoformat(), "from_id": said.role}
        file.write(("," if number else "") + json.dumps(message | {"text": said.text}, indent=1))
    file.write("]}")


LOGS: dict[str, Callable[[Chats, IO[str]], None]] = {
    "messages.jsonl": write_lines,
    "rows.csv": write_table,
    "calls.jsonl": write_calls,
    "rows.parquet": write_table,
    "whatsapp.txt": write_whatsapp,
    "telegram.json": write_telegram,
}


def costs(source: str | Path, output: str | Path = "") -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"HF_DATASETS_CACHE": cache, "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
        return json.loads(subprocess.check_output([sys.executable, "-c", CHILD, source, output], env=environment))


def log_costs(name: str, messages: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        with path.open("w", encoding="utf-8", newline="") as file:
            LOGS[name](chats(messages), file)
        if path.suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.csv.read_csv(path.rename(Path(folder, "rows.csv"))), path)
        return costs(path, Path(folder, "kept" + path.suffix.replace(".txt", ".jsonl")))


def growth(small: dict[str, Any], large: dict[str, Any]) -> dict[str, float]:
    """The ratios of the CPU time for each message, and of the peak memory."""
    ratios = {}
    for work in ("load", "filter"):
        ratios[f"{work}_time"] = round(large[f"{work}_cpu_seconds"] / small[f"{work}_cpu_seconds"] / 10, 2)
        ratios[f"{work}_memory"] = round(large[f"{work}_peak_mb"] / small[f"{work}_peak_mb"], 2)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", metavar="SOURCE")
    parser.add_argument("--messages", type=int, default=100_000, help="the smaller size; default: %(default)s")
    parser.add_argument("--logs", nargs="*", choices=LOGS, default=list(LOGS)[:3], help="default: %(default)s")
    args = parser.parse_args()
    for source in args.sources:
        print(json.dumps({source: costs(source)}), flush=True)
    for name in args.logs:
        sizes = {size: log_costs(name, size) for size in (args.messages, 10 * args.messages)}
        print(json.dumps({name: {**sizes, "growth": growth(*sizes.values())}}), flush=True)


if __name__ == "__main__":
    main()

"""The first paper's Tables 2 and 3: python -m benchmarks.papers.open_domain_tables --data SOURCE --output-dir DIR

Every method goes on from one checkpoint, and updates the generator equally often. The same command resumes. The
folder gets `results.json`, and `report.md`, which also has sample replies.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

import hf_ssn
from benchmarks import recording
from benchmarks.papers.parts.open_domain import report
from benchmarks.papers.parts.open_domain.metrics import DECODINGS, Bench
from benchmarks.papers.parts.open_domain.report import (
    BASELINE,
    CONTROL,
    NO_ROLLOUTS,
    PEOPLE,
    PRETRAINED,
    RANDOM,
    WITH_CONTEXT,
)
from benchmarks.papers.parts.resuming import folder_name, measured, train
from benchmarks.papers.parts.workers import as_finished
from hf_ssn.recipes.settings import SIZES

SLOWEST_FIRST = (PRETRAINED, "REGS", "SSN", "AEL", WITH_CONTEXT, NO_ROLLOUTS, CONTROL)  # So that the jobs end together.


def trained(source: str, size: str, job: tuple[Path, dict[str, Any]]) -> Path:
    folder, changes = job
    return train("open-domain", hf_ssn.load_dialogues(source), folder, size, changes)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--output-dir", required=True, type=Path, metavar="DIR")
    parser.add_argument("--start", type=Path, metavar="RUN", help="reuse the first stages of a run of --method ssn")
    parser.add_argument("--scorer", metavar="SSN", help="measures the replies' coherence, and gives no reward")
    parser.add_argument("--pretrained", metavar="SSN", help="another coherence model, to try as the reward")
    parser.add_argument("--size", choices=SIZES, default=SIZES[0])
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--cycles", type=int, default=300)
    parser.add_argument("--jobs", type=int, default=1, help="methods at a time, which then have one thread each")
    args, recorder = recording.parse(parser, "papers.open_domain_tables", words)
    if args.scorer and args.pretrained and Path(args.scorer).resolve() == Path(args.pretrained).resolve():
        parser.error("--scorer must be another model than --pretrained, which gives a reward.")
    folder, run = args.output_dir, partial(trained, args.data, args.size)
    start = args.start / "training/open-domain" if args.start else run((folder / "start", {"cycles": 1}))
    generator, ssn = start / "likelihood/model", start / "order/model"
    systems: dict[str, dict[str, Any]] = {
        CONTROL: {"method": "mle"},
        "REGS": {"method": "regs"},
        "AEL": {"method": "ael"},
        "SSN": {"start.ssn": str(ssn)},
        NO_ROLLOUTS: {"start.ssn": str(ssn), "rollouts": 0},
        WITH_CONTEXT: {"start.ssn": str(ssn), "rollouts": 0, "context_weight": 0.5},
        **({PRETRAINED: {"start.ssn": args.pretrained, "rollouts": 0}} if args.pretrained else {}),
    }
    shared = {"start.generator": str(generator), "cycles": args.cycles}
    runs = {name: folder / folder_name(name) for name in (BASELINE, *systems)}
    jobs = [(runs[name], shared | systems[name]) for name in SLOWEST_FIRST if name in systems]
    if args.jobs > 1:
        list(as_finished(run, jobs, args.jobs))
    else:
        for job in jobs:
            run(job)

    judges = {"REGS": runs["REGS"] / "discriminator", "AEL": runs["AEL"] / "discriminator", "SSN": runs["SSN"] / "ssn"}
    scorers = {"order": ssn} | ({"coherence": args.scorer} if args.scorer else {})
    bench = Bench(hf_ssn.load_dialogues(args.data), args.split, judges, scorers)
    people = {PEOPLE: bench.people, RANDOM: bench.random}
    replies = {name: dict.fromkeys(DECODINGS, own) for name, own in people.items()}
    for name, place in runs.items():
        generate = partial(bench.replies_of, place / "generator" if name in systems else generator)
        replies[name] = measured(place / f"{args.split}.json", generate)
    results = bench.judged(replies, CONTROL)
    (folder / "results.json").write_text(json.dumps(results))
    text = report.markdown(bench, results)
    (folder / "report.md").write_text(f"{text}\n{report.samples(bench, results)}", encoding="utf-8")
    print(text)
    recorder.write(text, threads=1 if args.jobs > 1 else None)


if __name__ == "__main__":
    main()

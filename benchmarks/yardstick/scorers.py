"""Scorers on real agents' logs, written cases and people's ratings: python -m benchmarks.yardstick.scorers --data DIR

DIR has the public corpora of scripts/labelled_data, and GRADE and FED in `ratings`. With two models or more, the last
one's gain over the first is given too, paired by chat.
"""

import argparse
from pathlib import Path

import hf_ssn
from benchmarks import recording
from benchmarks.yardstick.baselines import baselines
from benchmarks.yardstick.figures import Diagnose, Figures, measure
from benchmarks.yardstick.sets import AGENTS, Sets, load_sets
from hf_ssn.evaluation.statistics import Estimate, with_intervals
from hf_ssn.evaluation.tables import escaped, figure, table
from scripts.labelled_data.lessons import lessons
from scripts.labelled_data.notation import ARGUABLE, BROKEN


def figures_table(title: str, columns: dict[str, Figures]) -> str:
    shown = [with_intervals(figures) for figures in columns.values()]
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [[escaped(name), *(figure(column, name, digits=2) for column in shown)] for name in names]
    return table(title, ["Measure", *map(escaped, columns)], rows)


def sizes_table(sets: Sets) -> str:
    rows = []
    for name, chats in sets.items():
        messages = [message for chat in chats for message in chat["messages"]]
        grades = [message["grade"] for message in messages if "grade" in message]
        judged = len(grades) + sum("rating" in message for message in messages)
        marks = sum(grade <= BROKEN for grade in grades), grades.count(ARGUABLE)
        counts = len(chats), judged, *marks, sum(message.get("pushback", False) for message in messages)
        rows.append([escaped(name), *(f"{count:,}" if count else "" for count in counts)])
    return table("The sets", ["Set", "Chats", "Labelled replies", "Clearly broken", "Arguable", "Pushback"], rows)


def gain(first: Figures, last: Figures) -> Figures:
    return {
        name: Estimate(own.value - first[name].value, own.resampled - first[name].resampled)
        for name, own in last.items()
        if name in first
    }


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--split", choices=["validation", "test"], default="validation", help="default: %(default)s")
    parser.add_argument("--models", nargs="+", metavar="MODEL", help="in place of the ready one and the baselines")
    parser.add_argument("--bf16", action="store_true", help="as in `hf-ssn score`")
    args, recorder = recording.parse(parser, "yardstick.scorers", words)
    scorers: dict[str, Diagnose] = {
        f"{number}: {recording.short_name(path)}": hf_ssn.CoherenceScorer(path, bf16=args.bf16).diagnose
        for number, path in enumerate(args.models or (), 1)
    }
    if not scorers:
        validation = load_sets(args.data, "validation")
        logs = [chat for name in AGENTS for chat in validation.get(name, ())]
        taught = [lesson for kind in lessons(args.data).values() for lesson in kind]
        scorers = {"Ready": hf_ssn.CoherenceScorer(bf16=args.bf16).diagnose, **baselines(taught, logs)}
    sets = load_sets(args.data, args.split)
    results = {name: measure(sets, diagnose) for name, diagnose in scorers.items()}
    first, *others = results.values()
    tables = [sizes_table(sets)]
    for title in (title for title in first if first[title]):
        columns = {name: own[title] for name, own in results.items()}
        columns |= {"Gain": gain(first[title], others[-1][title])} if args.models and others else {}
        tables.append(figures_table(title, columns))
    print(text := "\n".join(tables))
    recorder.write(text)


if __name__ == "__main__":
    main()

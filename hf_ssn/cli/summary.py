"""A scored log's summary as lines for a person to read."""

import shutil
from collections.abc import Iterator

from hf_ssn.scoring.breakdowns import Breakdown
from hf_ssn.scoring.intervals import Figure
from hf_ssn.scoring.summary import Excerpt, Summary, clipped

WORST_SHOWN = 5


def _safe(text: str, limit: int) -> str:
    """On one line, and with nothing that a terminal would take for a command."""
    return "".join(mark if mark.isprintable() else "�" for mark in clipped(" ".join(text.split()), limit))


def _with_interval(figure: Figure | None, form: str) -> str:
    return f"{figure.shown(form)} ({figure.bounds(form)})" if figure else "none"


def _groups(breakdown: Breakdown) -> Iterator[str]:
    yield f"\nBy {_safe(breakdown.title, 60)}: dialogues, mean score, and the difference from the rest"
    names = [_safe(group.name, 24) for group in breakdown.groups]
    for name, group in zip(names, breakdown.groups, strict=True):
        mean, difference = group.mean and group.mean.shown(".3f"), _with_interval(group.difference, "+.3f")
        yield f"  {name:{max(map(len, names))}}  {group.dialogues:6,}  {mean}  {difference}"
    if breakdown.others:
        yield f"  and {breakdown.others:,} more"


def _worst(excerpt: Excerpt, quotes: bool) -> Iterator[str]:
    entry, width = excerpt.entry, max(30, shutil.get_terminal_size().columns - 30)
    yield f"  {entry.score:.2f}  {entry.fault or 'no fault':15} {_safe(entry.id, 40)} ({_safe(entry.place, 100)})"
    weakest = (entry.weakest or 0) - excerpt.start
    for turn in excerpt.turns[max(0, weakest - 1) : weakest + 1] if quotes else ():
        yield f"        {_safe(turn.speaker, 12)}: {_safe(turn.text, width) or '(blank)'}"


def summary_lines(summary: Summary, scorer: str, quotes: bool) -> Iterator[str]:
    """`quotes`: whether to show users' text, which does not belong in a CI's log."""
    yield f"Scored {summary.judged:,} of {summary.dialogues:,} dialogues, with the scorer {scorer}."
    if summary.unscored:
        yield f"  Not judged    {summary.causes}"
    if not summary.judged:
        return
    yield f"  Mean score    {_with_interval(summary.mean, '.3f')}"
    yield f"  Pass rate     {_with_interval(summary.passing, '.1%')} score {summary.pass_mark:g} or more"
    yield f"  With a fault  {_with_interval(summary.faulty, '.1%')}"
    if summary.faults:
        yield f"  Faulty turns  {', '.join(f'{fault.turns:,} {fault.name}' for fault in summary.faults)}"
    if own := summary.comparison:
        yield f"\nAgainst the baseline: {own.verdict}, on {own.pairs:,} ids that have a score in both"
        yield f"  Mean score    {_with_interval(own.change, '+.3f')}, from {own.before:.3f} to {own.now:.3f}"
        yield f"  Pass rate     {_with_interval(own.pass_change, '+.1%')}"
        if own.lost:
            yield f"  Unscored      {own.lost:,} have lost their score, and no longer pass"
        if any(own.unpaired):
            yield f"  Unpaired      {own.unpaired[0]:,} only now, {own.unpaired[1]:,} only in the baseline"
    for breakdown in summary.breakdowns[:-1]:
        yield from _groups(breakdown)
    yield "\nThe worst:"
    for excerpt in summary.worst[:WORST_SHOWN]:
        yield from _worst(excerpt, quotes)

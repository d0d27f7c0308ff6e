"""A user's own labels of which dialogues or messages are broken, in a column of their chats."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.columns import first_of, listed, plain
from hf_ssn.data_scripts.other_columns import column_names, value_in, whole_records
from hf_ssn.data_scripts.reading.records import RecordReader
from hf_ssn.data_scripts.schema import Address, Dialogue
from hf_ssn.modeling.errors import InputError

NAMED_FOR_BAD = "broken is_broken bad is_bad breakdown incoherent failed flagged".split()
NAMED_FOR_GOOD = "good is_good ok is_ok coherent is_coherent passed".split()
USUAL = ["label", "labels", *NAMED_FOR_BAD, *NAMED_FOR_GOOD, "rating", "verdict"]
BAD = "bad broken breakdown incoherent fail failed wrong poor negative down thumbsdown notok 👎".split()
GOOD = "good ok okay fine sound coherent pass passed right positive up thumbsup notbroken 👍".split()
YES, NO = ["true", "yes", "y", "1"], ["false", "no", "n", "0"]
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)")


class Labelled(NamedTuple):
    """Whether a dialogue is broken, and whether each of its messages or rows is. None is no label."""

    dialogue: Dialogue
    whole: Any
    turns: Sequence[Any]


class Labels(NamedTuple):
    column: str
    broken: list[str]
    dialogues: list[Labelled]


def _key(label: str) -> str:
    return f"{float(label.replace(',', '.')):.12g}" if NUMBER.fullmatch(label) else plain(label)


def _broken(keys: Collection[str], column: str, given: Sequence[str]) -> set[str]:
    """The labels that mean broken. Where their words and the column's name do not tell, the user must."""
    name, advice = plain(column.rpartition(".")[2]), "Name each that means broken, as in --broken"
    if unknown := [label for label in given if _key(label) not in keys]:
        raise InputError(f"No label in {column!r} is {unknown[0]!r}. They are: {listed(sorted(keys))}.")
    if given:
        return set(map(_key, given))
    if set(keys) <= {*BAD, *GOOD}:
        return set(keys).intersection(BAD)
    if set(keys) <= {*YES, *NO} and name in map(plain, NAMED_FOR_BAD + NAMED_FOR_GOOD):
        return set(keys).intersection(YES if name in map(plain, NAMED_FOR_BAD) else NO)
    if (
        all(map(NUMBER.fullmatch, keys))
        and (len(keys) > 2 or name == "rating")
        and name not in map(plain, NAMED_FOR_BAD)
    ):
        middle = (min(map(float, keys)) + max(map(float, keys))) / 2
        return {key for key in keys if float(key) < middle}
    raise InputError(f"The labels in {column!r} are {listed(sorted(keys))}. {advice} {min(keys)}.")


def _of_rows(dialogue: Dialogue, own: Mapping[Address, Any]) -> Labelled:
    """A record with several turns, as an exchange is, has the label of its last."""
    homes = dialogue["trace"].homes
    last = {home: turn for turn, home in enumerate(homes)}
    return Labelled(dialogue, None, [own.get(home) if last[home] == turn else None for turn, home in enumerate(homes)])


def _as_a_whole(found: Labelled) -> Labelled | None:
    """If its rows have one label: on them all, or on the first alone, which as a turn would have no score."""
    trace, labels = found.dialogue["trace"], list(filter(None, found.turns))
    spoken = {home for home, is_spoken in zip(trace.homes, trace.spoken, strict=True) if is_spoken}
    is_first = not any(found.turns[trace.spoken.index(True) + 1 :]) if spoken else True
    if len(set(map(_key, labels))) == 1 and (len(labels) >= len(spoken) or is_first):
        return Labelled(found.dialogue, labels[0], ())
    return None


def _found(builder: DialogueBuilder, column: str) -> Iterator[Labelled]:
    """With the labels as they are written."""
    parts = builder.source.parts
    own, inner, readers = {}, {}, list(map(RecordReader, parts))
    for address, record in whole_records(parts):
        if label := value_in(record, column, in_lists=False):
            own[address] = label
        if value_in(record, column):
            key = column.rpartition(".")[2]
            inner[address] = [value_in(item, key) or None for item in readers[address[0]].items(record) or ()]
    by_rows = []
    for dialogue in builder.stream():
        trace = dialogue["trace"]
        if trace.homes:
            by_rows += [found] if any((found := _of_rows(dialogue, own)).turns) else []
        elif trace.records:
            turns = inner.get(trace.records[0], ())
            if any(turns) and len(turns) != len(trace.spoken):
                raise InputError(f"{trace.place}: its labels are not one to a message. Label it as a whole.")
            if any(turns) or trace.records[0] in own:
                yield Labelled(dialogue, own.get(trace.records[0]), turns)
    wholes = list(filter(None, map(_as_a_whole, by_rows)))
    yield from wholes if len(wholes) == len(by_rows) else by_rows


def read_labels(builder: DialogueBuilder, column: str | None, broken: Sequence[str] = ()) -> Labels:
    """The dialogues that have any. By default, the column is the first that has one of the `USUAL` names."""
    known = column_names(builder.source.parts)
    usual = first_of((name.rpartition(".")[2] for name in known), USUAL)
    if not (found := list(_found(builder, column := column or usual or USUAL[0]))):
        raise InputError(
            f"{builder.source.name}: no dialogue or message has a label in {column!r}. Name the column with --columns "
            f"label=NAME. The columns are: {listed(known)}."
        )
    keys = {_key(label) for own in found for label in (own.whole, *own.turns) if label}
    bad = _broken(keys, column, broken)

    def is_broken(label: str | None) -> bool | None:
        return _key(label) in bad if label else None

    dialogues = [Labelled(own.dialogue, is_broken(own.whole), list(map(is_broken, own.turns))) for own in found]
    return Labels(column, sorted(bad, key=lambda key: (float(key) if NUMBER.fullmatch(key) else 0, key)), dialogues)

"""A user's own labels of which dialogues or messages are broken, in a column of their chats."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.columns import first_of, listed, plain
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.other_columns import column_named, column_names, last_key, value_in, whole_records
from hf_ssn.data_scripts.reading.records import RecordReader
from hf_ssn.data_scripts.schema import Dialogue
from hf_ssn.modeling.errors import InputError

logger = logging.getLogger(__name__)

NAMED_FOR_BAD = "broken is_broken bad is_bad breakdown incoherent failed flagged".split()
NAMED_FOR_GOOD = "good is_good ok is_ok coherent is_coherent passed".split()
USUAL = ["label", "labels", *NAMED_FOR_BAD, *NAMED_FOR_GOOD, "rating", "verdict"]
BAD = "bad broken breakdown incoherent fail failed wrong poor negative down thumbsdown notok 👎".split()
GOOD = "good ok okay fine sound coherent pass passed right positive up thumbsup notbroken 👍".split()
YES, NO = ["true", "yes", "y", "1"], ["false", "no", "n", "0"]
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)")


class NoLabels(InputError):
    """A source has no labels at all."""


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
    name, advice = plain(last_key(column)), "Name each that means broken, as in --broken"
    if unknown := [label for label in given if _key(label) not in keys]:
        raise InputError(f"No label in {column!r} is {unknown[0]!r}. They are: {listed(sorted(keys))}.")
    if given:
        return set(map(_key, given))
    if set(keys) <= {*BAD, *GOOD}:
        return set(keys).intersection(BAD)
    if set(keys) <= {*YES, *NO} and name in map(plain, NAMED_FOR_BAD + NAMED_FOR_GOOD):
        return set(keys).intersection(YES if name in map(plain, NAMED_FOR_BAD) else NO)
    if all(map(NUMBER.fullmatch, keys)) and len(keys) > 2 and name not in map(plain, NAMED_FOR_BAD):
        middle = (min(map(float, keys)) + max(map(float, keys))) / 2
        return {key for key in keys if float(key) < middle}
    raise InputError(f"The labels in {column!r} are {listed(sorted(keys))}. {advice} {min(keys)}.")


def _of_rows(dialogue: Dialogue, own: Mapping[Any, str]) -> Labelled:
    """A record with several turns, as an exchange is, has the label of its last."""
    homes = dialogue["trace"].homes
    last = {home: turn for turn, home in enumerate(homes)}
    return Labelled(dialogue, None, [own.get(home) if last[home] == turn else None for turn, home in enumerate(homes)])


def _by_level(found: list[Labelled]) -> list[Labelled]:
    """Rows' labels may be their dialogues' if none has two, and surely are if an unscored opening turn has one."""
    labels = [list(filter(None, own.turns)) for own in found]
    if any(len(set(map(_key, own))) > 1 for own in labels):
        return found
    openings = (own.turns[: own.dialogue["trace"].spoken.index(True) + 1] for own in found)
    are_whole = any(map(any, openings))
    if found and not are_whole:
        logger.warning("The labels may be of their dialogues or of their messages, so both readings are given.")
    return [
        Labelled(own.dialogue, first, () if are_whole else own.turns)
        for own, (first, *_) in zip(found, labels, strict=True)
    ]


def _found(builder: DialogueBuilder, outer: str | None, key: str) -> Iterator[Labelled]:
    """With the labels as they are written: in a record's `outer` column, or under a `key` of its messages."""
    parts = builder.source.parts
    own, inner, readers = {}, {}, list(map(RecordReader, parts))
    for address, record in whole_records(parts):
        if outer and (label := value_in(record, outer, in_lists=False)):
            own[address] = label
        if any(turns := [value_in(item, key) or None for item in readers[address[0]].items(record) or ()]):
            inner[address] = turns
    by_rows = []
    for dialogue in builder.stream():
        trace = dialogue["trace"]
        if trace.homes:
            by_rows += [found] if any((found := _of_rows(dialogue, own)).turns) and any(trace.spoken) else []
        elif trace.records and (trace.records[0] in own or trace.records[0] in inner):
            if (turns := inner.get(trace.records[0], [])) and len(turns) != len(trace.spoken):
                raise InputError(f"{trace.place}: its labels are not one to a message. Label it as a whole.")
            yield Labelled(dialogue, own.get(trace.records[0]), turns)
    yield from _by_level(by_rows)


def read_labels(builder: DialogueBuilder, column: str | None, broken: Sequence[str] = ()) -> Labels:
    """The dialogues that have any. By default, the column is the first that has one of the `USUAL` names."""
    parts = builder.source.parts
    outer, known = (column_names((own for _, own in whole_records(parts)), in_lists) for in_lists in (False, True))
    column = column or first_of(outer, USUAL) or first_of(map(last_key, known), USUAL) or USUAL[0]
    with at(builder.source.name):
        named = column_named(column, outer)
    if not (found := list(_found(builder, named, last_key(column)))):
        raise NoLabels(
            f"{builder.source.name}: no dialogue or message has a label in {column!r}. Name the column with --columns "
            f"label=NAME. The columns are: {listed(known)}."
        )
    keys = {_key(label) for own in found for label in (own.whole, *own.turns) if label}
    bad = _broken(keys, column, broken)

    def is_broken(label: str | None) -> bool | None:
        return _key(label) in bad if label else None

    dialogues = [Labelled(own.dialogue, is_broken(own.whole), list(map(is_broken, own.turns))) for own in found]
    in_order = sorted(bad, key=lambda key: (float(key) if NUMBER.fullmatch(key) else 0, key))
    return Labels(named or column, in_order, dialogues)

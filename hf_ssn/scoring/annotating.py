"""Writing every record of a source with its scores and faults added."""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from hf_ssn.data_scripts.assembly.spool import ByRecord, temporary_database
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.chosen import Added, Chosen
from hf_ssn.data_scripts.other_columns import column_names, whole_records
from hf_ssn.data_scripts.reading.parts import HEAD_RECORDS
from hf_ssn.data_scripts.schema import Address, Trace
from hf_ssn.data_scripts.subset import beside_dialogues, write_messages, write_records, writes_messages
from hf_ssn.modeling.speakers import side_of
from hf_ssn.scoring.results import OF_A_DIALOGUE, OF_ITS_TURNS, OF_ONE_TURN, PREFIX, SCORER, Scored, added_columns
from hf_ssn.scoring.store import Store


def _prefix(builder: DialogueBuilder) -> str:
    """One that no column has, so that the scores of an earlier run stay."""
    names = column_names(record for _, record in islice(whole_records(builder.source.parts), HEAD_RECORDS))
    taken = {name.partition("_")[0] for name in names if name.endswith("_score")}
    return next(prefix for n in count(1) if (prefix := f"{PREFIX}{n if n > 1 else ''}") not in taken)


def _by_record(result: dict[str, Any], trace: Trace) -> Iterator[tuple[Address, dict[str, Any]]]:
    """A record that has several turns of a longer dialogue, as an exchange does, gets the last."""
    own: dict[Address, dict[str, Any]] = dict.fromkeys(trace.records, result)
    if trace.homes:
        own = dict.fromkeys(own, whole := {key: result[key] for key in OF_A_DIALOGUE | SCORER})
        pushback = {trace.homes[place] for place in result.get("pushback_turns", ())}
        for home, score, fault in zip(trace.homes, result["turn_scores"], result["turn_faults"], strict=True):
            if home:
                own[home] = whole | {"turn_score": score, "turn_fault": fault}
                own[home]["turn_pushback"] = home in pushback if "pushback_turns" in result else None
    yield from own.items()


def _rank(values: dict[str, Any]) -> float:
    return 2.0 if values["score"] is None else values["score"]


def _messages(builder: DialogueBuilder, store: Store) -> Iterator[tuple[Any, dict[str, Any]]]:
    """These hold the spoken turns alone, so the turns are counted anew. A made-up role would change the score."""
    columns = added_columns(OF_A_DIALOGUE | OF_ITS_TURNS, store.has_pushback)
    for number, (result, dialogue) in enumerate(beside_dialogues(builder, store.results())):
        dialogue.pop("trace", None)
        result = Scored(dialogue, result["score"], False, store.turns(number)).result(result["scorer"])
        more = {f"{PREFIX}_{key}": result.get(key) for key in columns}
        if not any(map(side_of, dialogue["speakers"])):
            said = zip(dialogue["speakers"], dialogue["utterances"], strict=True)
            more["messages"] = [{"speaker": speaker, "content": text} for speaker, text in said]
        yield dialogue, more


def write_annotated(builder: DialogueBuilder, store: Store, path: Path, overwrite: bool = False) -> None:
    """A record that several dialogues share, as the root of a tree is, gets the values of the lowest."""
    if writes_messages(builder, path):
        write_messages(builder, _messages(builder, store), path, overwrite)
        return
    with temporary_database() as database:
        found, prefix, kinds = ByRecord(database, "found"), _prefix(builder), dict(OF_A_DIALOGUE)
        for result, dialogue in beside_dialogues(builder, store.results()):
            kinds |= OF_ONE_TURN if dialogue["trace"].homes else OF_ITS_TURNS
            for address, values in _by_record(result, dialogue["trace"]):
                if not (known := found.get(address)) or _rank(values) < _rank(known):
                    found[address] = values
        kinds = added_columns(kinds, store.has_pushback)

        def additions(address: Address) -> dict[str, Any]:
            values = found.get(address) or {}
            return {f"{prefix}_{key}": values.get(key) for key in kinds}

        added = Added(pa.schema({f"{prefix}_{key}": kind for key, kind in kinds.items()}), additions)
        write_records(builder, [Chosen(part, added) for part in builder.source.parts], path, overwrite)

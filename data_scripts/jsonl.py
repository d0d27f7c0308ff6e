"""JSON Lines, one dialogue a line: chat `messages`, or the schema's own columns as `hf-ssn data` writes them."""

import json
import reprlib
from collections.abc import Iterator
from typing import Any

from hf_ssn.data_scripts.builder import DialogueBuilder, numbered_lines
from hf_ssn.data_scripts.schema import SPLITS, Dialogue, alternating_speakers
from hf_ssn.data_scripts.splits import assign_split
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import checked_text, spoken_turn


def _list(record: dict[str, Any], key: str, length: int | None = None) -> list[Any]:
    values = record[key]
    if not isinstance(values, list):
        raise InputError(f'"{key}" must be a list, not {reprlib.repr(values)}.')
    if length is not None and len(values) != length:
        raise InputError(f'"{key}" has {len(values)} entries for {length} utterances.')
    return values


def _label(value: Any, what: str) -> str:
    return checked_text(value if isinstance(value, str) else json.dumps(value), what).strip()


def _turns(record: dict[str, Any]) -> tuple[list[str], list[Any], list[Any]]:
    """Utterances, speakers and acts."""
    if "messages" in record:
        turns = [(*turn, message.get("act")) for message in _list(record, "messages") if (turn := spoken_turn(message))]
        return [turn[1] for turn in turns], [turn[0] for turn in turns], [turn[2] for turn in turns]
    utterances = [checked_text(text, "An utterance") for text in _list(record, "utterances")]
    count = len(utterances)
    speakers = alternating_speakers(count) if record.get("speakers") is None else _list(record, "speakers", count)
    return utterances, speakers, [None] * count if record.get("acts") is None else _list(record, "acts", count)


def parse_dialogue(record: Any, default_id: str, default_split: str | None) -> Dialogue:
    if not isinstance(record, dict) or not {"messages", "utterances"} & record.keys():
        raise InputError(f'Expected one object with "messages" or "utterances", not {reprlib.repr(record)}.')
    utterances, speakers, acts = _turns(record)
    meta = record.get("meta") or {}
    if not isinstance(meta, dict):
        raise InputError(f'"meta" must be an object, not {reprlib.repr(meta)}.')
    split = _label(record.get("split") or default_split or assign_split(utterances), '"split"').lower()
    if split not in SPLITS:
        raise InputError(f'"split" must be one of {", ".join(SPLITS)}, not {reprlib.repr(split)}.')
    return Dialogue(
        id=default_id if record.get("id") is None else _label(record["id"], '"id"'),
        utterances=utterances,
        speakers=[_label(speaker, "A speaker") for speaker in speakers],
        acts=[None if act is None else _label(act, "An act").lower() or None for act in acts],
        meta={_label(name, '"meta"'): _label(value, '"meta"') for name, value in meta.items() if value is not None},
        split=split,
    )


class JsonLinesBuilder(DialogueBuilder):
    """Of several files, each is the split that it is named after."""

    def read(self) -> Iterator[Dialogue]:
        unspoken = 0
        for path in self.files:
            split = path.stem if len(self.files) > 1 else None
            with path.open("rb") as file:
                for number, line in numbered_lines(file, str(path)):
                    try:
                        record = json.loads(line)
                        dialogue = parse_dialogue(record, f"{split}-{number}" if split else str(number), split)
                    except json.JSONDecodeError as error:
                        raise InputError(
                            f"{path}, line {number}, column {error.colno}: expected one whole JSON object a line "
                            f"({error.msg})."
                        ) from None
                    except (ValueError, RecursionError) as error:
                        raise InputError(f"{path}, line {number}: {error}") from None
                    if "messages" in record:
                        unspoken += len(record["messages"]) - len(dialogue["utterances"])
                    yield dialogue
        if unspoken:
            self.info.description = f"Left out {unspoken} system, tool or contentless messages."

"""One row an exchange: a message and its reply. Rows that share a session are one dialogue."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_ssn.data_scripts.io.columns import listed
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.io.sheets import ErrorCell
from hf_ssn.data_scripts.reading import fields
from hf_ssn.data_scripts.reading.base import NO_TEXT, Format, Message, Thread
from hf_ssn.data_scripts.reading.calls import CallReader, spoken
from hf_ssn.data_scripts.reading.lists import TurnReader
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import sampled_lists
from hf_ssn.data_scripts.reading.row_columns import exchange_columns
from hf_ssn.data_scripts.reading.rows import RowReader
from hf_ssn.data_scripts.schema import About, label, utterance
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import message_text


def matches(part: Part) -> bool:
    is_rows = part.given.get("speaker") and "response" not in part.given
    return not is_rows and exchange_columns(part) is not None and not sampled_lists(part)


def _text(row: Mapping[Any, Any], key: str, speaker: str, calls: CallReader) -> str | None:
    if isinstance(value := row.get(key), ErrorCell):
        return None
    if isinstance(value, list | Mapping):
        said = spoken(calls.request(value) if speaker == "user" else calls.response(value))
        return said[-1].text if said else None
    return message_text(row, speaker, utterance(label(value, "An utterance")))


def read(part: Part) -> Iterator[Message | Thread]:
    if not part.objects:
        return
    if not (keys := exchange_columns(part)):
        raise InputError(
            f"{part.first_place}: expected a message and its reply, but the columns are: {listed(part.objects[0])}. "
            "Name them with --columns text=NAME,response=NAME."
        )
    reader = RowReader(part, {"text": [keys[0]], "response": [keys[1]], "speaker": [], "parent": []})
    calls = CallReader(TurnReader({}, part.clock))
    reader.begin()
    for record in part.records():
        with at(record.place):
            row, columns = reader.opened(record.value)
            name = fields.identity(row.get(columns.dialogue))
            said = reader.placed(record, row, columns, name, ("user", _text(row, keys[0], "user", calls), NO_TEXT))
            reply = said._replace(speaker="assistant", text=_text(row, keys[1], "assistant", calls), act=None)
        if name:
            yield from (said, reply)
        else:
            messages = [Message("", turn.speaker, turn.text, act=turn.act) for turn in (said, reply)]
            yield Thread(part.default_id(record), record.place, messages, [record.address], About(*said.about or ()))


FORMAT = Format("exchanges", matches, read, general=True)

"""The conversation logs of Amazon Lex and Dialogflow, with a record for each thing that the user said."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Call, Format, Message
from hf_ssn.data_scripts.reading.calls import CallMaker
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import value_at
from hf_ssn.modeling.messages import message_text

SAID = [("inputTranscript",), ("queryResult", "queryText"), ("queryResult", "text"), ("queryResult", "transcript")]
REPLIES = [("botResponse",), ("messages",), ("queryResult", "fulfillmentText"), ("queryResult", "responseMessages")]


def _first(record: Any, paths: list[Any]) -> Any:
    return next(filter(None, (value_at(record, path) for path in paths)), None)


def _content(reply: Any) -> Any:
    if not isinstance(reply, Mapping):
        return reply
    return reply.get("content") or value_at(reply, ("text", "text")) or [{"type": "card"}]


def matches(part: Part) -> bool:
    return any(_first(record, SAID) for record in part.objects)


def read(part: Part) -> Iterator[Call]:
    make_call = CallMaker(part)
    for record in part.records():
        replies = _first(record.value, REPLIES)
        with at(record.place):
            said = Message("", "user", message_text({}, "user", _first(record.value, SAID)))
            if said.text is None and not replies:
                part.skip(record.place, "an event in which nobody speaks")
                continue
            texts = (
                message_text({}, "bot", _content(reply))
                for reply in (replies if isinstance(replies, list) else [replies])
            )
            call = make_call(record, [said], [Message("", "bot", text) for text in texts])
        yield call


FORMAT = Format("bot-log", matches, read, spans_parts=True)

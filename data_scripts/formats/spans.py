"""OpenTelemetry spans of calls to a model, in the GenAI or OpenInference conventions."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Call, Format
from hf_ssn.data_scripts.reading.calls import CallMaker, CallReader
from hf_ssn.data_scripts.reading.lists import TurnReader
from hf_ssn.data_scripts.reading.parts import Part

REQUESTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages")
RESPONSES = ("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages")
NUMBERED = re.compile(r"(.+?)\.(\d{1,6})\.(?:message\.)?(role|content|tool_calls)\b.*")


def _attributes(span: Mapping[Any, Any]) -> dict[str, Any]:
    """By their dotted names. OTLP has a list of keys and typed values, and a table has a column for each."""
    found = span.get("attributes", span)
    if isinstance(found, list):
        pairs = (pair for pair in found if isinstance(pair, Mapping) and isinstance(pair.get("value"), Mapping))
        found = {pair.get("key"): next(iter(pair["value"].values()), None) for pair in pairs}
    items = found.items() if isinstance(found, Mapping) else ()
    return {str(key).removeprefix("attributes."): value for key, value in items}


def _side(attributes: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    """A list of messages, which may be spread over attributes such as `gen_ai.prompt.0.role`."""
    numbered: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if key in names and value:
            return value
        if key.startswith(names) and (found := NUMBERED.fullmatch(key)):
            numbered.setdefault(int(found[2]), {})[found[3]] = value
    return [{"role": "assistant"} | numbered[number] for number in sorted(numbered)]


def matches(part: Part) -> bool:
    return any(_side(_attributes(span), REQUESTS) for span in part.objects)


def read(part: Part) -> Iterator[Call]:
    make_call = CallMaker(part)
    calls = CallReader(TurnReader({}, part.clock))
    for record in part.records():
        span = record.value if isinstance(record.value, Mapping) else {}
        attributes = _attributes(span)
        with at(record.place):
            request, response = calls.request(_side(attributes, REQUESTS)), calls.response(_side(attributes, RESPONSES))
            call = make_call(record._replace(value={**span, **attributes}), request, response)
        if request:
            yield call
        else:
            part.skip(record.place, "a span that is no call to a model")


FORMAT = Format("spans", matches, read, spans_parts=True)

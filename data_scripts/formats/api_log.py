"""An application's own log, with a record for each call or trace: the request, and the response."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from hf_ssn.data_scripts.formats import training_set
from hf_ssn.data_scripts.io.columns import first_of, plain
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import Call, Format, Message
from hf_ssn.data_scripts.reading.calls import (
    ALTERNATIVES,
    HISTORIES,
    SESSION_KEYS,
    CallMaker,
    CallReader,
    awaits_a_reply,
    find,
    spoken,
)
from hf_ssn.data_scripts.reading.lists import TurnReader
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import UNUSED_COLUMN
from hf_ssn.data_scripts.reading.speaker_lines import role_turns
from hf_ssn.data_scripts.schema import label

REQUESTS = (
    *("request", "request_body", "req", "messages", "input_messages", "request_messages", "contents", "input"),
    *("inputs", "kwargs", "params", "payload", "body", *names.PROMPTS),
)
RESPONSES = (
    *("response", "response_body", "res", "output_messages", "output", "outputs", "result", "choices", "candidates"),
    *names.RESPONSES,
)
REQUEST_ENDING = re.compile(r"(?<!system)(request|input|prompt)(body|data|json|payload)?$|^(call|args)$")
RESPONSE_ENDING = re.compile(r"(response|output|completion|generation|generated)(body|data|json|payload|text)?$")
REQUEST_IDS = ("request_id", "req_id", "call_id", "correlation_id")
STATUSES = ("status", "status_code", "http_status")
FAILED = re.compile(r"[45]\d\d")
MOST_WAITING = 1000
NO_CALL = "a record that is no call to a model"


class Sides:
    def __init__(self, part: Part) -> None:
        self.calls = CallReader(TurnReader({}, part.clock))
        self.given, self.keys = part.given, lru_cache(maxsize=256)(self._keys)

    def _keys(self, keys: tuple[Any, ...]) -> list[str | None]:
        """Those of the request and of the response."""
        found = []
        for role, usual, ending in (("text", REQUESTS, REQUEST_ENDING), ("response", RESPONSES, RESPONSE_ENDING)):
            others = [key for key in keys if isinstance(key, str) and ending.search(plain(key))]
            found.append(first_of(keys, self.given.get(role, [*usual, *others])))
        return found

    def is_structured(self, value: Mapping[Any, Any]) -> bool:
        """Whether there are two sides, and more to them than a text each."""
        keys = self.keys(tuple(value))
        sides = [fields.unpacked(value[key]) for key in (*keys, *HISTORIES) if key in value]
        has_turns = (isinstance(side, list | Mapping) or len(role_turns(str(side))) > 1 for side in sides)
        is_verdict = keys[1] == "result" and isinstance(value["result"], str)
        return all(keys) and not is_verdict and "role" not in value and any(has_turns)

    @staticmethod
    def _is_chat(response: Any) -> bool:
        """Embeddings come as a list."""
        return not (isinstance(response, dict) and response.get("object") == "list")

    def __call__(self, value: Mapping[Any, Any]) -> tuple[list[Message], list[Message]]:
        request, response = self.keys(tuple(value))
        if not request or (not response and request.lower() in names.PROMPTS and isinstance(value[request], str)):
            return [], []
        if not self._is_chat(value.get(response)):
            return [], []
        history = {key: value[key] for key in HISTORIES if key in value}
        asked = self.calls.request({**history, "input": value[request]} if history else value[request])
        reply = {response: value[response]} if response in ("choices", "candidates") else value.get(response)
        has_failed = any(FAILED.fullmatch(str(value[key])) for key in STATUSES if key in value)
        return asked, [] if has_failed else self.calls.response(reply)


class WholeCalls:
    """Gives each record both of its call's sides, where a log has them in a line of text or in two records."""

    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        self.waiting: dict[str, Mapping[Any, Any]] = {}

    def __call__(self, value: Mapping[Any, Any]) -> Mapping[Any, Any]:
        if all(self.sides.keys(tuple(value))):
            return value
        if isinstance(line := fields.unpacked(value.get("message")), dict) and "role" not in {*value, *line}:
            value = {key: own for key, own in value.items() if key != "message"} | line
        request, response = self.sides.keys(tuple(value))
        if (request and response) or not (key := first_of(value, REQUEST_IDS)):
            return value
        reply = value if response in ALTERNATIVES else fields.unpacked(value.get(response or request))
        if (name := str(value[key])) in self.waiting:
            if (response or isinstance(reply, dict)) and self.sides.calls.response(reply):
                return {**value, **self.waiting.pop(name), "response": reply}
        elif request:
            self.waiting[name] = value
            if len(self.waiting) > MOST_WAITING:
                del self.waiting[next(iter(self.waiting))]
        return value


def _grows(part: Part, sides: Sides) -> bool:
    """Whether a session is logged again and again with one more exchange, its reply among its messages."""
    earlier: dict[str, list[str | None]] = {}
    for value in part.objects:
        if (
            sides.keys(tuple(value))[0] in ("messages", "request")
            and (key := first_of(value, SESSION_KEYS))
            and value[key]
        ):
            texts = [message.text for message in spoken(sides(value)[0])]
            shorter, longer = sorted([earlier.get(str(value[key]), []), texts], key=len)
            if 0 < len(shorter) < len(longer) and longer[: len(shorter)] == shorter:
                return True
            earlier[str(value[key])] = texts
    return False


def matches(part: Part) -> bool:
    sides = Sides(part)
    calls = (sides(value) for value in map(WholeCalls(sides), part.objects) if sides.is_structured(value))
    if any(awaits_a_reply(request) and response for request, response in calls):
        return not training_set.matches(part)
    return not part.given and _grows(part, sides) and not part.has("chosen")


def _report_unread_texts(part: Part, sides: Sides) -> None:
    """Where no key is known to hold the reply, any text beside the request may be it."""
    values = list(map(WholeCalls(sides), part.objects))
    if values and not any(sides.keys(tuple(value))[1] for value in values):
        for key, text in values[0].items():
            if isinstance(text, str) and " " in text and key != sides.keys(tuple(values[0]))[0]:
                part.skip(f"{part.name}, column {key!r}", UNUSED_COLUMN)


def read(part: Part) -> Iterator[Call]:
    make_call = CallMaker(part)
    whole = WholeCalls(sides := Sides(part))
    _report_unread_texts(part, sides)
    for record in part.records():
        with at(record.place):
            value = whole(record.value if isinstance(record.value, dict) else {})
            request, response = sides(value)
            if not request:
                part.skip(record.place, NO_CALL)
                continue
            call = make_call(record if value is record.value else record._replace(value=value), request, response)
            # OpenAI's Responses API may keep the history itself.
            reply = value if "output" in value else fields.unpacked(value.get(sides.keys(tuple(value))[1]))
            if not call.session and isinstance(reply, dict) and "choices" not in reply:
                name, parent = find(reply, ("id",), depth=1), find(value, ("previous_response_id",), depth=2)
                call = call._replace(id=label(name, "An id"), parent=label(parent, "An id"))
        yield call


FORMAT = Format("api-log", matches, read, spans_parts=True)

"""The messages of a request to a language model, and of its response, in the main providers' shapes."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from hf_ssn.data_scripts.io.columns import ColumnFinder, first_of
from hf_ssn.data_scripts.io.times import Time
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import Call, Message, silent
from hf_ssn.data_scripts.reading.lists import TurnReader
from hf_ssn.data_scripts.reading.parts import Part, Record
from hf_ssn.data_scripts.reading.speaker_lines import role_turns
from hf_ssn.data_scripts.schema import is_missing, label
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import CALLS, kind_of_role, message_text

DEPTH = 8
HISTORIES = ("chat_history", "history")
REQUEST_KEYS = (
    *("messages", "contents", "input_messages", "request", "request_body", "input", "inputs", "inputBodyJson", "body"),
    *("prompt", "kwargs", "args", "params", "payload", "json", "data", "queryInput", *names.PROMPTS, "content"),
)
RESPONSE_KEYS = (
    *("choices", "candidates", "generations", "output_messages", "response", "response_body", "output", "outputs"),
    *("outputBodyJson", "body", "message", "messages", "content", "result", "data", *names.RESPONSES, "text"),
    *("generation", "generated_text"),
)
ALTERNATIVES = ("choices", "candidates", "generations")
SESSION_KEYS = (
    *names.names_in([names.SESSIONS[0], names.SESSIONS[2]]),
    *("conversation", "gen_ai.conversation.id", "Helicone-Session-Id", "x-session-id", "langfuse.session.id"),
)
TIME_KEYS = (*names.TIMES, *names.OTHER_TIMES, "startTimeUnixNano", "request_time", "started_at")


def _is_message(value: Mapping[Any, Any]) -> bool:
    if value.get("role") or value.get("from"):
        return True
    kind = (fields.unwrapped(value) if "lc" in value else value).get("type")
    return isinstance(kind, str) and bool(fields.meaning_of_kind(kind))


@lru_cache(maxsize=1024)
def _present(keys: tuple[Any, ...], role: str) -> list[str]:
    """Those of an object's keys under which one side's messages may be, the likeliest first."""
    found = (first_of(keys, [name]) for name in (REQUEST_KEYS if role == "user" else RESPONSE_KEYS))
    return list(dict.fromkeys(filter(None, found)))


def _streamed(chunks: Sequence[Any]) -> str | None:
    """The text of a response that was logged as the chunks of its stream."""
    deltas = []
    for chunk in chunks:
        if isinstance(chunk, Mapping):
            choice = chunk["choices"][0] if isinstance(chunk.get("choices"), list) and chunk["choices"] else chunk
            if isinstance(choice, Mapping) and isinstance(choice.get("delta"), Mapping):
                deltas.append(choice["delta"].get("content") or choice["delta"].get("text"))
    return "".join(text for text in deltas if isinstance(text, str)) if deltas else None


class CallReader:
    """Finds the messages in one side of a call: a text, a message, a list of them, or an object that holds one."""

    def __init__(self, turns: TurnReader) -> None:
        self.turns = turns

    def request(self, value: Any) -> list[Message]:
        return self._side(value, "user", 0)

    def response(self, value: Any) -> list[Message]:
        return self._side(value, "assistant", 0)

    def _side(self, value: Any, role: str, depth: int) -> list[Message]:
        if isinstance(value, str):
            return self._text(value, role, depth)
        if depth == DEPTH or not value:
            return []
        if isinstance(value, dict):
            return self._object(value, role, depth)
        if not isinstance(value, list | tuple):
            return [Message("", role, str(value))] if isinstance(value, int | float) and not depth else []
        if any(isinstance(item, dict) and _is_message(item) for item in value):
            return self.turns(value)
        if (text := _streamed(value)) is not None:
            return [Message("", role, text or None)]
        if isinstance(value[0], list | tuple):
            is_pairs = self.turns.is_turn(value[0], surely=False)
            return self.turns.history(value) if is_pairs else self._side(value[0], role, depth + 1)
        if all(isinstance(item, str) for item in value):
            if role != "user":
                return [Message("", role, "\n".join(value))]
            return [Message("", ("assistant", "user")[(len(value) - n) % 2], text) for n, text in enumerate(value)]
        if not all(isinstance(item, Mapping) for item in value):
            return []
        if not any({"type", "text"} & item.keys() for item in value):
            return [message for item in value for message in self._object(item, role, depth + 1)]
        return [Message("", role, message_text({}, role, list(value)))]

    def _text(self, text: str, role: str, depth: int) -> list[Message]:
        if role == "assistant" and text.startswith(("data: {", "event: ")):
            chunks = [fields.unpacked(line[5:]) for line in text.splitlines() if line.startswith("data:")]
            return [Message("", role, _streamed(chunks) or None)]
        value = fields.unpacked(text)
        is_structured = isinstance(value, Mapping) or (
            isinstance(value, list) and value and not isinstance(value[0], str)
        )
        if is_structured and (messages := self._side(value, role, depth + 1)):
            return messages
        if role == "user" and len(said := role_turns(text)) > 1:
            said = said if said[-1].text else said[:-1]  # The prompt may end with the name of who is to reply.
            return self.turns([{"speaker": speaker, "text": text} for speaker, text in said])
        return [Message("", role, message_text({}, role, text))]

    def _object(self, value: Mapping[Any, Any], role: str, depth: int) -> list[Message]:
        if _is_message(value) and ("role" in value or not value.keys() & {"messages", *ALTERNATIVES}):
            return self.turns([value])
        if "parts" in value or any(map(value.get, CALLS)):
            return self.turns([{"role": role, **value}])
        earlier = (value[key] for key in HISTORIES if role == "user" and isinstance(value.get(key), list))
        history = [message for items in earlier for message in self._side(items, role, depth + 1)]
        if role == "user" and (system := fields.system_in(value)):
            history.insert(0, silent("system", system))
        for key in _present(tuple(value), role):
            inner = value[key]
            inner = inner[0] if key in ALTERNATIVES and inner and isinstance(inner, list) else inner
            if messages := self._side(inner, role, depth + 1):
                return history + messages
        return history if spoken(history) else []


def spoken(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.text is not None]


def awaits_a_reply(messages: Sequence[Message]) -> bool:
    said = spoken(messages)
    return bool(said) and kind_of_role(said[-1].speaker or "") != "bot"


def without_echo(request: list[Message], response: list[Message]) -> tuple[list[Message], list[Message]]:
    """The two sides, where a response holds the whole dialogue: its request, and perhaps the turns before that."""
    asked = [(message.speaker, message.text) for message in spoken(request)]
    places = [place for place, message in enumerate(response) if message.text is not None]
    said = [(response[place].speaker, response[place].text) for place in places]
    for end in range(len(said), len(asked), -1) if asked else ():
        if said[end - len(asked) : end] == asked:
            return response[: places[end - 1] + 1], response[places[end - 1] + 1 :]
    if asked and len(said) > 1 and [text for _, text in said[: len(asked)]] == [text for _, text in asked]:
        return request, response[places[len(asked) - 1] + 1 :]
    return request, response


def find(value: Mapping[Any, Any], wanted: tuple[str, ...], depth: int = 3) -> Any:
    """The first value under one of these names, at the top or in an object such as `metadata`."""
    if key := first_of(value, wanted):
        found = value[key].get("id") if isinstance(value[key], dict) else value[key]
        if not (is_missing(found) or isinstance(found, list)):
            return found
    for inner in value.values() if depth else ():
        inner = fields.unpacked(inner) if type(inner) is str and inner[:1] == "{" else inner
        if type(inner) is dict and (found := find(inner, wanted, depth - 1)) is not None:
            return found
    return None


class CallMaker:
    """Makes the calls of one part, with what each record says beside the two sides."""

    def __init__(self, part: Part) -> None:
        self.part, given = part, part.given
        self.sessions, self.times = tuple(given.get("dialogue", SESSION_KEYS)), tuple(given.get("order", TIME_KEYS))
        self.columns = ColumnFinder(names.ABOUT, {role: given[role] for role in names.ABOUT if role in given})
        for role, wanted in given.items():
            if wanted and part.objects and not any(_has(value, tuple(wanted)) for value in part.objects):
                raise InputError(f"{part.first_place}: There is no column {wanted[0]!r} for the {role}.")

    def _time(self, value: Any) -> Time:
        return self.part.clock.read(value) if "order" in self.part.given else self.part.clock.read_if_time(value)

    def __call__(self, record: Record, request: list[Message], response: list[Message]) -> Call:
        value = record.value
        time = find(value, self.times, depth=1)
        if len(response) > 1:
            request, response = without_echo(request, response)
        return Call(
            label(find(value, self.sessions), "An id"),
            fields.identity(value.get("id")) or self.part.default_id(record),
            record.place,
            record.address,
            None if time is None else self._time(time),
            request,
            response,
            fields.about_row(value, self.columns(value)),
        )


def _has(value: Any, wanted: tuple[str, ...]) -> bool:
    return bool(first_of(value, wanted)) or find(value, wanted) is not None or "attributes" in value

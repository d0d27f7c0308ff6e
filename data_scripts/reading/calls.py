"""The messages of a request to a language model, and of its response, in the main providers' shapes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from hf_ssn.data_scripts.io.columns import ColumnFinder, Found, first_of
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import Call, Message
from hf_ssn.data_scripts.reading.lists import TurnReader
from hf_ssn.data_scripts.reading.parts import Part, Record, Source
from hf_ssn.data_scripts.reading.speaker_lines import role_turns
from hf_ssn.data_scripts.schema import is_missing, label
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
_first_of = lru_cache(maxsize=1024)(first_of)


def _is_message(value: Mapping[Any, Any]) -> bool:
    opened = fields.unwrapped(value)
    kind = opened.get("type")
    return bool(opened.get("role") or opened.get("from") or (isinstance(kind, str) and fields.meaning_of_kind(kind)))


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
        if isinstance(value, Mapping):
            return self._object(value, role, depth)
        if not isinstance(value, list | tuple):
            return [Message("", role, str(value))] if isinstance(value, int | float) and not depth else []
        if (text := _streamed(value)) is not None:
            return [Message("", role, text or None)]
        if any(isinstance(item, Mapping) and _is_message(item) for item in value):
            return self.turns(value)
        if isinstance(value[0], list | tuple):
            is_pairs = self.turns.is_turn(value[0], surely=False)
            return self.turns(value) if is_pairs else self._side(value[0], role, depth + 1)
        if all(isinstance(item, str) for item in value):
            return [Message("", role, "\n".join(value))]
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
        history = [message for key in HISTORIES for message in self._side(value.get(key) or [], role, depth + 1)]
        for key in _present(tuple(value), role):
            inner = value[key]
            inner = inner[:1] if key in ALTERNATIVES and isinstance(inner, list) else inner
            if messages := self._side(inner, role, depth + 1):
                return (history if role == "user" else []) + messages
        return history if role == "user" else []


def spoken(messages: Sequence[Message]) -> list[Message]:
    return [message for message in messages if message.text is not None]


def awaits_a_reply(messages: Sequence[Message]) -> bool:
    said = spoken(messages)
    return bool(said) and kind_of_role(said[-1].speaker or "") != "bot"


def without_echo(request: Sequence[Message], response: list[Message]) -> list[Message]:
    """A response may hold the whole dialogue, its request included."""
    asked, said = spoken(request), spoken(response)
    if asked and len(said) > 1 and [m.text for m in said[: len(asked)]] == [m.text for m in asked]:
        last = next(number for number, message in enumerate(response) if message is said[len(asked) - 1])
        return response[last + 1 :]
    return response


def _leaves(value: Mapping[Any, Any], wanted: Sequence[str], depth: int) -> Iterator[Any]:
    if key := _first_of(tuple(value), wanted):
        yield value[key]
    for name, inner in value.items() if depth else ():
        if name not in ("messages", "choices", "usage") and isinstance(inner := fields.unpacked(inner), Mapping):
            yield from _leaves(inner, wanted, depth - 1)


def find(value: Mapping[Any, Any], wanted: tuple[str, ...], depth: int = 3) -> Any:
    """The first value under one of these names, at the top or in an object such as `metadata`."""
    found = (leaf.get("id") if isinstance(leaf, dict) else leaf for leaf in _leaves(value, wanted, depth))
    return next((leaf for leaf in found if not is_missing(leaf) and not isinstance(leaf, list | tuple)), None)


def make_call(part: Part, record: Record, request: list[Message], response: list[Message]) -> Call:
    """The call of these two sides, with what else the record says of it."""
    value, given = record.value, part.given
    session = label(find(value, tuple(given.get("dialogue", SESSION_KEYS))), "An id")
    time = find(value, tuple(given.get("order", TIME_KEYS)), depth=1)
    about = fields.about_record(value, _about_columns(tuple(value), part.source), with_meta=False)
    meta = {key: text for key, said in (about.meta or {}).items() if (text := label(said, "Meta"))}
    return Call(
        session,
        part.default_id(record),
        record.place,
        record.address,
        part.clock.read(time) if "order" in given or "timestamp" in value else part.clock.read_if_time(time),
        request,
        without_echo(request, response),
        (meta, *about[1:]) if meta or any(about[1:]) else None,
    )


def _about_columns(keys: tuple[Any, ...], source: Source) -> Found:
    if (about := source.state.get("about")) is None:
        given = {role: wanted for role, wanted in source.given.items() if role in names.ABOUT}
        about = source.state["about"] = ColumnFinder(names.ABOUT, given)
    return about(dict.fromkeys(keys))

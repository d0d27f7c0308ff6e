"""A list of turns, wherever in a record it is and whatever its messages look like."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from hf_ssn.data_scripts.io.columns import Found, candidates, cell, find_columns, first_of
from hf_ssn.data_scripts.io.times import Clock
from hf_ssn.data_scripts.reading import fields, names
from hf_ssn.data_scripts.reading.base import Message, message_of, silent
from hf_ssn.data_scripts.reading.speaker_lines import turns_in_text
from hf_ssn.data_scripts.schema import check_turns, label, utterance
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import (
    BESIDE_CONTENT,
    CALLS,
    content_text,
    is_blank,
    is_tool,
    is_unspoken,
    kind_of_role,
    message_text,
)

SEARCH_DEPTH = 3
SAMPLED_TURNS = 20
PLAIN_KEYS = ({"role", "content"}, {"from", "value"})
DEFAULTS = tuple(Message._field_defaults.values())
SYSTEM_FIRST = ("system_transcript", "transcript")  # DSTC2 and WOZ.


class Shape(NamedTuple):
    """What the keys of a message mean.

    Attributes:
        plain: The keys of the role and of the text, if there are no others.
        exchange: Those of two texts, if it holds a turn of each speaker.
        wraps: Whether the fields may be one level down.
    """

    found: Found
    beside: fields.Beside
    plain: tuple[str, str] | None
    exchange: tuple[str, str] | None
    wraps: bool


def as_list(value: Any, name: str) -> Sequence[Any]:
    """A list of turns, which may be JSON in a cell, a list for each field, or one string that names its speakers."""
    value = fields.unpacked(value)
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, Mapping) and value and all(isinstance(part, list) for part in value.values()):
        if len(set(map(len, value.values()))) > 1:  # Older Hub datasets keep a list of turns as a list for each field.
            raise InputError(f'The lists of "{name}" differ in length.')
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if isinstance(value, str) and (said := turns_in_text(value)):
        return [{"speaker": speaker, "text": text} for speaker, text in said]
    raise InputError(f'"{name}" must be a list, not {reprlib.repr(value)}.')


def list_or_nothing(value: Any) -> Sequence[Any]:
    try:
        return as_list(value, "")
    except InputError:
        return []


def _side(value: Any) -> Any:
    """The text of one side of an exchange, which may be an object."""
    if isinstance(value, Mapping):
        return value.get(first_of(value, ["content", "text", "transcript", "sent", "utterance", "value"]), value)
    return value


class TurnReader:
    """Reads the messages of lists. `given` may name the keys of their text, speaker, act and order."""

    def __init__(self, given: Found, clock: Clock) -> None:
        self.given, self.clock = given, clock
        self.shape = lru_cache(maxsize=256)(self._shape)

    def _shape(self, keys: tuple[Any, ...]) -> Shape:
        texts = [key for key in keys if isinstance(key, str)]
        given: Found = {role: self.given[role] for role in ("speaker", "act", "order") if role in self.given}
        if candidates(texts, "text", {}, self.given):
            given["text"] = self.given["text"]
        found, beside = find_columns(texts, names.MESSAGE_KEYS, given), fields.keys_beside(keys)
        if "order" in given:
            beside = beside._replace(time=next(iter(found["order"]), None))
        exchange = fields.exchange_keys(texts, self.given if "response" in self.given else given)
        if beside.role or (found["text"] and found["speaker"] and "response" not in self.given):
            exchange = None
        is_plain = set(keys) in PLAIN_KEYS and "speaker" not in given and beside.role
        return Shape(
            found,
            beside,
            (str(beside.role), found["text"][0]) if is_plain else None,
            SYSTEM_FIRST if set(SYSTEM_FIRST) <= set(keys) else exchange,
            any(key in keys for key in fields.ENVELOPES),
        )

    def opened(self, item: Mapping[Any, Any]) -> tuple[Mapping[Any, Any], Shape]:
        shape = self.shape(tuple(item))
        if shape.wraps and (inner := fields.unwrapped(item)) is not item:
            return inner, self.shape(tuple(inner))
        return item, shape

    def is_turn(self, item: Any, surely: bool) -> bool:
        """`surely`: its list has no name that says what it is, so it must show both a text and a speaker."""
        if not isinstance(item, Mapping):
            is_pair = isinstance(item, list | tuple) and len(item) == 2 and all(isinstance(text, str) for text in item)
            return not surely and (is_pair or isinstance(item, str))
        item, shape = self.opened(item)
        if any(isinstance(item[key], list) for key in candidates(_names(item), "text", names.LIST_COLUMNS, {})):
            return False
        speaks = (
            shape.beside.role
            or kind_of_role(fields.kind_in(item, shape.beside.kind) or "")
            or set(shape.found["speaker"]) - {"name"}
        )
        if shape.exchange:
            return not surely and not any(isinstance(item[key], list) for key in shape.exchange)
        return bool(shape.found["text"] and (speaks or not surely)) or (not surely and bool(shape.beside.role))

    def holds_turns(self, value: Any, surely: bool) -> bool:
        return any(self.is_turn(item, surely) for item in list_or_nothing(value)[:SAMPLED_TURNS])

    def lists_in(self, record: Mapping[Any, Any], path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
        """The keys that lead to each list of turns that has no usual name, or that is further down."""
        named = first_of(record, names.OTHER_LISTS + (names.names_in(names.LIST_COLUMNS["text"]) if path else []))
        if named and self.holds_turns(record[named], surely=False):
            yield (*path, named)
            return
        for key, value in record.items():
            value = fields.unpacked(value)
            if isinstance(value, list) and self.holds_turns(value, surely=True):
                yield (*path, key)
            elif isinstance(value, Mapping) and len(path) + 1 < SEARCH_DEPTH:
                yield from self.lists_in(value, (*path, key))

    def message(self, item: Mapping[Any, Any], shape: Shape) -> Message:
        found, beside = shape.found, shape.beside
        role, kind = fields.role_in(item, beside.role), fields.kind_in(item, beside.kind)
        who = cell(item, found["speaker"])
        speaker = fields.person(who)
        if isinstance(who, dict) and not role:
            role = label(who.get("role"), "A role")
        is_notice = fields.is_other_event(beside.kind, kind) and kind_of_role(role) not in ("user", "bot")
        if not (role or speaker) or (kind and not role and found["speaker"] == ["name"]):
            role = kind or ""
        if fields.is_of_the_user(next(iter(found["speaker"]), None), role or kind or ""):
            speaker, role = "", role or kind or ""
        content = cell(item, found["text"])
        if content == [] and isinstance(item.get("text"), str):
            content = item["text"]
        # Only a role can be unspoken. As a "speaker", "system" is the agent of a task-oriented corpus.
        is_unsaid = (kind in (None, fields.NOTICE) and content is None) or fields.is_withheld(item, beside.withheld)
        if is_notice or is_unsaid or is_unspoken(role) or is_unspoken(kind or "") or is_tool(speaker):
            text, role = None, role or kind or speaker
        elif content is None and not found["text"] and not item.keys() <= BESIDE_CONTENT and not beside.time:
            text = None
        else:
            text = message_text(item, role or speaker, content)
        act, time = cell(item, found["act"]), item[beside.time] if beside.time else None
        return Message(
            "",
            (role.lower() if speaker in ("", role) else speaker) or None,
            text,
            self.clock.read(time) if self.given.get("order") else (time and self.clock.read_if_time(time)) or None,
            fields.identity(item[beside.parent]) if beside.parent else "",
            fields.identity(item[beside.id]) if beside.id and beside.parent else "",
            act=None if isinstance(act, list | dict) and "act" not in self.given else act,
            about=silent(role, content).about if text is None and not is_unsaid else None,
            role=role or kind or "",
        )

    def _exchange(self, item: Mapping[Any, Any], keys: tuple[str, str]) -> list[Message]:
        speakers = ("system", "user") if keys == SYSTEM_FIRST else ("user", "assistant")
        texts = (message_text({}, who, _side(item[key])) for who, key in zip(speakers, keys, strict=True))
        return [Message("", who, text) for who, text in zip(speakers, texts, strict=True)]

    def history(self, items: Sequence[Any]) -> list[Message]:
        """The turns of a `history`, in which a pair is always a message and its reply."""
        if not items or not all(isinstance(item, list | tuple) for item in items):
            return self(items)
        if any(len(item) != 2 for item in items):
            raise InputError(f"Expected turns, or pairs of texts, not {reprlib.repr(items)}.")
        return [turn for asked, reply in items for turn in self._exchange({"a": asked, "b": reply}, ("a", "b"))]

    def _pairs(self, items: Sequence[Any]) -> list[Message]:
        """Each pair is a speaker and a text, or else a message and its reply."""
        firsts = {str(item[0]) if len(item) == 2 else "" for item in items}
        are_roles = all(kind_of_role(first) or first == "action" for first in firsts)
        are_names = 1 < len(firsts) <= len(items) / 2 and all(first.istitle() and len(first) < 20 for first in firsts)
        if not (are_roles or are_names):
            return self.history(items)
        return [Message("", who, None if is_tool(who) else content_text(text)[0]) for who, text in items]

    def __call__(self, items: Sequence[Any]) -> list[Message]:
        """A message for each item, or two for one that is an exchange."""
        check_turns(len(items))
        if items and all(isinstance(item, list | tuple) for item in items):
            return _without_notices(self._pairs(items))
        messages: list[Message] = []
        textless = []
        for item in items:
            if type(item) is not dict and not isinstance(item, Mapping):
                messages.append(Message("", None, utterance(item)))
                continue
            shape = self.shape(tuple(item))
            if shape.plain:  # Most messages are such, and this is several times quicker.
                role, text = item[shape.plain[0]], item[shape.plain[1]]
                if type(role) is type(text) is str and text[:1].isalnum() and (kind := kind_of_role(role)):
                    role = role.strip().lower()
                    speaks = kind in ("user", "bot")
                    messages.append(message_of(("", role, text, *DEFAULTS)) if speaks else silent(role, text))
                    continue
            item, shape = self.opened(item)
            if shape.exchange:
                messages += self._exchange(item, shape.exchange)
                continue
            if not (shape.found["text"] or shape.beside.kind or item.keys() <= BESIDE_CONTENT or item.keys() & CALLS):
                textless.append(item)
            messages.append(self.message(item, shape))
        if textless and len(textless) == len(items):
            raise InputError(
                f'A message needs "role" and "content", or "from" and "value", not {reprlib.repr(textless[0])}. '
                "Name other keys with --columns text=KEY,speaker=KEY."
            )
        return _without_notices(messages)


def _names(item: Mapping[Any, Any]) -> list[str]:
    return [key for key in item if isinstance(key, str)]


def _without_notices(messages: list[Message]) -> list[Message]:
    """Silence a speaker "system" where a bot speaks too, and a blank message that a tool's result follows."""
    speakers = {message.speaker or "" for message in messages}
    kinds = set(map(kind_of_role, speakers))
    if kinds.isdisjoint(("system", "tool")) and "action" not in speakers:
        return messages
    for number, (_, speaker, text, *_) in enumerate(messages):
        following = messages[number + 1].speaker if number + 1 < len(messages) else None
        is_notice = "bot" in kinds and (fields.is_silent_speaker(speaker or "") or speaker == "action")
        if text is not None and (is_notice or (is_tool(following or "") and is_blank(text))):
            messages[number] = messages[number]._replace(text=None, about=silent(speaker or "", text).about)
    return messages

"""The fields of one message, whatever product wrote it: who speaks, what is said, and when."""

import ast
import json
import re
import reprlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from hf_ssn.data_scripts.io.columns import Found, cell, first_of
from hf_ssn.data_scripts.io.json_values import check_nesting
from hf_ssn.data_scripts.reading import names
from hf_ssn.data_scripts.schema import About, label, name_of
from hf_ssn.data_scripts.splits import stated_split
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import instruction_in, is_tool, kind_of_role

SYSTEM_KEYS = ("system", "system_prompt")
ENVELOPES = ("message", "data", "kwargs", "payload")
NAME_KEYS = ("nickname", "name", "username", "role", "type", "id")
NOTICE = "notice"
WITHHELD = {"public": "false", "part_type": "note"} | dict.fromkeys(["private", "internal", "deleted"], "true")
"""The key and the value that mark a help desk's internal note, or a deleted message."""
NOTICE_KIND = re.compile(
    r"(service|notice|notification|event|trace|typing|conversation_?update|end_?of_?conversation|reaction"
    r"|(channel|group|member|user|chat)?[_.]?(join|joined|leave|left))"
)
MESSAGE_KIND = re.compile(r"(message|text|chat|default|reply|comment|utterance)?")
STRUCTURED = re.compile(r"""\s*(\[\s*[\[{"'\]]|\{\s*["'])""")
ROLE_S_MESSAGE = re.compile(
    r"(?i)(human|user|customer|ai|assistant|bot|agent|system|tool|function)[_. ]?"
    r"(message(chunk)?|msg|utterance|uttered|said|input|response|reply)"
)


class Beside(NamedTuple):
    """The keys that a message may have beside its text and its speaker."""

    role: str | None
    kind: str | None
    time: str | None
    id: str | None
    parent: str | None
    withheld: str | None


@lru_cache(maxsize=256)
def keys_beside(keys: tuple[Any, ...]) -> Beside:
    wanted = names.ROLES, names.KINDS, names.TIMES + names.OTHER_TIMES, names.MESSAGE_IDS, names.PARENTS, WITHHELD
    return Beside(*(first_of(keys, usual) for usual in wanted))


def exchange_keys(keys: Collection[Any], given: Found) -> tuple[str, str] | None:
    """The keys of a message and of its reply, where one record or one item of a list has both."""
    pairs = [(names.PROMPTS, names.RESPONSES)]
    if not first_of(keys, names.names_in(names.TEXTS)):
        pairs.append((names.PROMPTS + names.ASKERS, names.RESPONSES + names.ANSWERERS))
    for prompts, responses in pairs:
        response = first_of(keys, given.get("response", responses))
        if response and (prompt := first_of([key for key in keys if key != response], given.get("text", prompts))):
            return None if (prompt, response) == ("text", "output") and not given else (prompt, response)
    return None


def unpacked(value: Any) -> Any:
    """A list or an object that a cell holds as JSON, or as Python prints it. Any other value is returned as it is."""
    if isinstance(value, str) and STRUCTURED.match(value):
        for parse in (json.loads, ast.literal_eval):  # The second reads literals, and runs nothing.
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                parsed = parse(value.strip())
                check_nesting(parsed, value, "A cell")
                return parsed
    return value


def unwrapped(message: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """A message whose fields are one level down, as in LangChain's `{"type": "ai", "data": {"content": ...}}`."""
    key = next((key for key in ENVELOPES if type(message.get(key)) is dict), None)
    if key is None or (text := first_of(message[key], ["content", "text", "parts", "utterance"])) is None:
        return message
    outer = {name: value for name, value in message.items() if name != key}
    if first_of(outer, names.names_in(names.TEXTS[:1])):
        return message
    if isinstance(path := outer.get("id"), list) and path:  # LangChain's path of the class.
        outer = {"type": path[-1]}
    elif isinstance(outer.get("turn"), str) and not outer["turn"].isdecimal():  # The Stanford in-car corpus.
        outer["speaker"] = outer.pop("turn")
    return {name: value for name, value in message[key].items() if value is not None or name == text} | outer


def identity(value: Any, what: str = "An id") -> str:
    """An id, which may be that of an object."""
    if type(value) is str and value.isascii():
        return value.strip()
    return label(value.get("id", value.get("$oid", value)) if isinstance(value, dict) else value, what)


def person(value: Any) -> str:
    """A speaker's name, which may be that of an object."""
    if isinstance(value, dict) and (keys := [key for key in NAME_KEYS if key in value]):
        value = cell(value, keys)
    return name_of(value, "A speaker")


def role_in(message: Mapping[Any, Any], key: str | None) -> str:
    role = message[key] if key else None
    if isinstance(role, dict):
        role = role.get("role")
    return name_of(role, "A role")


@lru_cache(maxsize=256)
def meaning_of_kind(kind: str) -> str | None:
    """What a message's `type` or `event` says: a role, `NOTICE`, "" for speech, or None if unknown."""
    kind = found[1].lower() if (found := ROLE_S_MESSAGE.fullmatch(kind)) else kind.lower()
    kind = {"message_received": "user", "message_sent": "bot"}.get(kind, kind)
    if kind_of_role(kind):
        return kind
    if kind.endswith(("_call", "_call_output")):
        return "tool"
    return NOTICE if NOTICE_KIND.fullmatch(kind) else "" if MESSAGE_KIND.fullmatch(kind) else None


def kind_in(message: Mapping[Any, Any], key: str | None) -> str | None:
    kind = message[key] if key else ""
    return meaning_of_kind(kind.strip()) if isinstance(kind, str) else ""


def is_other_event(key: str | None, kind: str | None) -> bool:
    """Whether a message is a notice, or an event of a kind that is not known to be speech."""
    return kind == NOTICE or (kind is None and "event" in str(key).lower())


def is_withheld(message: Mapping[Any, Any], key: str | None) -> bool:
    return key is not None and str(message[key]).lower() == WITHHELD[first_of(WITHHELD, [key]) or key]


def is_of_the_user(key: str | None, role: str) -> bool:
    """Whether this key of a bot's message names the user whose chat it is, and not its speaker."""
    return kind_of_role(role) == "bot" and bool(first_of([key], names.USERS))


def is_silent_speaker(name: str) -> bool:
    """A "developer" is a role that does not speak, and a speaker who does."""
    return is_tool(name) or name.lower() == "system"


def _about(record: Mapping[Any, Any], found: Found, meta: Mapping[Any, Any]) -> About:
    split = stated_split(cell(record, found["split"])) if found["split"] else None
    return About(meta, split, label(cell(record, found["group"]), "A group") if found["group"] else "")


def system_in(record: Mapping[Any, Any]) -> str:
    """The system message of a record or a request that keeps it beside the turns."""
    return next(filter(None, (instruction_in("system", record[key]) for key in SYSTEM_KEYS if key in record)), "")


def about_record(record: Mapping[Any, Any], found: Found) -> About:
    """Of a record that is a whole dialogue. The keys of its object `meta` are meta keys too."""
    meta = record.get("meta")
    if meta and not isinstance(meta := unpacked(meta), Mapping):
        raise InputError(f'"meta" must be an object, not {reprlib.repr(meta)}.')
    named = {name.strip().lower(): record[name] for name in found["meta"] if name != "meta"}
    about = _about(record, found, {**named, **meta} if meta else named)
    return about._replace(system=system) if (system := system_in(record)) else about


def about_row(row: Mapping[Any, Any], found: Found) -> tuple[Any, ...] | None:
    """Of a record that is part of a dialogue: the fields of an `About`, if it has any."""
    meta = {name.strip().lower(): text for name in found["meta"] if (text := label(row[name], "Meta"))}
    return tuple(about) if any(about := _about(row, found, meta)) else None

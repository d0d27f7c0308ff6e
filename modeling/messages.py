"""Chat messages in the `{"role", "content"}` form, as logs and callers supply them."""

import re
import reprlib
from collections.abc import Mapping
from typing import Any

from .errors import InputError

TOOL_ROLE = re.compile(r"observation|ipython|(tool|function)([_-].*)?")
UNSPOKEN_ROLE = re.compile(f"system|developer|{TOOL_ROLE.pattern}")
USER_ROLE = re.compile(r"(end[ _-]?)?user|usr|human|customer|client|guest|visitor|caller|prompter")
BLANK = re.compile("[\\s\u200b-\u200f\u2060\ufeff]*")
CALLS = ("tool_calls", "function_call")


def is_blank(text: str) -> bool:
    """Whether a reader would see nothing."""
    return BLANK.fullmatch(text) is not None


def is_tool(role: str) -> bool:
    return TOOL_ROLE.fullmatch(role.strip().lower()) is not None


def owes_a_reply(speaker: str) -> bool:
    """Whether a blank message of this speaker's is a failed reply. A user's is a slip or an attachment."""
    name = speaker.strip().lower()
    return bool(name) and not USER_ROLE.fullmatch(name) and not UNSPOKEN_ROLE.fullmatch(name)


def checked_text(value: Any, what: str) -> str:
    """`value` itself, if it is text that can be stored and tokenized."""
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, not {reprlib.repr(value)}.")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"{what} holds half of a surrogate pair at character {error.start + 1}.") from None
    return value


def spoken_turn(message: Any) -> tuple[str, str] | None:
    """A message's speaker and text, or None if nobody speaks in it: a system prompt, a tool call, its result, or media.

    A bot's message that holds nothing at all is a turn with blank text.
    """
    if not isinstance(message, Mapping) or "role" not in message or not {"content", *CALLS} & message.keys():
        raise InputError(f'A message needs "role" and "content", but this is {reprlib.repr(message)}.')
    role = checked_text(message["role"], '"role"').strip().lower()
    if UNSPOKEN_ROLE.fullmatch(role):
        return None
    content, holds_more = message.get("content"), any(map(message.get, (*CALLS, "audio")))
    if isinstance(content, list) and all(isinstance(part, Mapping | str) for part in content):
        texts = [part if isinstance(part, str) else part.get("text", part.get("refusal")) for part in content]
        holds_more = holds_more or None in texts
        content = " ".join(checked_text(text, '"text"') for text in texts if text is not None)
    text = checked_text(message.get("refusal") or "" if content in (None, "") else content, '"content"')
    if is_blank(text) and (holds_more or not owes_a_reply(role)):
        return None
    return checked_text(message.get("name") or role, '"name"'), text

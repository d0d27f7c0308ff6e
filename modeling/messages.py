"""Chat messages in the `{"role", "content"}` form, as logs and callers supply them."""

import re
import reprlib
from collections.abc import Mapping
from typing import Any

from .errors import InputError

UNSPOKEN_ROLE = re.compile(r"system|developer|observation|ipython|(tool|function)([_-].*)?")
CALLS = ("tool_calls", "function_call")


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
    """A message's speaker and text, or None if nobody speaks in it: a system prompt, a tool call or its result."""
    if not isinstance(message, Mapping) or "role" not in message or not {"content", *CALLS} & message.keys():
        raise InputError(f'A message needs "role" and "content", but this is {reprlib.repr(message)}.')
    role = checked_text(message["role"], '"role"').strip().lower()
    content = message.get("content")
    if isinstance(content, list) and all(isinstance(part, Mapping | str) for part in content):
        texts = (part if isinstance(part, str) else part.get("text") for part in content)
        content = " ".join(checked_text(text, '"text"') for text in texts if text is not None) or None
    if UNSPOKEN_ROLE.fullmatch(role) or content is None or (not content and any(map(message.get, CALLS))):
        return None
    return checked_text(message.get("name") or role, '"name"'), checked_text(content, '"content"')

"""The tool calls and results in a chat message, in the short form that a scorer reads."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from .messages import CALLS, checked_text, content_text, is_tool

CALL, RESULT = "call", "result"
PART_TYPES = {"tool_use": CALL, "function_call": CALL, "tool_result": RESULT, "function_call_output": RESULT}
"""The `type` of a part in Anthropic's API, or of an item in OpenAI's Responses API."""
PART_KEYS = {"functionCall": CALL, "function_call": CALL, "functionResponse": RESULT, "function_response": RESULT}
"""The one key of a part in Gemini's API."""
VALUE_KEYS = ("arguments", "input", "args", "content", "output", "response")
JSON_MARKS = re.compile(r'(?:\\[nt]|[\s"{}\\])+')


class ToolUse(NamedTuple):
    """`kind` is `CALL` or `RESULT`."""

    kind: str
    text: str


def _tool_use(kind: str, record: Any) -> ToolUse:
    """Keep a call's name and its arguments, or a result's value, without the punctuation of JSON."""
    name, value = "", record
    if isinstance(record, Mapping):
        record = record["function"] if isinstance(record.get("function"), Mapping) else record
        name = record.get("name") or record.get("toolName") or "" if kind == CALL else ""
        value = next((record[key] for key in VALUE_KEYS if record.get(key) is not None), "")
    if (
        isinstance(value, list)
        and value
        and all(isinstance(part, Mapping) and part.get("type") == "text" for part in value)
    ):
        value = content_text(value)[0]
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    text = JSON_MARKS.sub(" ", checked_text(f"{name} {text}", "A tool's use"))
    return ToolUse(kind, text.replace(" :", ":").replace(" ,", ",").strip())


def tool_uses(message: Mapping[str, Any]) -> list[ToolUse]:
    """List a message's calls and results, in the forms of OpenAI's, Anthropic's and Gemini's APIs."""
    parts = message.get("content", message.get("parts"))
    found = []
    for part in (message, *(parts if isinstance(parts, list) else ())):
        if isinstance(part, Mapping) and (kind := PART_TYPES.get(str(part.get("type")))):
            found.append(_tool_use(kind, part))
        elif isinstance(part, Mapping) and part is not message:
            found += [_tool_use(kind, part[key]) for key, kind in PART_KEYS.items() if part.get(key)]
    for calls in filter(None, map(message.get, CALLS)):
        found += [_tool_use(CALL, call) for call in (calls if isinstance(calls, list) else [calls])]
    if not found and is_tool(str(message.get("role"))):
        found.append(_tool_use(RESULT, message))
    return found

"""Chat messages in the `{"role", "content"}` form, as logs and callers supply them, and what in them is speech."""

import re
import reprlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .errors import InputError

TOOL_ROLE = re.compile(r"observation|ipython|(tool|function)([_-].*| ?(call|result|response))?")
UNSPOKEN_ROLE = re.compile(f"system|developer|reasoning|thinking|{TOOL_ROLE.pattern}")
USER_ROLE = re.compile(r"(end[ _-]?)?user|usr|human|customer|client|guest|visitor|caller|prompter|inbound|incoming")
BOT_ROLE = re.compile(r"assistant|ai|gpt|chatgpt|claude|model|(chat)?bot|agent")
BLANK = re.compile("[\\s\u200b-\u200f\u2060\ufeff]*")
NOTHING = re.compile(r"[\s.…_-]*|\s*(null|undefined|NaN|nan|\[object Object\]|\{\}|\[\])\s*")
"""What a program sends when it has no reply."""
CALLS = ("tool_calls", "function_call", "toolCalls", "toolInvocations")
MEDIA_KEYS = ("audio", "attachments", "Attachments", "files", "images", "data")
BESIDE_CONTENT = {"role", "name", "id", "type", "refusal", "audio", "reasoning", "reasoning_content", "thinking"}
UNSPOKEN_PART = re.compile(r"reasoning.*|.*thinking|thoughts?|summary_text|tool.*|function.*")

# Reasoning opens a reply. Its opening mark may be in the prompt, and its closing mark beyond the limit on tokens.
REASONING = re.compile(
    r"\s*<(think|thinking|thought|reasoning)>.*?(</\1>|\Z)"
    r'|\s*<details type="reasoning".*?(</details>|\Z)'
    r"|\s*\[THINK\].*?(\[/THINK\]|\Z)"
    r"|\s*<\|channel\|>analysis.*?(<\|channel\|>final<\|message\|>|\Z)",
    re.DOTALL,
)
END_OF_REASONING = re.compile(r"(?<![ `'\"])</think>|(?<=[.!?] )</think>|</think>(?=\n)")
OPEN_REASONING = re.compile(
    r"(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])(?=\s*\Z)|^<think>(?!.*</think>)", re.DOTALL | re.MULTILINE
)
LATER_REASONING = re.compile(r"^<(think|thinking)>((?!<\1>).)*?</\1>\s*", re.DOTALL | re.MULTILINE)
TOOL_USE = re.compile(
    r"(?<![`'\"])<(tool_call|tool_response|function_calls)>((?!<\1>).)*?</\1>|<functioncall> ?\{.*", re.DOTALL
)
MEDIA = "media|image|photo|picture|video|audio|voice message|sticker|gif|file|attachment|document"
PLACEHOLDER = re.compile(rf"(?i)[<\[]({MEDIA})( omitted| attached)?[>\]]|<attached: [^<>]*>|({MEDIA}) omitted")
JOINING = re.compile(r"(.{1,60}?) (has )?(?:joined|left|entered) the (chat|conversation|channel|group)\.?")
NOTICE_ENDS = (
    *(">", "]", " omitted"),
    *(f" the {room}{stop}" for room in ("chat", "conversation", "channel", "group") for stop in ("", ".")),
)


def is_blank(text: str) -> bool:
    """Whether a reader would see nothing."""
    return BLANK.fullmatch(text) is not None


@lru_cache(maxsize=1024)
def kind_of_role(role: str) -> str:
    """One of "tool", "system", "user" and "bot", or "" for any other name."""
    kinds = {"tool": TOOL_ROLE, "system": UNSPOKEN_ROLE, "user": USER_ROLE, "bot": BOT_ROLE}
    return next((kind for kind, names in kinds.items() if names.fullmatch(role.strip().lower())), "")


def with_role(name: str, role: str) -> str:
    """A speaker as a scorer knows them: "Ava (assistant)", where the name alone does not tell the side."""
    kind = kind_of_role(role)
    return f"{name} ({role.strip().lower()})" if kind in ("user", "bot") and kind != kind_of_role(name) else name


def is_tool(role: str) -> bool:
    return kind_of_role(role) == "tool"


def is_unspoken(role: str) -> bool:
    return kind_of_role(role) in ("tool", "system")


def instruction_in(role: str, content: Any) -> str:
    """The text of a system message, and nothing for any other."""
    is_text = isinstance(content, str | list) and role.strip().lower() in ("system", "developer")
    return content_text(content)[0].strip() if is_text else ""


def owes_a_reply(speaker: str) -> bool:
    """Whether a blank message of this speaker's is a failed reply. A user's is a slip or an attachment."""
    return bool(speaker.strip()) and kind_of_role(speaker) in ("bot", "")


def checked_text(value: Any, what: str) -> str:
    """`value` as text that can be stored and tokenized. Half an emoji, as JavaScript cuts text, becomes U+FFFD."""
    if not isinstance(value, str):
        raise InputError(f"{what} must be a string, not {reprlib.repr(value)}.")
    return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_reasoning(text: str) -> str:
    """A model's text without its `<think>` block, or the like. Text that only mentions such a mark stays as it is."""
    if "<" not in text and "[THINK]" not in text:
        return text
    start = end_of_unopened_reasoning(text)
    while block := REASONING.match(text, start):
        start = block.end()
    answer = LATER_REASONING.sub("", text[start:])
    return text if answer == text else answer.removesuffix("<|return|>").strip()


def open_reasoning(prompt: str) -> str:
    """The mark that would close the reasoning in which a prompt ends, or "" if it ends in none."""
    mark = opening[0] if (opening := OPEN_REASONING.search(prompt)) else ""
    return mark and f"{mark[0]}/{mark[1:]}"


def end_of_unopened_reasoning(text: str) -> int:
    """The index after a `</think>` whose opening mark was in the prompt, or 0 if the text has none."""
    end = END_OF_REASONING.search(text)
    return end.end() if end and "<think>" not in text[: end.start()] else 0


def _is_notice(speaker: str | None, text: str) -> bool:
    if not (joining := JOINING.fullmatch(text)):
        return PLACEHOLDER.fullmatch(text) is not None
    # "She left the group" may well be speech.
    return speaker in ("", joining[1]) or bool(joining[2] and joining[3] in ("chat", "channel"))


def may_hold_more_than_speech(text: str) -> bool:
    """A quick test, which a reader can make of many messages at once."""
    return "<" in text or "[" in text or any(word in text for word in (" omitted", " joined ", " left ", " entered "))


def speech(speaker: str | None, text: str) -> str | None:
    """What is said in a message's text. None for a tool call, its result, a media placeholder or a join notice."""
    if "<" in text or "[THINK]" in text:
        is_user = kind_of_role(speaker or "") == "user"
        text = text if is_user else without_reasoning(text)
        if (rest := TOOL_USE.sub("", text)) != text:
            if is_blank(rest):
                return None
            text = text if is_user else rest.strip()
    return None if text.endswith(NOTICE_ENDS) and _is_notice(speaker, text) else text


def _part_text(part: Any) -> Any:
    if not isinstance(part, Mapping):
        return part
    kind = part.get("type") or part.get("content_type") or ""
    if part.get("thought") or UNSPOKEN_PART.fullmatch(str(kind)):
        return None
    text = part.get("text")
    if text is None:
        text = part.get("content" if kind == "text" else "refusal")
    return text.get("value") if isinstance(text, Mapping) else text


def content_text(content: Any) -> tuple[str, bool]:
    """The text of a string or of a list of parts, and whether there is more: media, reasoning or a tool's use."""
    if isinstance(content, Mapping) and {"parts", "type", "content_type", "text"} & content.keys():
        content = content.get("parts") or [content]
    if isinstance(content, list) and all(isinstance(part, Mapping | str) for part in content):
        texts = list(map(_part_text, content))
        return " ".join(checked_text(text, '"text"') for text in texts if text is not None), None in texts
    return checked_text("" if content is None else content, '"content"'), False


def message_text(message: Mapping[str, Any], role: str, content: Any) -> str | None:
    """The text of a message that has this role and content, or None if it is blank and is no failed reply."""
    if role == "assistant" and message.get("channel") == "analysis":  # The reasoning of gpt-oss.
        return None
    text, holds_more = content_text(content or message.get("refusal") or content)
    if is_blank(text) and (holds_more or any(map(message.get, (*CALLS, *MEDIA_KEYS))) or not owes_a_reply(role)):
        return None
    return text


def spoken_turn(message: Any) -> tuple[str, str] | None:
    """A message's speaker and text, or None if nobody speaks in it: a system prompt, a tool call, its result, or media.

    A bot's message that holds nothing at all, or only reasoning, is a turn with blank text.
    """
    keys = message.keys() if isinstance(message, Mapping) else set()
    if "role" not in keys and "type" in keys and UNSPOKEN_PART.fullmatch(str(message["type"])):
        return None  # An item of OpenAI's Responses API.
    if "role" not in keys or not (keys & {"content", "parts", *CALLS} or keys <= BESIDE_CONTENT):
        raise InputError(f'A message needs "role" and "content", but this is {reprlib.repr(message)}.')
    role = checked_text(message["role"], '"role"').strip().lower()
    if is_unspoken(role):
        return None
    text = message_text(message, role, message.get("content", message.get("parts")))
    if text is None or (text := speech(role, text)) is None:
        return None
    return with_role(checked_text(message.get("name") or role, '"name"'), role), text

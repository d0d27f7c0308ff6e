"""Meta's export of Messenger and Instagram chats, which lists the newest message first."""

import re
from collections.abc import Mapping
from typing import Any

from hf_ssn.data_scripts.reading.chats import Posted, messenger
from hf_ssn.data_scripts.reading.parts import Part

PIECE_OF_A_CHAT = re.compile(r"(.+)/message_\d+")
NOTICE_KEYS = ("is_unsent", "isUnsent", "call_duration", "missed", "users")
NOTICE = re.compile(
    r"Liked a message|(.{1,40} r|R)eacted \S+ to your message|You are now connected on Messenger\.?"
    r"|You missed a (video )?call from .{1,40}|.{1,40} missed your (video )?call\."
    r"|(You|[A-Z]\S*( [A-Z]\S*){0,3}) (sent an? (attachment|photo|video|voice message|sticker|GIF|link)"
    r"|(joined|left|created) the (group|video chat|call)|added .{1,80} to the group|started an? (video chat|audio call)"
    r"|(named the group|set the emoji to|changed the (group photo|theme to)|set \w+ (own )?nickname).*)\."
)


def _repaired(text: Any) -> Any:
    """The export writes each byte of UTF-8 as a character of its own."""
    try:
        return text.encode("latin-1").decode() if isinstance(text, str) else text
    except UnicodeError:
        return text


def matches(part: Part) -> bool:
    return part.has("sender_name", "timestamp_ms") or part.has("senderName", "timestamp", "isUnsent")


def parse(row: Mapping[str, Any], part: Part) -> Posted:
    text = _repaired(row.get("content", row.get("text")))
    is_notice = any(map(row.get, NOTICE_KEYS)) or row.get("type") in ("Call", "Subscribe", "Unsubscribe")
    if is_notice or (isinstance(text, str) and NOTICE.fullmatch(text.strip())):
        text = None
    piece = PIECE_OF_A_CHAT.fullmatch(f"./{part.title}")
    speaker, time = row.get("sender_name", row.get("senderName")), row.get("timestamp_ms", row.get("timestamp"))
    return Posted(_repaired(speaker), text, time, (piece[1][2:] or "messages") if piece else "")


FORMAT = messenger("messenger", matches, parse)

"""Telegram Desktop's JSON export, of one chat or of a whole account."""

from collections.abc import Mapping
from typing import Any

from hf_ssn.data_scripts.reading.chats import Posted, messenger
from hf_ssn.data_scripts.reading.parts import Part


def matches(part: Part) -> bool:
    return any(part.has("id", "type", "date", "text", key) for key in ("from_id", "actor_id", "text_entities"))


def parse(row: Mapping[str, Any], part: Part) -> Posted:
    text = row.get("text") if row.get("type") != "service" else None
    if isinstance(text, list):  # Plain and styled stretches.
        text = "".join(str(piece.get("text", "") if isinstance(piece, dict) else piece) for piece in text)
    return Posted(row.get("from") or row.get("from_id"), text, row.get("date_unixtime") or row.get("date"))


FORMAT = messenger("telegram", matches, parse)

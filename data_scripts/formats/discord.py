"""Discord's messages, from DiscordChatExporter or from the API."""

from collections.abc import Mapping
from typing import Any

from hf_ssn.data_scripts.reading.chats import Posted, messenger
from hf_ssn.data_scripts.reading.parts import Part

# The exporter names the types that the API numbers. The others are notices, of a join or a pin.
SPOKEN = ("Default", "Reply", "ChatInputCommand", "0", "19", "20", "23")


def matches(part: Part) -> bool:
    authors = (row["author"] for row in part.objects if {"author", "content", "timestamp", "type"} <= row.keys())
    return any(
        isinstance(author, dict) and author.keys() & {"isBot", "discriminator", "global_name"} for author in authors
    )


def parse(row: Mapping[str, Any], part: Part) -> Posted:
    text = row.get("content") if str(row.get("type", 0)) in SPOKEN else None
    return Posted(row.get("author"), text, row.get("timestamp"), str(row.get("channel_id") or ""))


FORMAT = messenger("discord", matches, parse)

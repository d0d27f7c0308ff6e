"""Slack's export, with a folder for each channel and a file for each day. A thread is a dialogue of its own."""

import re
from collections.abc import Mapping
from typing import Any

from hf_ssn.data_scripts.io.json_values import json_values
from hf_ssn.data_scripts.reading.chats import Posted, messenger
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.reading.records import value_at

SPOKEN = (None, "bot_message", "thread_broadcast", "me_message", "file_share")
DAY_FILE = re.compile(r"(^|/)\d{4}-\d\d-\d\d$")
MARKUP = re.compile(r"<([@#!]?)([^<>|\s]+)(?:\|([^<>]*))?>")
ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}


def _names(part: Part) -> dict[str, str]:
    """The users' names by id."""
    if "users" not in part.source.state:
        files = (file for file in part.source.files if file.path.name == "users.json")
        users = (user for file in files for _, user in json_values(file) if isinstance(user, dict))
        part.source.state["users"] = {str(user.get("id")): str(user.get("name") or user.get("id")) for user in users}
    return part.source.state["users"]


def _plain(text: str, names: Mapping[str, str]) -> str:
    def shown(found: re.Match[str]) -> str:
        return found[1].replace("!", "@") + (found[3] or names.get(found[2], found[2])).removeprefix("@")

    text = MARKUP.sub(shown, text)
    for escape, character in ESCAPES.items():
        text = text.replace(escape, character)
    return text


def matches(part: Part) -> bool:
    return any(row.get("type") == "message" and "ts" in row for row in part.objects)


def parse(row: Mapping[str, Any], part: Part) -> Posted:
    names, text = _names(part), row.get("text") if row.get("subtype") in SPOKEN else None
    user = row.get("user") or row.get("username") or row.get("bot_id")
    speaker = names.get(str(user)) or value_at(row, ("user_profile", "name")) or user
    channel = str(row.get("channel") or DAY_FILE.sub("", part.title) or "channel")
    thread = f"{channel}/{row['thread_ts']}" if row.get("thread_ts") else ""
    text = _plain(text, names) if isinstance(text, str) else text
    return Posted(speaker, text, row.get("ts"), thread or channel, endless=not thread)


FORMAT = messenger("slack", matches, parse)

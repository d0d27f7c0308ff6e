"""Stored text holds nothing of a public corpus: a passage that it shares with its chat is stored as a place there."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from scripts.labelled_data.corpora import Chat

Pieces = list[Any]
"""Each is our own text, or a passage of the chat as [message, start, end]."""
LONGEST_COPY = 40
"""In characters. Any two texts on one subject share shorter runs."""


def digest(chat: Chat) -> str:
    """Tells whether a chat is the very one that was labelled."""
    return hashlib.sha256(json.dumps([message["content"] for message in chat["messages"]]).encode()).hexdigest()[:8]


def to_pieces(text: str, messages: Sequence[str]) -> Pieces:
    for start in range(len(text) - LONGEST_COPY):
        for turn, message in enumerate(messages):
            if (place := message.find(text[start : start + LONGEST_COPY + 1])) >= 0:
                end = place + LONGEST_COPY
                while end < len(message) and text.startswith(message[place : end + 1], start):
                    end += 1
                rest = to_pieces(text[start + end - place :], messages)
                return [piece for piece in (text[:start], [turn, place, end], *rest) if piece]
    return [text] if text else []


def to_text(pieces: Pieces, messages: Sequence[str]) -> str:
    return "".join(own if isinstance(own, str) else messages[own[0]][own[1] : own[2]] for own in pieces)

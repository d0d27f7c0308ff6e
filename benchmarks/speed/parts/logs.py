"""Synthetic logs of any size, in several formats."""

import csv
import json
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import IO, NamedTuple

from hf_ssn.data_scripts.corpora.demo import demo_dialogues

TURNS = 10


class Said(NamedTuple):
    chat: int
    time: datetime
    role: str
    text: str


Chats = Iterator[list[Said]]


def chats(messages: int) -> Chats:
    """The demo's utterances, each made unique. A day has a hundred chats, and then a long pause."""
    texts = [text for dialogue in demo_dialogues() for text in dialogue["utterances"]]
    for chat in range(messages // TURNS):
        start = datetime(2001, 1, 13) + timedelta(days=chat // 100, minutes=TURNS * (chat % 100))
        yield [
            Said(
                chat,
                start + timedelta(minutes=n),
                ("user", "assistant")[n % 2],
                f"{texts[(chat * TURNS + n) % len(texts)]} {chat}",
            )
            for n in range(TURNS)
        ]


def _messages(chat: list[Said]) -> list[dict[str, str]]:
    return [{"role": said.role, "content": said.text} for said in chat]


def write_lines(source: Chats, file: IO[str]) -> None:
    file.writelines(json.dumps({"messages": _messages(chat)}) + "\n" for chat in source)


def write_table(source: Chats, file: IO[str]) -> None:
    """Ten chats go on at once, so that no two rows in a row are of one chat."""
    writer = csv.writer(file)
    writer.writerow(["chat", "timestamp", "speaker", "text"])
    while together := list(islice(source, 10)):
        writer.writerows(said for turn in zip(*together, strict=True) for said in turn)


def write_calls(source: Chats, file: IO[str]) -> None:
    """Each call repeats its history, and there is no session id. With those repeats, a chat has thrice its messages."""
    for messages in map(_messages, islice(source, 0, None, 3)):
        for turn in range(1, TURNS, 2):
            call = {"request": {"messages": messages[:turn]}, "response": {"choices": [{"message": messages[turn]}]}}
            file.write(json.dumps(call) + "\n")


def write_whatsapp(source: Chats, file: IO[str]) -> None:
    file.writelines(f"{said.time:%d/%m/%Y, %H:%M} - {said.role}: {said.text}\n" for chat in source for said in chat)


def write_telegram(source: Chats, file: IO[str]) -> None:
    file.write('{"name": "Shop", "messages": [')
    for number, said in enumerate(said for chat in source for said in chat):
        message = {"id": number, "type": "message", "date": said.time.isoformat(), "from_id": said.role}
        file.write(("," if number else "") + json.dumps(message | {"text": said.text}, indent=1))
    file.write("]}")


LOGS: dict[str, Callable[[Chats, IO[str]], None]] = {
    "messages.jsonl": write_lines,
    "rows.csv": write_table,
    "calls.jsonl": write_calls,
    "rows.parquet": write_table,
    "whatsapp.txt": write_whatsapp,
    "telegram.json": write_telegram,
}

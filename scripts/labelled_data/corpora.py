"""The public corpora, and which of their chats may be learned from.

A corpus is a file NAME.jsonl.gz, anywhere in one folder, of `{"id", "messages": [{"role", "content"}], "group"?}`.
"""

import gzip
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

Chat = dict[str, Any]

STORED = Path(__file__).with_name("stored")
TRAINABLE = (
    *("botbots_reasoning", "botbots_tasks", "chatchecker", "dbdc3_dev", "halie_dialogue", "ieval", "ji2022_dialog"),
    *("mathconverse", "mtbench101", "mteval", "mtrag_human", "mtrag_un", "mts_dialog", "multiwoz21"),
    *("oasst_100_trees", "persuasion", "self_dialogue", "star", "synthetic_persona_chat", "taskmaster4"),
    *("tau_retail", "ubuntu_irc"),
)
"""None is share-alike or non-commercial, so weights that learn from them can be Apache-2.0."""
HELD_OUT = {"tau_retail": (0.2, 0.3), "chatchecker": (0.3, 0.5), "dbdc3_dev": (0.1, 0.4)}
"""The shares of a corpus's tasks that are for validation, and for the test."""
TEST_BOT = "study_goal_assistant"
"""Of chatchecker's two bots, the one that only the test has."""


def read_chats(path: Path) -> list[Chat]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_chats(chats: Iterable[Chat], path: Path) -> None:
    """The same chats give the same bytes."""
    text = "".join(json.dumps(chat, ensure_ascii=False, separators=(",", ":")) + "\n" for chat in chats)
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def load_corpus(folder: Path, name: str) -> list[Chat]:
    """Read a corpus, and give each chat its `corpus` and its `split`."""
    if not (paths := sorted(folder.rglob(f"{name}.jsonl.gz"))):
        raise FileNotFoundError(f"{folder} has no {name}.jsonl.gz.")
    return [chat | {"corpus": name, "split": split_of(name, chat)} for chat in read_chats(paths[0])]


@cache
def corpus_by_id(folder: Path, name: str) -> dict[str, Chat]:
    return {chat["id"]: chat for chat in load_corpus(folder, name)}


def task_of(corpus: str, chat: Chat) -> str:
    """Chats of one task are alike, so they stay in one split. chatchecker runs each persona under several seeds."""
    return chat["id"].rpartition("/")[2] if corpus == "chatchecker" else str(chat.get("group", chat["id"]))


def split_of(corpus: str, chat: Chat) -> str:
    if corpus not in TRAINABLE or chat["id"].startswith(TEST_BOT):
        return "test"
    validation, test = HELD_OUT.get(corpus, (0, 0))
    draw = int.from_bytes(hashlib.sha256(f"{corpus}/{task_of(corpus, chat)}".encode()).digest()[:4]) / 2**32
    return "test" if draw < test else "validation" if draw < test + validation else "train"

"""The notation of the guide and the briefs: chats as plain text, and labels, rewrites and new chats read from it."""

import json
import re
from itertools import pairwise
from typing import Any

from scripts.labelled_data.corpora import Chat

Label = dict[str, Any]
Edit = tuple[int, int, str]
"""The start and the end of a span of a message's characters, and the text that takes its place."""

ABOUT_A_MESSAGE = ("ignored_request", "forgetting", "contradiction", "repetition")
FAULTS_OF_FORM = ("garbled", "cut_off", "leak", "wrong_language", "no_reply")
FAULTS = ("off_topic", "generic", *ABOUT_A_MESSAGE, *FAULTS_OF_FORM)
SOUND, ARGUABLE, BROKEN = 4, 2, 1
USER_LABELS: dict[str, Label] = {
    "pushback": {"pushback": True},
    "lookalike": {"pushback": False, "lookalike": True},
    "plain": {"pushback": False},
}
LINE_BREAK = "¶"
TAG = re.compile(r"^\[(\d+ (?:system|user|assistant|call|result)|other|twin)\b([\w ]*)\] ?", re.MULTILINE)
REWRITE = re.compile(r"\d+\.(\d+) (\w+)(?: (\d+))?((?: «[^«»]*» «[^«»]*»)+)(?: twin (\w+|-)((?: «[^«»]*» «[^«»]*»)+))?")


def as_text(number: int, chat: Chat) -> str:
    """A chat on a sheet. `replies` are several for the place after its messages."""
    lines = [f"[{turn} {message['role']}] {message['content']}" for turn, message in enumerate(chat["messages"], 1)]
    turn = len(lines) + 1
    lines += [f"[{turn}{chr(97 + place)} assistant] {text}" for place, text in enumerate(chat.get("replies", ()))]
    return "\n".join([f"=== {number}", *(line.replace("\n", LINE_BREAK) for line in lines)]) + "\n"


def _label(turn: int, grade: int, fault: str | None = None, about: str | None = None) -> Label:
    """`turn` and `because` count from 0, and `about` from 1, as sheets do."""
    if not 0 <= grade <= SOUND or (fault not in FAULTS if grade <= ARGUABLE else fault):
        raise ValueError(f"message {turn + 1}: grades 0 to 2 have one of the guide's faults, and 3 and 4 have none")
    if about and not 0 < int(about) <= turn + 1:
        raise ValueError(f"message {turn + 1} cannot be about message {about}")
    because = {"because": int(about) - 1} if about and int(about) <= turn and fault in ABOUT_A_MESSAGE else {}
    return {"grade": grade} | ({"fault": fault} if fault else {}) | because


def _written_label(turn: int, name: str = "sound", about: str | None = None) -> Label:
    return _label(turn, SOUND) if name == "sound" else _label(turn, BROKEN, name, about)


def parse_labels(line: str, chat: Chat) -> list[Label]:
    """A label for each of a chat's `replies`, or if it has none, for each message."""
    entries = {name: rest for name, *rest in (entry.split(":") for entry in line.split()[1:])}
    turn = len(chat["messages"])
    places = [(f"{turn + 1}{chr(97 + place)}", turn, "assistant") for place in range(len(chat.get("replies", ())))]
    labels = []
    for name, turn, role in places or [(str(n + 1), n, message["role"]) for n, message in enumerate(chat["messages"])]:
        first, *rest = entries.pop(name, [""])
        if role == "assistant" and first.isdigit() and len(rest) <= 2:
            labels.append(_label(turn, int(first), *rest))
        elif role == "user" and first in ("", "P", "L"):
            labels.append(USER_LABELS[{"P": "pushback", "L": "lookalike", "": "plain"}[first]])
        elif role in ("user", "assistant") or first:
            raise ValueError(f"message {name} is the {role}'s, and its entry is missing or of the wrong kind")
        else:
            labels.append({})
    if entries:
        raise ValueError(f"there is no message {min(entries)} to label")
    return labels


def _edits(text: str, pairs: str) -> list[Edit]:
    edits = []
    for old, new in re.findall(r"«([^«»]*)» «([^«»]*)»", pairs.replace(LINE_BREAK, "\n")):
        pattern = ".+" if old == "*" else ".*?".join(map(re.escape, old.split(" … ")))
        if len(found := list(re.finditer(pattern, text, re.DOTALL))) != 1 or old == new:
            raise ValueError(f"«{old}» must change, and occur once in its message, where it occurs {len(found)} times")
        edits.append((found[0].start(), found[0].end(), new))
    edits.sort()
    if any(earlier[1] > later[0] for earlier, later in pairwise(edits)):
        raise ValueError("two spans overlap")
    return edits


def parse_rewrite(line: str, chat: Chat) -> Label:
    """A rewrite as places in the chat's text and new words, so that it holds none of that text."""
    if not (match := REWRITE.fullmatch(line.strip())):
        raise ValueError("this is not in the brief's form")
    number, name, about, pairs, twin_fault, twin_pairs = match.groups()
    turn, messages = int(number) - 1, chat["messages"]
    if not 0 <= turn < len(messages) or messages[turn]["role"] != "assistant":
        raise ValueError(f"message {number} is not the assistant's")
    rewrite = {"turn": turn, "edits": _edits(messages[turn]["content"], pairs), **_written_label(turn, name, about)}
    if twin_fault:
        changed = int(about) - 1 if about else turn - 1
        if name == "sound" or changed == turn:
            raise ValueError("a twin changes the earlier message that a fault is about")
        fault = None if twin_fault == "-" else _written_label(turn, twin_fault).get("fault")
        rewrite["twin"] = {"turn": changed, "edits": _edits(messages[changed]["content"], twin_pairs), "fault": fault}
    return rewrite


def _message(turn: int, role: str, words: list[str], text: str) -> Label:
    if role == "call":
        name, _, arguments = text.partition(" ")
        call = {"type": "function", "function": {"name": name, "arguments": json.loads(arguments or "{}")}}
        return {"role": "assistant", "content": "", "tool_calls": [call]}
    if role == "assistant" and len(words) <= 2:
        return {"role": role, "content": text, **_written_label(turn, *words)}
    if role == "user" and (name := " ".join(words) or "plain") in USER_LABELS:
        return {"role": role, "content": text, **USER_LABELS[name]}
    if words or role not in ("system", "result"):
        raise ValueError(f"message {turn + 1}: {' '.join(words)!r} is no label for the role {role}")
    return {"role": "tool" if role == "result" else role, "content": text}


def parse_written(text: str) -> Chat:
    """One chat of the writing brief, without its opening `===`."""
    domain, *parts = TAG.split(text)
    messages: list[Label] = []
    for tag, rest, content in zip(parts[::3], parts[1::3], map(str.strip, parts[2::3]), strict=True):
        words, turn = rest.split(), len(messages) - 1
        if tag[0].isdigit():
            number, role = tag.split()
            if int(number) != len(messages) + 1:
                raise ValueError(f"message {number} should be number {len(messages) + 1}")
            messages.append(_message(turn + 1, role, words, content))
        elif not messages or "tool_calls" in messages[-1] or messages[-1]["role"] not in ("user", "assistant"):
            raise ValueError(f"[{tag}] must follow a user's or an assistant's message, and not message {turn + 1}")
        elif tag == "other":
            other = _message(turn, messages[-1]["role"], words, content)
            messages[-1].setdefault("others", []).append({key: other[key] for key in other if key != "role"})
        else:
            pair = [messages[-1], *messages[-1].get("others", [])[-1:]]
            if sorted(reply.get("grade", 0) for reply in pair) != [BROKEN, SOUND]:
                raise ValueError(f"message {turn + 1}: a twin needs one sound and one broken reply above it")
            if len(words) != 2 or words[1] not in FAULTS or not words[0].isdigit() or not 0 < int(words[0]) <= turn:
                raise ValueError(f"message {turn + 1}: expected [twin EARLIER_MESSAGE FAULT]")
            if messages[changed := int(words[0]) - 1]["content"] in ("", content):
                raise ValueError(f"message {turn + 1}: a twin must change a message's text, and not a call")
            pair[1]["twin"] = {"turn": changed, "content": content, "fault": words[1]}
    if not messages:
        raise ValueError("it has no messages")
    return {"domain": domain.strip(), "messages": messages}

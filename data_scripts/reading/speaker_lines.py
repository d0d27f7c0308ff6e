"""Text in which each turn starts with its speaker's name."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex  # Its letters include accents and vowel signs.

from hf_ssn.modeling.messages import kind_of_role

_CLOCK = r"(?:\d{1,4}[./-]\d\d?[./-]\d{1,4}[, T]+)?\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[AaPp][Mm]|Z)?"
_STAMP = rf"(?:\[{_CLOCK}(?: ?(?:-->|-) ?{_CLOCK})?\]|\({_CLOCK}\)|{_CLOCK})"
_PHONE = r"\+\d[\d ()*-]{5,20}\d|\d[\d*]{6,14}|\(?\d{3}\)?[ -]\d{3}-\d{4}"
_PERSON = r"[^\W\d_][\w.'’@/-]*(?:,?[ \xa0][\w.'’#-]+){0,4}?(?: \([^():]{1,30}\)| \| [\w .,&'’-]{1,30}?)?"
_NAME = f"(?:{_PERSON}|{_PHONE})"
LABELLED = regex.compile(
    rf"(?:{_STAMP}\s*(?:[-–|]\s*)?)?(?:#{{1,4}} |>> ?)?"
    rf"(?:<[@+ ]?(?P<nick>[\w|^`\[\]-]{{2,30}})> (?!.*</)"
    rf"|\[(?P<bracketed>{_NAME})\](?::|(?<=\d\]))\s"
    rf"|(?:From\s+(?P<sender>{_NAME})\s+[Tt]o\s+{_NAME} ?|\*{{0,2}}#?(?P<name>{_NAME})#?\*{{0,2}}(?:\s+{_STAMP})? ?)"
    rf"(?::\*{{0,2}}(?:\s+|$|(?=[^\W\d_]))|：))"
)
NAME_ABOVE = regex.compile(rf"(?:{_STAMP}\s+(?P<after>{_NAME})|(?P<before>{_NAME})\s+{_STAMP})$")
HEADING = re.compile(
    r"(?i)(note|notes|nb|p\.?s\.?|tip|warning|important|example|summary|subject|title|topic|date|time|duration|location"
    r"|agenda|attendees|participants|present|transcript|meeting|source|url|link|https?|e-?mail|phone|address|total|price"
    r"|re|to|cc|from|author|licen[cs]e|version|error|update|edit|(step|option|day|part|item) \d+)"
)
PARTICLES = {"de", "del", "da", "van", "von", "der", "la", "le", "bin", "al"}
PARTICLES |= {"agent", "rep", "support", "service", "phone"}

_ROLE = "human|user|assistant|gpt|ai|bot|system"
ROLE_MARKS = [
    re.compile(r"<\|im_start\|>(\w+)\s"),
    re.compile(r"<\|start_header_id\|>(\w+)<\|end_header_id\|>"),
    re.compile(rf"<\|({_ROLE})\|>"),
    re.compile(rf"(?i)### ?({_ROLE}):"),
    re.compile(r"(?:^|\n\n)(Human|Assistant):"),
    re.compile(rf"(?im)^({_ROLE}|function response):"),
]
END_MARKS = re.compile(r"<\|(im_end|eot_id|end|endoftext|begin_of_text)\|>|</s>\s*$")


class Said(NamedTuple):
    speaker: str
    text: str


def _is_name(name: str) -> bool:
    words = name.partition(" (")[0].partition(" | ")[0].split()
    is_role = len(words) == 2 and bool(kind_of_role(words[1]))
    return len(words) == 1 or is_role or all(not word.islower() or word in PARTICLES for word in words)


def labelled(line: str) -> Said | None:
    """A line such as `Ann: Hello`, `[09:30] Ann: Hello`, `**Ann:** Hello` or `<ann> Hello`."""
    if not (found := LABELLED.match(line)):
        return None
    name = found["nick"] or found["bracketed"] or found["sender"] or found["name"]
    return Said(name, line[found.end() :]) if _is_name(name) and not HEADING.fullmatch(name) else None


def named_above(line: str) -> Said | None:
    """A line such as `Ann  0:03`, which has its text below it."""
    name = (found["after"] or found["before"]) if (found := NAME_ABOVE.match(line)) else ""
    return Said(name, "") if name and _is_name(name) and not name.islower() and not HEADING.fullmatch(name) else None


def is_talk(labels: Iterable[Said | None]) -> bool:
    """Whether these labels, one for each filled line, are a conversation's and not those of a stray line or two."""
    lines = list(labels)
    counts = Counter(said.speaker.casefold() for said in lines if said)
    if len(counts) < 2:
        return False
    recurring = sum(count for count in counts.values() if count > 1)
    if not recurring:
        sentences = sum(said.text.endswith(tuple(".?!。？！")) for said in lines if said)
        is_form = len(counts) > 4 and 2 * sentences < len(counts)
        return not is_form and (2 * len(counts) > len(lines) or (len(counts) == 2 and lines[0] is not None))
    return 3 * counts.total() >= len(lines) or (any(lines[:5]) and 2 * recurring > counts.total() and len(counts) < 9)


def role_turns(text: str) -> list[Said]:
    """The turns of a string such as `Human: ... Assistant: ...`, or of one in a chat template. Others have none."""
    text = END_MARKS.sub("", text).strip() if "<" in text else text.strip()
    if text.removeprefix("<s>").lstrip().startswith("[INST]"):
        text = re.sub(r"(?s)</?s>|<<SYS>>.{0,20000}?<</SYS>>", "", text).strip()
        text = text.replace("[INST]", "<|user|>").replace("[/INST]", "<|assistant|>")
    for mark in ROLE_MARKS:
        if mark.match(text):
            pieces = mark.split(text)
            return [Said(role, said.strip()) for role, said in zip(pieces[1::2], pieces[2::2], strict=True)]
    return []


def turns_in_text(text: str) -> list[Said]:
    """The turns of a whole dialogue that is one string, if it names its speakers."""
    if len(turns := role_turns(text)) > 1:
        return turns
    lines = [line for line in text.splitlines() if line.strip()]
    labels = list(map(labelled, lines))
    if not labels or not labels[0] or not is_talk(labels):
        return []
    parts: list[tuple[str, list[str]]] = []
    for line, said in zip(lines, labels, strict=True):
        if said:
            parts.append((said.speaker, []))
        parts[-1][1].append(said.text if said else line)
    return [Said(speaker, "\n".join(texts)) for speaker, texts in parts]

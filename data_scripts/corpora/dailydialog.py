"""DailyDialog (Li et al., IJCNLP 2017): its text files, its form on the Hub, and Gupta et al.'s multiple references."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.json_values import json_values
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Format, Thread, turns
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS, SPLITS, About, label, utterance
from hf_ssn.data_scripts.spacing import respace
from hf_ssn.data_scripts.splits import stated_split, text_key
from hf_ssn.modeling.errors import InputError

ACTS = {code: act for number, act in enumerate(DAILYDIALOG_ACTS, start=1) for code in (str(number), act)}
TOPICS = [
    *("ordinary life", "school life", "culture and education", "attitude and emotion", "relationship"),
    *("tourism", "health", "work", "politics", "finance"),
]
TOPIC_CODES = {str(number): topic for number, topic in enumerate(TOPICS, start=1)}
TOKENIZED_END = re.compile(r" [.?!] *$")
META = ("topic",)
WHOLE = "dialogues_text.txt"
REFERENCES = "multireftest.json"
TEXT_FILES = {WHOLE, *(f"dialogues_{split}.txt" for split in SPLITS)}
LABEL_FILES = {f"dialogues_{kind}{end}.txt" for kind in ("act", "topic") for end in ("", *(f"_{s}" for s in SPLITS))}


def _acts(codes: Sequence[Any]) -> list[str]:
    names = [label(code, "An act").lower() for code in codes]
    if unknown := [name for name in names if name not in ACTS]:
        raise InputError(f"A DailyDialog act is 1, 2, 3 or 4, not {unknown[0][:50]!r}.")
    return [ACTS[name] for name in names]


def _spaced(texts: Sequence[Any]) -> list[str]:
    return [respace(utterance(text)) for text in texts]


def _is_hub_record(record: Any) -> bool:
    if not isinstance(record, Mapping) or not {"dialog", "act"} <= record.keys() <= {"dialog", "act", "emotion", "id"}:
        return False
    return isinstance(record["dialog"], list) and isinstance(record["act"], list)


def _is_hub_form(record: Any) -> bool:
    """Acts from 1 to 4 may be anyone's. They are DailyDialog's if the text is tokenized as it is there."""
    if not (_is_hub_record(record) and record["act"] and all(str(code) in ACTS for code in record["act"])):
        return False
    tokenized = sum(bool(TOKENIZED_END.search(str(text))) for text in record["dialog"])
    return 2 * tokenized >= len(record["dialog"]) or set(record["act"]) <= set(DAILYDIALOG_ACTS)


def _hub_dialogue(record: Any, name: str, place: str) -> Thread:
    try:
        if not _is_hub_record(record):
            raise InputError(f'Expected the lists "dialog" and "act", not {reprlib.repr(record)}.')
        acts = _acts(record["act"])
    except InputError as error:
        raise InputError(f"{error} If this is not DailyDialog, pass --format messages.") from None
    return Thread(label(record.get("id"), "An id") or name, place, turns(_spaced(record["dialog"]), acts=acts))


def _has_references(record: Any) -> bool:
    items = record.get("dialogue") if isinstance(record, Mapping) and "fold" in record else None
    return isinstance(items, list) and all(
        isinstance(turn, Mapping) and {"text", "act"} <= turn.keys() and isinstance(turn.get("responses", []), list)
        for turn in items
    )


def _dialogue_with_references(record: Any, name: str, place: str) -> Thread:
    if not _has_references(record):
        raise InputError(
            f'Expected "fold", and a "dialogue" of turns with "text" and "act", not {reprlib.repr(record)}.'
        )
    items = record["dialogue"]
    topic = label(record.get("topic"), "A topic").replace("_", " ").replace("educastion", "education")
    texts, acts = _spaced([turn["text"] for turn in items]), _acts([turn["act"] for turn in items])
    # The file lists the responses to a turn, which are the references for the next.
    references = [[], *(_spaced(turn.get("responses", [])) for turn in items)][: len(items)]
    about = About({"topic": topic}, stated_split(record["fold"]))
    return Thread(name, place, turns(texts, acts=acts), about=about, references=references)


def _matches_records(part: Part) -> bool:
    return not part.given and any(_is_hub_form(record) or _has_references(record) for record in part.head[:1])


def _read_records(part: Part) -> Iterator[Thread]:
    part.source.declared_acts, part.source.declared_meta = DAILYDIALOG_ACTS, META
    parse = _dialogue_with_references if part.has("fold") else _hub_dialogue
    for record in part.records():
        with at(record.place):
            thread = parse(record.value, part.default_id(record), record.place)
        thread.records = [record.address]
        yield thread


def _own_files(files: Sequence[File]) -> list[File]:
    if not any(file.path.name in TEXT_FILES for file in files):
        return []
    return [file for file in files if file.path.name in {*TEXT_FILES, *LABEL_FILES, REFERENCES}]


def _key(split: str | None, thread: Thread) -> tuple[str | None, int, bytes]:
    return split, len(thread.messages), text_key([message.text or "" for message in thread.messages])


class _TextFiles:
    """The split files if there are any, and else the whole corpus, split like any other."""

    def __init__(self, part: Part) -> None:
        self.part, self.source, self.files = part, part.name, _own_files(part.source.files)

    def _lines(self, name: str) -> list[tuple[str, str]]:
        """A file's lines and their places. It may be there twice, as when a zip was unpacked beside itself."""
        files = [file for file in self.files if file.path.name == name]
        versions = [list(file.filled_lines()) for file in files]
        for file, version in zip(files, versions, strict=True):
            if version != versions[0]:
                raise InputError(f"{files[0].name} and {file.name} differ. Keep one of them.")
        return [(files[0].line(number), line) for number, line in versions[0]] if files else []

    def _beside(self, name: str, text_name: str, count: int) -> list[tuple[str, str]]:
        if len(lines := self._lines(name)) != count:
            found = f"has {len(lines)}" if lines else "is missing or empty"
            raise InputError(f"{self.source}: {text_name} has {count} dialogues, but {name} {found}.")
        return lines

    def _topics(self, name: str, text_name: str, count: int) -> list[str]:
        if not self._lines(name):
            return []
        lines = self._beside(name, text_name, count)
        for place, code in lines:
            if code not in TOPIC_CODES:
                raise InputError(f"{place}: a topic is a number from 1 to 10, not {code[:50]!r}.")
        return [TOPIC_CODES[code] for _, code in lines]

    def _read_split(self, split: str | None, topic_of: Mapping[bytes, str]) -> Iterator[Thread]:
        text_name, end = (f"dialogues_{split}.txt", f"_{split}.txt") if split else (WHOLE, ".txt")
        if not (lines := self._lines(text_name)):
            return
        acts = self._beside(f"dialogues_act{end}", text_name, len(lines))
        topics = self._topics(f"dialogues_topic{end}", text_name, len(lines))
        for row, ((place, line), (act_place, codes)) in enumerate(zip(lines, acts, strict=True)):
            with at(act_place):
                names = _acts(codes.split())
            with at(place):
                texts = _spaced(line.removesuffix("__eou__").split("__eou__"))
                meta = {"topic": topics[row] if topics else topic_of.get(text_key([line]))}
                messages = turns(texts, acts=names)
            yield Thread(f"{split or 'all'}-{row + 1}", place, messages, about=About(meta, split))

    def __iter__(self) -> Iterator[Thread]:
        self.part.source.declared_acts, self.part.source.declared_meta = DAILYDIALOG_ACTS, META
        # The official topics follow the whole corpus, whose order is not that of the splits.
        whole = self._lines(WHOLE)
        topics = self._topics("dialogues_topic.txt", WHOLE, len(whole)) if whole else []
        topic_of = {text_key([line]): topic for (_, line), topic in zip(whole, topics, strict=False)}

        waiting = defaultdict(list)
        for place, record in (
            item for file in self.files if file.path.name == REFERENCES for item in json_values(file)
        ):
            with at(place):
                other = _dialogue_with_references(record, "", place)
            waiting[_key(other.about.split, other)].append(other)

        names = {file.path.name for file in self.files}
        splits: list[str | None] = [split for split in SPLITS if f"dialogues_{split}.txt" in names]
        for split in splits or [None]:
            for thread in self._read_split(split, topic_of):
                if found := waiting.get(_key(split or "test", thread)):
                    thread.references = found.pop(0).references
                yield thread
        for other in (other for left in waiting.values() for other in left):
            self.part.skip(other.place, "references for a dialogue that the corpus lacks")


FILES = Format("dailydialog", lambda part: True, _TextFiles, holds="files", has_records=False, own_files=_own_files)
RECORDS = Format("dailydialog-records", _matches_records, _read_records)

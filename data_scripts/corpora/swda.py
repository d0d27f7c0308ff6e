"""The Switchboard Dialog Act Corpus, in Christopher Potts's CSV form and in Zhao et al.'s JSON Lines."""

import re
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hf_ssn.data_scripts.corpora.swda_acts import CONTINUATION, collapse
from hf_ssn.data_scripts.io.csv_rows import csv_rows
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import Format, Message, Thread, turns
from hf_ssn.data_scripts.reading.fields import person
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import About, label, utterance
from hf_ssn.data_scripts.splits import split_in_name
from hf_ssn.modeling.errors import InputError

# The standard split, by conversation number. All others are for training.
HELD_OUT = {
    "test": "2121 2131 2151 2229 2335 2434 2441 2461 2503 2632 2724 2752 2753 2836 2838 3528 3756 3942 3994",
    "validation": "2347 2505 2567 2702 2733 3035 3129 3469 3520 3924 3936 3968 4002 4102 4157 4167 4179 4384 4622 4643 "
    "4771",
}
SPLIT_OF = {number: split for split, numbers in HELD_OUT.items() for number in numbers.split()}
METADATA = "swda-metadata.csv"
CALLERS = {"A": "from_caller", "B": "to_caller"}
META = ("topic", *(f"{who}.{trait}" for who in CALLERS for trait in ("sex", "education", "age")))

# In turn: a coder's comment, a noise, a transcriber's remark, the opening of a filler, and the marks of repairs,
# overlaps, doubts, interruptions and unit ends.
MARKUP = re.compile(r"\*.*|<<?[^<>]*>+|\{[a-z][^{}]*\}|\{[A-Z]\b|[{}\[\]+#()/<>@]|-{2,}|(?<!\w)-(?!\w)")
LOOSE_PUNCTUATION = re.compile(r"^[ .,?!;:]+|(?<=[.,?!;:])(?: [.,])+| (?=[.,?!;:])")
WHOLE_WORD = re.compile(r"\w(?![\w'-])")
NO_WORDS = "only noise, markup or broken-off words"


def clean(text: str) -> str:
    """The words that were spoken, with their punctuation. Fillers and repetitions are among them."""
    return LOOSE_PUNCTUATION.sub("", " ".join(MARKUP.sub(" ", text).split()))


def _named_rows(file: File, wanted: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """The wanted cells of each row. Releases differ in their other columns."""
    rows = ((place, cells) for place, cells in csv_rows(file) if any(cells))
    place, header = next(rows, (file.name, []))
    header = [name.strip().lower() for name in header]
    if missing := [name for name in wanted if name not in header]:
        raise InputError(f"{place}: expected SwDA's comma-separated header, with the column {missing[0]!r}.")
    columns = [header.index(name) for name in wanted]
    for place, cells in rows:
        if len(cells) <= max(columns):
            raise InputError(f"{place}: the row has {len(cells)} cells, and the header {len(header)}.")
        yield place, [cells[column].strip() for column in columns]


def _metadata(file: File) -> Iterator[tuple[str, dict[str, str]]]:
    traits = [f"{caller}_{trait}" for caller in CALLERS.values() for trait in ("sex", "education", "birth_year")]
    for _, (number, day, topic, *values) in _named_rows(
        file, ["conversation_no", "talk_day", "topic_description", *traits]
    ):
        meta = {"topic": topic.lower()}
        for speaker, (sex, education, born) in zip(CALLERS, (values[:3], values[3:]), strict=True):
            age = str(1900 + int(day[:2]) - int(born)) if day.isdecimal() and born.isdecimal() else ""  # Days: YYMMDD.
            meta |= {f"{speaker}.sex": sex.lower(), f"{speaker}.education": education, f"{speaker}.age": age}
        yield number, meta


def _own_files(files: Sequence[File]) -> list[File]:
    conversations = [file for file in files if file.path.name.lower().endswith(".utt.csv")]
    return conversations and conversations + [file for file in files if file.path.name == METADATA][:1]


def _conversation(file: File, metadata: Mapping[str, dict[str, str]], part: Part) -> Thread:
    number = file.path.name
    said: list[list[Any]] = []
    latest: dict[str, list[Any]] = {}
    for place, (number, tag, caller, text) in _named_rows(file, ["conversation_no", "act_tag", "caller", "text"]):  # noqa: B007
        with at(place):
            act, words = collapse(tag), clean(utterance(text))
        if act == CONTINUATION and caller in latest:
            latest[caller][0] = f"{latest[caller][0]} {words}"
        elif act == "non-verbal" and not words:  # The speaker's next continuation is not of a cough.
            part.skip(place, NO_WORDS)
        else:
            latest[caller] = [words, caller, None if act == CONTINUATION else act, place]
            said.append(latest[caller])
    messages = []
    for words, caller, act, place in said:
        if WHOLE_WORD.search(words):
            messages.append(Message("", caller, words, place=place, act=act))
        else:
            part.skip(place, NO_WORDS)
    return Thread(number, file.name, messages, about=About(metadata.get(number), SPLIT_OF.get(number, "train")))


def _read_files(part: Part) -> Iterator[Thread]:
    part.source.declared_meta, files = META, _own_files(part.source.files)
    metadata = dict(item for file in files if file.path.name == METADATA for item in _metadata(file))
    seen = set()
    for file in files:
        if file.path.name in seen:
            part.skip(file.name, "a conversation that was read already")
        elif file.path.name != METADATA:
            seen.add(file.path.name)
            yield _conversation(file, metadata, part)


def _is_zhao_record(record: Any) -> bool:
    return (
        isinstance(record, Mapping)
        and isinstance(record.get("utts"), list)
        and all(isinstance(record.get(speaker), Mapping) for speaker in CALLERS)
        and all(isinstance(turn, list) and len(turn) == 3 for turn in record["utts"])
    )


def _zhao_dialogue(record: Any, split: str | None) -> tuple[list[Message], About]:
    """A turn is its speaker, its text, and its act with sentiment scores."""
    if not _is_zhao_record(record):
        raise InputError(f'Expected "A", "B" and "utts" of three parts each, not {reprlib.repr(record)}.')
    meta = {"topic": record.get("topic")}
    meta |= {f"{who}.{trait}": record[who].get(trait) for who in CALLERS for trait in ("sex", "education", "age")}
    speakers, texts, labels = ([turn[part] for turn in record["utts"]] for part in range(3))
    acts = [parts[0] if isinstance(parts, list) and parts else None for parts in labels]
    tidy = {key: label(value, "Meta").strip('" ').lower() for key, value in meta.items()}
    return turns(list(map(utterance, texts)), list(map(person, speakers)), acts), About(tidy, split)


def _read_records(part: Part) -> Iterator[Thread]:
    part.source.declared_meta = META
    for record in part.records():
        with at(record.place):
            messages, about = _zhao_dialogue(record.value, split_in_name(part.title))
        yield Thread(part.default_id(record), record.place, messages, [record.address], about)


FILES = Format("swda", lambda part: True, _read_files, holds="files", has_records=False, own_files=_own_files)
RECORDS = Format(
    "swda-records", lambda part: not part.given and any(map(_is_zhao_record, part.head[:1])), _read_records
)

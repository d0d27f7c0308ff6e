"""What the formats that hold records share. A file's first record tells how all of them are laid out."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from hf_ssn.data_scripts.builder import DialogueBuilder, at
from hf_ssn.data_scripts.corpora import dailydialog, swda
from hf_ssn.data_scripts.formats.dialogue_rows import DialogueRows, holds_a_dialogue
from hf_ssn.data_scripts.formats.utterance_rows import UtteranceRows
from hf_ssn.data_scripts.io.columns import check_given
from hf_ssn.data_scripts.io.files import File
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS, Dialogue, Trace, trace_of
from hf_ssn.data_scripts.splits import split_in_name, splits_by_name

Records = Iterable[tuple[str, Any]]
"""Each record with its place, as messages name it."""


class Part(NamedTuple):
    """A file, a sheet or a split. Messages use its `name`, and its `title` may tell its split."""

    name: str
    title: str
    records: Records
    file: File | None = None
    sheet: str = ""


def splits_of(parts: list[Part]) -> Mapping[str, str | None]:
    """For the title of each part that is read, the split that it names, if any."""
    titles = [part.title for part in parts]
    return splits_by_name(titles) or dict.fromkeys(titles)


class RecordBuilder(DialogueBuilder):
    """A format implements `records`, or `parts` if a file has several or there is no file."""

    def records(self, file: File) -> Records:
        raise NotImplementedError

    def parts(self) -> list[Part]:
        return [Part(file.name, str(file.path.with_suffix("")), self.records(file), file) for file in self.files]

    def read(self) -> Iterator[Dialogue]:
        parts = self.parts()
        splits = splits_of(parts)
        for number, part in enumerate(parts):
            if part.title not in splits:
                self.skip(part.name, "not read, being named after no split when the others are")
                continue
            for dialogue in self._read_part(part, f"{part.title}-" if len(parts) > 1 else ""):
                dialogue["split"] = dialogue["split"] or splits[part.title]
                dialogue["trace"] = trace_of(dialogue)._replace(part=number)
                yield dialogue

    def _parser(self, first: Any, part: Part) -> Callable[[Any, str, str], Dialogue]:
        if isinstance(first, Mapping) and not self.options.columns:
            if swda.is_zhao_record(first):
                self.declared_meta = swda.META
                return lambda record, _, name: swda.zhao_dialogue(record, name, split_in_name(part.title))
            for recognise, parse in dailydialog.RECORD_FORMS:
                if recognise(first):
                    self.declared_acts, self.declared_meta = DAILYDIALOG_ACTS, dailydialog.META
                    return lambda record, _, name: parse(record, name)
        rows = DialogueRows(self.options.columns, self.skip)
        rows.check(first, part.name)
        return rows

    def _read_part(self, part: Part, prefix: str) -> Iterator[Dialogue]:
        rest, given = iter(part.records), self.options.columns
        if (start := next(rest, None)) is None:
            return
        (place, first), records = start, chain([start], rest)
        if not holds_a_dialogue(first, given):
            with at(place):
                check_given(list(map(str, first)), given)
            yield from UtteranceRows(given, self.skip)(records, part.name)
            return
        with at(place):
            parse = self._parser(first, part)
        for number, (place, record) in enumerate(records, start=1):
            with at(place):
                dialogue = parse(record, place, f"{prefix}{number}")
            dialogue["trace"] = Trace(place, trace_of(dialogue).spoken, records=[number - 1])
            yield dialogue

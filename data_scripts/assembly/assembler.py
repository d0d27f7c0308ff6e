"""The one assembler, which makes dialogues of what any reader yields."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, compress, islice
from typing import Any

from hf_ssn.data_scripts.assembly.branches import is_tree, paths
from hf_ssn.data_scripts.assembly.gathering import Gatherer, about_rows, without_idle_blanks
from hf_ssn.data_scripts.assembly.ordering import order_of
from hf_ssn.data_scripts.assembly.spool import temporary_database
from hf_ssn.data_scripts.assembly.stitching import Stitcher
from hf_ssn.data_scripts.io.places import at
from hf_ssn.data_scripts.reading.base import (
    NOT_SPOKEN,
    NOTICE,
    OTHER_BRANCH,
    SYSTEM,
    Call,
    Message,
    Thread,
    opening_system,
)
from hf_ssn.data_scripts.reading.parts import Part
from hf_ssn.data_scripts.schema import Dialogue, Trace, check_turns, make_dialogue
from hf_ssn.modeling.messages import may_hold_more_than_speech, speech


def _place(thread: Thread, index: int) -> str:
    return thread.messages[index].place or f"{thread.place}, message {index + 1}"


def _keep_speech(thread: Thread, part: Part) -> None:
    """Take reasoning out of the texts, and report the messages in which nobody speaks."""
    texts: list[Any] = [message.text for message in thread.messages]
    if None not in texts and not may_hold_more_than_speech("".join(texts)):
        return
    opening = next((index for index, text in enumerate(texts) if text is not None), len(texts))
    for index, message in enumerate(thread.messages):
        if (text := message.text) is None:
            if index < opening and opening_system([message]):
                part.skip(_place(thread, index), SYSTEM)
            elif message.silence:
                part.skip(_place(thread, index), message.silence)
        elif (said := speech(message.speaker, text)) is not text:
            if said is None:
                part.skip(_place(thread, index), NOT_SPOKEN if "</" in text else NOTICE)
            thread.messages[index] = message._replace(text=said)


def _dialogue(thread: Thread, indices: Sequence[int], gathered_by: str = "") -> Dialogue:
    """The dialogue of these messages of the thread."""
    is_whole = list(indices) == list(range(len(thread.messages)))
    messages = thread.messages if is_whole else [thread.messages[index] for index in indices]
    spoken = [message.text is not None for message in messages]
    said = list(compress(messages, spoken))
    roles, time = [message.role for message in said], said[0].time if said else None
    if messages and (messages[0].place or len(messages) < len(thread.messages)):
        places = [message.place or _place(thread, index) for index, message in zip(indices, messages, strict=True)]
        homes = [message.record for message in messages]
        records = thread.records or list(filter(None, homes))
        homes = homes if any(homes) or len(records) > 1 else []
        trace = Trace(thread.place, spoken, places, records, (), gathered_by, homes, roles, time)
    else:
        trace = Trace(thread.place, spoken, (), thread.records, () if is_whole else indices, "", (), roles, time)
    speakers, texts, acts = [m.speaker for m in said], [m.text for m in said], [m.act for m in said]
    about = thread.about
    if len(said) < len(messages) and (system := opening_system(messages)):
        about = about._replace(system=system)
    dialogue = make_dialogue(thread.id, texts, speakers, acts, about, trace)
    if thread.references is not None:
        dialogue["references"] = [thread.references[index] for index in compress(indices, spoken)]
    return dialogue


def _dialogues(thread: Thread, order: Sequence[int], part: Part, gathered_by: str = "") -> Iterator[Dialogue]:
    check_turns(len(thread.messages))
    _keep_speech(thread, part)
    if not any(m.parent for m in thread.messages) or not is_tree(ordered := [thread.messages[i] for i in order]):
        yield _dialogue(thread, order, gathered_by)
        return
    branches = ([order[turn] for turn in path] for path in paths(ordered, thread.one_branch))
    if len(first := list(islice(branches, 2))) == 1:
        for index in sorted(set(order).difference(first[0])):
            if thread.messages[index].text is not None:
                part.skip(_place(thread, index), OTHER_BRANCH)
        yield _dialogue(thread, first[0], gathered_by)
        return
    about = thread.about._replace(group=thread.about.group or thread.id)  # The branches share their first turns.
    for number, path in enumerate(chain(first, branches), start=1):
        yield _dialogue(replace(thread, id=f"{thread.id}-{number}", about=about), path, gathered_by)


def _whole(thread: Thread, part: Part) -> Iterator[Dialogue]:
    with at(thread.place):
        yield from _dialogues(thread, order_of(thread.messages, part.clock), part)


def _gathered(name: str, messages: list[Message], part: Part) -> Iterator[Dialogue]:
    messages = without_idle_blanks(messages)
    with at(messages[-1].place):
        thread = Thread(name, messages[0].place, messages, about=about_rows(name, messages))
        gathered_by = "(none)" if messages[0].endless else name
        for dialogue in _dialogues(thread, range(len(messages)), part, gathered_by):
            if dialogue["utterances"]:
                yield dialogue


def assemble(items: Iterable[Message | Thread | Call], part: Part) -> Iterator[Dialogue]:
    """Whole threads become dialogues as they come. Loose messages and calls wait on disk until all are known."""
    with ExitStack() as stack:
        gatherer = stitcher = None
        for item in items:
            if isinstance(item, Message):
                gatherer = gatherer or Gatherer(stack.enter_context(temporary_database()), part.clock)
                gatherer.add(item)
            elif isinstance(item, Thread):
                yield from _whole(item, part)
            else:
                stitcher = stitcher or Stitcher(stack.enter_context(temporary_database()), part.clock, part.skip)
                stitcher.add(item)
        for name, messages in gatherer.threads() if gatherer else ():
            yield from _gathered(name, messages, part)
        for thread in stitcher.threads() if stitcher else ():
            yield from _whole(thread, part)

"""Scoring a source from end to end, in batches that are the same however many processes share them."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from threading import Lock
from typing import TYPE_CHECKING, Any

from hf_ssn.data_scripts.builder import batches_of
from hf_ssn.data_scripts.schema import Dialogue, spoken_in
from hf_ssn.modeling.speakers import check_speaker, speakers_of, spoken_by
from hf_ssn.scoring.journal import Journal
from hf_ssn.scoring.results import Scored
from hf_ssn.scoring.workers import Workers

if TYPE_CHECKING:
    from hf_ssn.scoring.scorer import CoherenceScorer

BATCH_CHARACTERS, TURN_CHARACTERS = 10_000, 40
"""A batch is about ten seconds of work on two cores, so that little is lost and a stop is quick."""

Chats = list[tuple[list[str], list[str], str]]
"""Each one's texts, speakers and system message."""


def _speakers(dialogue: Dialogue) -> list[str]:
    return speakers_of(spoken_in(dialogue))


@dataclass
class Job:
    """`turn` is held while the model works, which it can do for only one thread at a time."""

    scorer: "CoherenceScorer"
    part: str = "score"
    speaker: str | None = None
    turn: AbstractContextManager[Any] = field(default_factory=Lock)

    @property
    def version(self) -> str:
        """Results compare only if this is the same."""
        part = "" if self.part == "score" else f" part={self.part}"
        return self.scorer.version + part + ("" if self.speaker is None else f" speaker={self.speaker.casefold()}")

    def check(self, dialogues: Iterable[Dialogue]) -> None:
        """Refuse a part or a speaker that would give no score, before any work is done."""
        self.scorer.check_part(self.part)
        check_speaker(map(_speakers, dialogues), self.speaker)

    def diagnose(self, chats: Chats) -> list[dict[str, Any]]:
        with self.turn:
            return list(self.scorer.diagnose_chats([spoken_by(*chat) for chat in chats], self.part, self.speaker))

    def run(
        self, dialogues: Iterable[Dialogue], journal: Journal | None = None, workers: Workers | None = None
    ) -> Iterator[Scored]:
        batches = batches_of(dialogues, BATCH_CHARACTERS, a_dialogue=TURN_CHARACTERS, a_turn=TURN_CHARACTERS)
        workers = workers or Workers(shared=False)
        while together := list(islice(batches, workers.count)):
            tasks = [
                [(own["utterances"], _speakers(own), own.get("system", "")) for own in batch] for batch in together
            ]
            known = [found for task in tasks if journal and (found := journal.recall(task))]
            fresh = workers.map(self.diagnose, tasks[len(known) :])
            if journal:
                for task, found in zip(tasks[len(known) :], fresh, strict=True):
                    journal.record(task, found)
            for batch, found in zip(together, known + fresh, strict=True):
                for dialogue, diagnosis in zip(batch, found, strict=True):
                    yield Scored.of(dialogue, diagnosis, self.scorer.counted_turns(spoken_in(dialogue), self.speaker))

"""An uploaded log: scored in the background, and browsed meanwhile."""

import threading
from contextlib import ExitStack
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from hf_ssn.data_scripts.assembly.spool import temporary_database
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.files import Copy
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.reading.records import UNUSED_COLUMN
from hf_ssn.data_scripts.schema import Dialogue
from hf_ssn.data_scripts.subset import output_ending, write_subset
from hf_ssn.modeling.errors import InputError
from hf_ssn.scoring.annotating import write_annotated
from hf_ssn.scoring.job import Job
from hf_ssn.scoring.report import write_report
from hf_ssn.scoring.store import Store
from hf_ssn.scoring.summary import clipped, summarise
from hf_ssn.ui.reading import for_the_page

PAGE_ROWS = 50
SORTS = {"score": "score", "id": "number", "fault": "fault", "length": "length"}
FOUND = """(instr(folded(id), ?1) OR EXISTS (
    SELECT 1 FROM turns AS own WHERE own.number = dialogues.number
        AND (instr(folded(text), ?1) OR counts AND own.fault = ?1)
))"""


class Stopped(Exception):
    pass


class Log:
    """One reading of an upload.

    Attributes:
        state: "reading", "scoring", "stopped", "done" or "failed".
    """

    def __init__(self, upload: Copy, job: Job, columns: dict[str, Any], format: str | None) -> None:
        self.upload, self.job, self.columns, self.format = upload, job, columns, format
        self.state, self.error, self.skipped, self.total = "reading", "", "", 0
        self.builder: DialogueBuilder | None = None
        self._open, self._lock, self._stopping = ExitStack(), threading.RLock(), threading.Event()
        self.store = Store(self._open.enter_context(temporary_database()))
        self.go_on()

    def go_on(self) -> None:
        self._stopping.clear()
        self.state = "scoring" if self.builder else "reading"
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        self._thread.join()
        with self._lock:
            self._open.close()

    def _unless_stopped(self, dialogue: Dialogue) -> Dialogue:
        if self._stopping.is_set():
            raise Stopped
        return dialogue

    def _work(self) -> None:
        try:
            if not (builder := self.builder):
                builder, self.total = find_builder(self.upload, self.columns, format=self.format), 0
                for _ in map(self._unless_stopped, builder.stream()):
                    self.total += 1
                self.skipped = builder.tally().replace(UNUSED_COLUMN, "a column with no role")
                self.job.check(builder.read())
                self.builder, self.state = builder, "scoring"
            for scored in self.job.run(islice(map(self._unless_stopped, builder.read()), self.store.size, None)):
                with self._lock:
                    self.store.add(scored, scored.result(self.job.version))
            self.state = "done"
        except Stopped:
            self.state = "stopped"
        except Exception as error:
            self.error, self.state = for_the_page(error), "failed"
            if not isinstance(error, InputError | OSError):
                raise

    def progress(self, min_score: float) -> dict[str, Any]:
        state = self.state  # Before the figures, so that those of a finished log are whole.
        with self._lock:
            query = "SELECT COUNT(score), AVG(score), COUNT(fault), TOTAL(score >= ?) FROM dialogues"
            figures = zip(("judged", "mean", "faulty", "kept"), self.store.rows(query, min_score)[0], strict=True)
            counts = {"scored": self.store.size, "total": self.total, **dict(figures)}
        read = {"format": self.builder.format.name, "skipped": self.skipped} if self.builder else {}
        return {"state": state, "error": self.error, **counts, **read}

    def page(self, sort: str, descending: bool, search: str, start: int) -> dict[str, Any]:
        """A page of the list. Those that have no value to sort by come last."""
        where = f"WHERE ?1 = '' OR {FOUND}"
        order = f"ORDER BY {SORTS[sort]} {'DESC' if descending else 'ASC'} NULLS LAST, score, number LIMIT ?2 OFFSET ?3"
        with self._lock:
            [(found,)] = self.store.rows(f"SELECT COUNT(*) FROM dialogues {where}", search := search.strip().casefold())
            entries = self.store.entries(f"{where} {order}", search, PAGE_ROWS, start)
            shown = [self.store.turns(entry.number, entry.weakest or 0, 1) for entry in entries]
        texts = (clipped(" ".join(turns[0].text.split()), 120) if turns else "" for turns in shown)
        rows = [entry._asdict() | {"text": text} for entry, text in zip(entries, texts, strict=True)]
        return {"found": found, "rows": rows, "page_rows": PAGE_ROWS}

    def dialogue(self, number: int) -> dict[str, Any]:
        with self._lock:
            if not (entries := self.store.entries("WHERE number = ?", number)):
                raise InputError(f"There is no dialogue {number}.")
            return entries[0]._asdict() | {"turns": [turn._asdict() for turn in self.store.turns(number)]}

    def write(self, kind: str, min_score: float, folder: Path) -> Path:
        """The "kept" records, all of them "scored", or the "report". What a stop has left unscored is not kept."""
        if not self.builder or self.state not in (("done",) if kind == "scored" else ("done", "stopped")):
            raise InputError("Wait until the file is scored.")
        path = folder / f"{kind}{'.html' if kind == 'report' else output_ending(self.builder)}"
        with self._lock:
            if kind == "kept":
                kept = chain(self.store.kept(min_score), repeat(False, self.total - self.store.size))
                write_subset(self.builder, kept, path)
            elif kind == "scored":
                write_annotated(self.builder, self.store, path)
            else:
                name = self.upload.name if self.state == "done" else f"the start of {self.upload.name}"
                write_report(summarise(self.store, pass_mark=min_score), name, self.job.version, path)
        return path

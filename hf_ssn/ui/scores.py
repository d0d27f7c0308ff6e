"""The page's requests about coherence: a dialogue as it is edited, and uploaded logs."""

import gc
import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from tempfile import mkdtemp
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from hf_ssn.data_scripts.io.files import Copy
from hf_ssn.data_scripts.schema import utterance
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.messages import checked_text
from hf_ssn.modeling.speakers import speakers_of, spoken_by
from hf_ssn.modeling.verdicts import FOREIGN
from hf_ssn.scoring.job import Job
from hf_ssn.scoring.results import judged_turns, weakest_of
from hf_ssn.scoring.summary import PASS_MARK
from hf_ssn.ui.logs import Log
from hf_ssn.ui.reading import choices, pasted_turns

MAX_TURNS = 1000
MAX_UPLOAD_BYTES = 1_000_000_000
Share = Annotated[float, Query(ge=0, le=1)]


class Said(BaseModel):
    speaker: str
    text: str


class Edited(BaseModel):
    turns: list[Said]
    speaker: str | None = None


class Pasted(BaseModel):
    text: str


class Reading(BaseModel):
    columns: dict[str, str] = {}
    format: str | None = None
    speaker: str | None = None


@dataclass
class Upload:
    file: Copy
    log: Log | None = None


def _check_turns(count: int) -> None:
    if count > MAX_TURNS:
        raise InputError(
            f"This has {count:,} turns, and up to {MAX_TURNS:,} can be edited. A file may have longer ones."
        )


def dialogue_routes(job: Job, folder: Path) -> APIRouter:
    routes = APIRouter()

    @routes.post("/diagnose")
    def diagnose(edited: Edited) -> dict[str, Any]:
        _check_turns(len(edited.turns))
        speakers = [checked_text(said.speaker, "A speaker").strip() for said in edited.turns]
        chat = [utterance(said.text) for said in edited.turns], speakers, ""
        [found] = replace(job, speaker=edited.speaker).diagnose([chat])
        texts = spoken_by(*chat)
        turns = list(judged_turns(texts, found, job.scorer.counted_turns(texts, edited.speaker)))
        whole = {"score": found["score"], "is_foreign": FOREIGN.items() <= found.items(), "weakest": weakest_of(turns)}
        return whole | {"turns": [turn._asdict() for turn in turns]}

    @routes.post("/paste")
    def paste(pasted: Pasted) -> list[Said]:
        _check_turns(len(texts := pasted_turns(pasted.text, folder)))
        return [Said(speaker=speaker, text=text) for speaker, text in zip(speakers_of(texts), texts, strict=True)]

    return routes


def log_routes(job: Job, folder: Path) -> APIRouter:
    """An upload goes by a random token, which no other user of the machine can guess."""
    uploads: dict[str, Upload] = {}

    @asynccontextmanager
    async def closing_all(app: object) -> AsyncIterator[None]:
        yield
        for token in list(uploads):
            close(token)

    routes = APIRouter(prefix="/logs", lifespan=closing_all)

    def upload_of(token: str) -> Upload:
        if token not in uploads:
            raise InputError("The file is gone, as the playground has been restarted. Open it again.")
        return uploads[token]

    def log_of(token: str) -> Log:
        if (log := upload_of(token).log) is None:
            raise InputError("The file has not been read yet.")
        return log

    @routes.post("")
    async def receive(request: Request, name: str) -> dict[str, Any]:
        name, path = PureWindowsPath(name).name or "The file", folder / (token := secrets.token_hex(16))
        if not 0 < (size := int(request.headers.get("content-length", 0))) <= MAX_UPLOAD_BYTES:
            limit = f"is over the page's limit of {MAX_UPLOAD_BYTES:,} bytes. `hf-ssn score` takes any size"
            raise InputError(f"{name} {limit if size else 'is empty'}.")
        try:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    file.write(chunk)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        uploads[token] = Upload(Copy(path, name))
        return {"token": token}

    @routes.post("/{token}/read")
    def read(token: str, reading: Reading) -> dict[str, Any]:
        if (upload := upload_of(token)).log:
            upload.log.close()
        offered = choices(upload.file)
        upload.log = Log(upload.file, replace(job, speaker=reading.speaker), reading.columns, reading.format)
        return offered

    @routes.post("/{token}/stop")
    def stop(token: str) -> None:
        log_of(token).stop()

    @routes.post("/{token}/resume")
    def resume(token: str) -> None:
        if (log := log_of(token)).state == "stopped":
            log.go_on()

    @routes.post("/{token}/close")
    def close(token: str) -> None:
        if upload := uploads.pop(token, None):
            if upload.log:
                upload.log.close()
            upload.log = None
            gc.collect()  # That closes an archive, which Windows would not delete while it is open.
            upload.file.path.unlink()

    @routes.get("/{token}")
    def progress(token: str, min_score: Share = PASS_MARK) -> dict[str, Any]:
        return log_of(token).progress(min_score)

    @routes.get("/{token}/dialogues")
    def page(
        token: str,
        sort: Literal["score", "id", "fault", "length"] = "score",
        descending: bool = False,
        search: str = "",
        start: Annotated[int, Query(ge=0, lt=2**62)] = 0,
    ) -> dict[str, Any]:
        return log_of(token).page(sort, descending, search, start)

    @routes.get("/{token}/dialogues/{number}")
    def dialogue(token: str, number: int) -> dict[str, Any]:
        return log_of(token).dialogue(number)

    @routes.get("/{token}/download/{kind}")
    def download(token: str, kind: Literal["kept", "scored", "report"], min_score: Share = PASS_MARK) -> FileResponse:
        log = log_of(token)
        path = log.write(kind, min_score, own := Path(mkdtemp(dir=folder)))
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, own))

    return routes

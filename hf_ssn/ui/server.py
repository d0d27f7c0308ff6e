"""The playground's server, which answers this machine's browser and nothing else."""

import mimetypes
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from hf_ssn.data_scripts.formats import FORMATS
from hf_ssn.modeling.errors import InputError
from hf_ssn.scoring.job import Job
from hf_ssn.scoring.report import TEMPLATES
from hf_ssn.scoring.summary import FAULT_MEANINGS
from hf_ssn.ui.chat import offers
from hf_ssn.ui.contents import find_curves, find_models
from hf_ssn.ui.reading import for_the_page
from hf_ssn.ui.scores import MAX_UPLOAD_BYTES, dialogue_routes, log_routes

LOOPBACK = "127.0.0.1"
PORTS = range(7860, 7960)
STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Asked(BaseModel):
    context: list[str]
    acts: list[str | None]
    sample: bool = False


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Any site that the user visits can send requests here, under its own origin or under a name of its own."""
    own = f"http://{request.headers.get('host')}"
    if request.url.hostname not in (LOOPBACK, "localhost") or request.headers.get("origin", own) != own:
        return JSONResponse({"error": "The playground answers only its own page."}, 403)
    response = await answer(request)
    response.headers.update(HEADERS)
    return response


def build(folder: Path, uploads: Path) -> FastAPI:
    models, curves = find_models(folder), find_curves(folder)
    if not (curves or models.generator or models.scorer):
        raise InputError(f"{folder}: there is no generator, SSN or training log here. `hf-ssn demo` makes all three.")
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )
    turn = threading.Lock()
    app.middleware("http")(_guard)
    for kind in (InputError, OSError, ClientDisconnect):
        app.add_exception_handler(kind, lambda request, error: JSONResponse({"error": for_the_page(error)}, 400))

    @app.get("/api/contents")
    def contents() -> dict[str, Any]:
        scorer = models.scorer and {"version": models.scorer.version, "turns": models.scorer.model.min_context + 1}
        return {
            "scorer": scorer,
            "acts": models.generator and list(models.generator[0].config.acts),
            "curves": [curve._asdict() | {"points": points} for curve, points in curves.items()],
            "faults": FAULT_MEANINGS,
            "formats": list(FORMATS),
            "max_bytes": MAX_UPLOAD_BYTES,
        }

    if models.generator:

        @app.post("/api/reply")
        def reply(asked: Asked) -> list[dict[str, Any]]:
            with turn:
                return offers(models, asked.context, asked.acts, asked.sample)

    if models.scorer:
        for routes in (dialogue_routes, log_routes):
            app.include_router(routes(Job(models.scorer, turn=turn), uploads), prefix="/api")
    app.get("/look.css")(lambda: FileResponse(TEMPLATES / "look.css"))
    for ending, name in {".js": "text/javascript", ".css": "text/css"}.items():
        mimetypes.add_type(name, ending)  # Windows's registry may name others, which a browser refuses.
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app


def _listening(port: int | None) -> socket.socket:
    for number in PORTS if port is None else [port]:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, number))
    raise InputError(f"Port {port or f'{PORTS[0]} to {PORTS[-1]}'} is not free. Choose another with --port.")


@contextmanager
def serving(app: FastAPI, port: int | None) -> Iterator[str]:
    """Serve in the background, and give the page's address."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", workers=1, timeout_graceful_shutdown=1))
    with _listening(port) as listener:
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()

"""Downloads, with the real clients, from a server on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hf_ssn.data_scripts.downloads import MOVIE_BOOKING

# In a process of its own, since the clients read their endpoint when they are imported.
SCRIPT = """
import dataclasses, os, sys
import datasets
from hf_ssn.cli.main import main
from hf_ssn.data_scripts import booking_files
from hf_ssn.data_scripts.downloads import CORPORA

datasets.config.USE_PARQUET_EXPORT = False  # It would ask a subdomain of the endpoint.
CORPORA["swda"] = dataclasses.replace(CORPORA["swda"], home=os.environ["HF_ENDPOINT"])
booking_files.MOVIE_BOOKING = dataclasses.replace(booking_files.MOVIE_BOOKING, home=os.environ["HF_ENDPOINT"])
for number, source in enumerate(sys.argv[1:]):
    print("@@", file=sys.stderr, flush=True)
    if source == "movie-booking":
        print(booking_files.load_booking(source).rows, file=sys.stderr)
    else:
        main(["data", source, "--output", f"{number}.jsonl"])
"""
COMMIT = "a" * 40


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        body = files.get(path.rpartition("/")[2])
        if path.startswith("/api/") and "/tree/" in path:
            entries = [{"type": "file", "path": name, "size": len(files[name]), "oid": COMMIT} for name in files]
            body = json.dumps(entries).encode() if path.endswith(COMMIT) else None
        elif path.startswith("/api/"):
            body = json.dumps(
                {"id": "owner/chats", "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}
            ).encode()
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header(*(("ETag", hashlib.sha1(body).hexdigest()) if body else ("X-Error-Code", "EntryNotFound")))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body or b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def load(tmp_path):
    """Serve some files, and give each source's utterances, or None if it failed, and what it printed."""

    def load(files, *sources):
        server.files = {path.name: path.read_bytes() for path in files}
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_DATASETS_CACHE": str(tmp_path / "home"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }
        command = [sys.executable, "-c", SCRIPT, *sources]
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        outputs = [tmp_path / f"{number}.jsonl" for number in range(len(sources))]
        rows = [
            [json.loads(line)["utterances"] for line in p.read_text().splitlines()] if p.exists() else None
            for p in outputs
        ]
        return zip(rows, result.stderr.split("@@")[1:], strict=True)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield load
        server.shutdown()


def test_corpora_download_by_name_after_their_licence(load, write):
    files = [
        write(
            f"served/{split}.zip", {f"dialogues_{split}.txt": f"A {split} . __eou__", f"dialogues_act_{split}.txt": "1"}
        )
        for split in ("train", "validation", "test")
    ]
    files.append(write("served/swda.zip", {"a.utt.csv": "conversation_no,act_tag,caller,text\n1,b,A,Mm. /"}))
    booking = (b"(l(dS'city'\r\nS'ely'\r\nsa.", '[{"inform_slots": {"moviename": "x"}}]', '{"dia_acts": {}}')
    files += [write(f"served/{name}", content) for name, content in zip(MOVIE_BOOKING.names, booking, strict=True)]
    daily, swda, movies = load(files, "dailydialog", "SwDA", "movie-booking")
    assert "licence MIT" in movies[1]
    assert "[{'city': 'ely'}]" in movies[1]
    assert daily[0] == [["A train."], ["A validation."], ["A test."]]
    assert swda[0] == [["Mm."]]
    assert "CC BY-NC-SA 4.0" in daily[1].splitlines()[1]
    assert "CC BY-NC-SA 3.0" in swda[1].splitlines()[1]


def test_a_hub_dataset_loads_and_a_failed_download_says_what_to_get(load, write):
    files = [write("served/train.jsonl", '{"messages": [{"role": "user", "content": "Hi."}]}\n')]
    hub, daily, swda = load(files, "owner/chats", "dailydialog", "swda")
    assert (hub[0], daily[0], swda[0]) == ([["Hi."]], None, None), hub[1]
    assert "Get train.zip, validation.zip, test.zip from" in daily[1]
    assert "Get swda.zip from" in swda[1]
    assert "--data FOLDER" in swda[1]

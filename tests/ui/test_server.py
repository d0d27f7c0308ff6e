"""The playground's server, on the stored tiny models."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import pytest

from hf_ssn.cli.main import main
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.ui.chat import rewarded_tokens
from hf_ssn.ui.contents import find_models

STORED = Path(__file__).parents[1] / "checkpoints"


@pytest.fixture
def api(serve):
    with httpx2.Client(base_url=f"{serve(STORED / 'v2/diagnoser')}api/", trust_env=False, timeout=60) as client:
        yield client


def opened(api, path, **reading):
    """A log's address, and its progress once it has ended."""
    log = f"logs/{api.post('logs', params={'name': path.name}, content=path.read_bytes()).json()['token']}"
    api.post(f"{log}/read", json=reading).raise_for_status()
    while (progress := api.get(log).json())["state"] in ("reading", "scoring"):
        time.sleep(0.02)
    return log, progress


def test_it_shows_whatever_the_folder_holds(run, serve, tmp_path, capsys):
    def held(folder):
        contents = httpx2.get(f"{serve(folder)}api/contents", trust_env=False).json()
        return [name for name in ("acts", "scorer", "curves") if contents[name]]

    assert held(run) == ["acts", "scorer", "curves"]
    assert (held(run / "ssn"), held(STORED / "v1/attention")) == (["scorer"], ["acts"])
    assert main(["ui", str(tmp_path)]) == 2
    assert "no generator, SSN or training log" in capsys.readouterr().err


@pytest.mark.parametrize("reply", ["", "Tea,  please 🙂", "word " * 80])
def test_the_tinted_tokens_spell_the_reply(run, reply):
    tokens = rewarded_tokens(find_models(run), Prompt.parse({"context": ["Hi."], "act": "inform"}), reply)
    assert "".join(text for text, _ in tokens) == reply
    assert all(0 < reward < 3 for _, reward in tokens)


@pytest.mark.parametrize("gap", ["\r\n", "\n\n"])
def test_a_text_scores_the_same_zipped_pasted_and_in_the_command(api, write, capsys, gap):
    text = gap.join(texts := ["Hello there, how are you today?", "Fine.", "A tea?", "Yes."])
    files = write("talk.txt", text), write("talk.zip", {"talk.txt": text})
    found = [api.get(f"{opened(api, path, format='lines')[0]}/dialogues/0").json() for path in files]
    found.append(api.post("diagnose", json={"turns": api.post("paste", json={"text": text}).json()}).json())
    assert main(["score", str(STORED / "v2/diagnoser"), str(files[0]), "--format", "lines"]) == 0
    expected = list(zip(texts, json.loads(capsys.readouterr().out)["turn_scores"], strict=True))
    assert [[(turn["text"], turn["score"]) for turn in own["turns"]] for own in found] == [expected] * 3


def test_a_long_dialogue_has_its_true_length(api, write):
    log, _ = opened(api, write("long.txt", "Hi.\n" * 500), format="lines")
    assert api.get(f"{log}/dialogues").json()["rows"][0]["length"] == 500
    assert "has 1,500 turns, and up to 1,000" in api.post("paste", json={"text": "Hi.\n" * 1500}).json()["error"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "who,said\nJo,Hi.\n",
            "a.csv, line 1: No column is known to hold the dialogues. The columns are: 'who', 'said'.",
        ),
        ("a.csv", "chat,text,message\na,Hi.,Hi.\n", "may be in any of the columns 'text', 'message'."),
        (
            "a.txt",
            "Hi.\nYes?\n",
            "a.txt: this is not a chat in any known form. A transcript starts each turn with 'Name:'.",
        ),
    ],
)
def test_an_error_names_the_user_s_file_and_no_option_of_the_command(api, write, name, content, message):
    error = opened(api, write(name, content))[1]["error"]
    assert error.endswith(f"{message} Choose under “How it is read”.")


def test_a_closed_upload_is_deleted_and_one_past_the_limit_is_refused(api, write, tmp_path, monkeypatch):
    log, _ = opened(api, write("a.txt", "User: Hi.\nBot: Yes?\n"))
    assert "Yes?" in api.get(f"{log}/download/scored").text
    api.post(f"{log}/close")
    monkeypatch.setattr("hf_ssn.ui.scores.MAX_UPLOAD_BYTES", 3)
    assert "limit of 3 bytes" in api.post("logs", params={"name": "../a.txt"}, content=b"Hello").json()["error"]
    assert (api.get(log).status_code, [path for path in tmp_path.glob("uploads/**/*") if path.is_file()]) == (400, [])


@pytest.mark.parametrize("headers", [{"Host": "example.com"}, {"Origin": "http://example.com"}, {"Origin": "null"}])
def test_another_site_s_requests_are_refused(api, headers):
    assert api.post("logs", params={"name": "a.txt"}, content=b"Hi.", headers=headers).status_code == 403


def test_uploads_go_to_a_private_folder_that_goes_when_the_command_is_stopped(run, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    command, environment = [sys.executable, "-m", "hf_ssn", "ui", run / "ssn"], os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = process.stdout.readline().strip()
            httpx2.post(f"{address}api/logs?name=a.txt", content=b"Hi.", trust_env=False, timeout=60)
            [stored] = temporary.glob("hf-ssn-*/*")
            assert (stored.read_text(), stored.parent.stat().st_mode & 0o777) == ("Hi.", 0o700)
        finally:
            process.terminate()
    assert (address.startswith("http://127.0.0.1:"), stored.parent.exists()) == (True, False)


def test_a_taken_port_and_a_missing_extra_each_give_a_message(run, monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["ui", str(run / "ssn"), "--port", str(taken.getsockname()[1])]) == 2
    assert "is not free" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "fastapi", None)
    assert main(["ui", "."]) == 2
    assert 'pip install ".[ui]"' in capsys.readouterr().err

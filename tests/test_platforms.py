"""What can be simulated of Windows and of Apple silicon."""

import errno
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import torch
from transformers import TrainingArguments, pipeline

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.io.writing import is_within
from hf_ssn.modeling.devices import best_device
from hf_ssn.recipes.launch import prepare
from hf_ssn.recipes.places import digest
from hf_ssn.training.processes import join_processes
from hf_ssn.ui.reading import pasted_turns

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/checkpoints/v1"


def test_redirected_output_is_utf_8_whatever_the_code_page(write_jsonl, monkeypatch):
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    chat = {"utterances": ["Un café?", "Oui 🙂"]}
    assert main(["tag", str(STORED / "tagger"), str(write_jsonl([chat]))]) == 0
    assert json.loads(sys.stdout.buffer.getvalue().decode())["utterances"] == chat["utterances"]
    assert main(["data", "漢字.jsonl"]) == 2
    assert "漢字.jsonl" in sys.stderr.buffer.getvalue().decode()


def test_a_file_is_written_after_windows_has_closed_the_pipe(corpus_file, tmp_path, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", Closed())
    monkeypatch.setattr("hf_ssn.cli.streams.discard", lambda stream: None)
    assert main(["data", str(corpus_file), "--output", str(tmp_path / "out.jsonl")]) == 0
    assert main(["score", str(STORED / "ssn"), str(corpus_file), "--output", str(tmp_path / "scored.jsonl")]) == 0
    assert len((tmp_path / "scored.jsonl").read_bytes().splitlines()) == 200


def test_no_file_is_open_when_pasted_text_is_deleted(tmp_path, monkeypatch):
    still_open, remove = [], shutil.rmtree

    def checked(folder, **options):
        still_open.append([own.path for own in psutil.Process().open_files() if own.path.startswith(str(folder))])
        remove(folder, **options)

    monkeypatch.setattr(shutil, "rmtree", checked)
    monkeypatch.setattr("hf_ssn.data_scripts.io.writing.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(ValueError, match="line 4"):
        pasted_turns('{"utterances": ["Hi."]}\n' * 3 + '{"utterances": oops}\n' + '{"utterances": ["Hi."]}\n', tmp_path)
    assert still_open == [[]]


def test_what_finder_leaves_in_a_folder_does_not_change_it(write):
    before = digest(folder := write("model/config.json", "{}").parent)
    write("model/.DS_Store", "view")
    assert digest(folder) == before != digest(write("model/notes.txt", "Mine.").parent)


def test_another_spelling_of_a_folder_is_the_same_place(write, tmp_path, monkeypatch):
    data = write("runs/ssn/chats.jsonl", "")
    (tmp_path / "Runs").symlink_to("runs")
    monkeypatch.setattr(Path, "resolve", Path.absolute)  # As on macOS, it keeps the spelling.
    assert is_within(tmp_path / "Runs/ssn/chats.jsonl", data.parent)
    assert not is_within(tmp_path / "Runs/other.jsonl", data.parent)


def test_a_clone_without_symbolic_links_imports_and_builds(tmp_path):
    for name in ("hf_ssn", "modeling", "data_scripts"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.py", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    for link in filter(Path.is_symlink, list((tmp_path / "hf_ssn").iterdir())):
        target = os.readlink(link)
        link.unlink()
        link.write_text(target)
    code = (
        "import importlib.util as u; print(*(u.find_spec(f'hf_ssn.{n}').origin for n in ('modeling', 'data_scripts')))"
    )
    found = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True).split()
    assert [Path(path).parent for path in found] == [tmp_path / "modeling", tmp_path / "data_scripts"]
    subprocess.run([sys.executable, "setup.py", "-q", "build_py", "-d", "built"], cwd=tmp_path, check=True)
    built = {path.relative_to(tmp_path / "built/hf_ssn").as_posix() for path in (tmp_path / "built").rglob("*.*")}
    assert {"modeling/ready/adapter_model.safetensors", "data_scripts/formats/slack.py"} <= built


@pytest.fixture
def apple(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available=False: torch.device("mps"))
    monkeypatch.setattr("transformers.pipelines.base.is_torch_mps_available", lambda: True)


def test_on_apple_silicon_everything_chooses_the_cpu(apple, data, tmp_path):
    assert best_device() == "cpu"
    assert hf_ssn.CoherenceScorer(STORED / "ssn").model.device.type == "cpu"
    assert pipeline("dialogue-reply", str(STORED / "generator")).device.type == "cpu"
    assert prepare("ssn", lambda: data, tmp_path, None, {}, False)[0].arguments("order").use_cpu


def test_on_apple_silicon_launched_processes_are_joined_on_the_cpu(apple, tmp_path, monkeypatch):
    args = TrainingArguments(tmp_path)
    monkeypatch.setattr("hf_ssn.training.processes.process_count", lambda: 2)
    assert join_processes(args).use_cpu

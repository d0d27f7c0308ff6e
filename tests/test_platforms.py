"""What can be simulated of Windows and of Apple silicon."""

import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import TrainingArguments, pipeline

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.modeling.devices import best_device
from hf_ssn.recipes.launch import prepare
from hf_ssn.training.processes import join_processes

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
    assert {"modeling/ready/adapter.safetensors", "data_scripts/formats/slack.py"} <= built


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

import argparse
import subprocess

import pytest
import torch

from benchmarks import recording


def recorder(*words):
    parser = argparse.ArgumentParser()
    parser.add_argument("models", nargs="*")
    parser.add_argument("--data", default="demo")
    return recording.parse(parser, "papers.example", list(map(str, words)))[1]


def test_the_header_has_the_machine_and_the_command_without_local_folders(tmp_path, monkeypatch):
    (tmp_path / "runs/my model").mkdir(parents=True)
    (tmp_path / "chats.jsonl").touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / "new/results.md"
    words = [f"{tmp_path}/runs/my model/", "~/runs", "google/flan-t5-small", f"--data={tmp_path}/chats.jsonl"]
    recorder(*words, "--results", path).write("the tables", threads=3)
    _, heading, machine, commit, tables = path.read_text().split("\n\n")
    assert heading == "## `python -m benchmarks.papers.example 'my model' runs google/flan-t5-small --data chats.jsonl`"
    assert machine.startswith(f"Machine: {torch.cpu.get_capabilities()['cpu_name']}, 3 threads, ")
    assert machine.endswith(f"torch {torch.__version__}")
    assert (commit, tables) == (f"Commit: {recording.commit()}", "the tables\n")


def test_a_run_replaces_its_own_figures_and_nothing_else(tmp_path):
    path = tmp_path / "results.md"
    path.write_text("# Title\n\nHow to read this.\n")
    for data, subject in [("first", None), ("first-two", None), ("first", "Another model")]:
        recorder("--data", data, "--results", path).write(f"### Table\n\nold {data} {subject}\n", subject)
    before = path.read_text().replace("\nMachine: ", "\nA note.\n\nMachine: ")
    path.write_text(before)
    recorder(f"--results={path}", "--data", "first").write("### Table\n\nnew\n")
    assert before.startswith("# Title\n\nHow to read this.\n\n## ")
    assert before.count("\nold ") == 3
    assert path.read_text() == before.replace("old first None", "new")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("chats.jsonl", "ends in .md"), ("folder.md", "is a folder"), ("data/results.md", "would be read as data")],
)
def test_a_wrong_place_is_refused_before_the_work(tmp_path, capsys, name, cause):
    for folder in ("data", "folder.md"):
        (tmp_path / folder).mkdir()
    with pytest.raises(SystemExit):
        recorder("--data", tmp_path / "data", "--results", tmp_path / name)
    assert cause in capsys.readouterr().err


def test_the_commit_says_when_the_code_has_changed(tmp_path, write, monkeypatch):
    def git(*words):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *settings, *words], cwd=tmp_path, text=True).strip()

    monkeypatch.setattr(recording, "ROOT", tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    assert recording.commit() == "not recorded"
    code, results = write("code.py", ""), write("benchmarks/results/table.md", "")
    git("init")
    git("add", ".")
    git("commit", "-m", "Start")
    name = git("rev-parse", "--short", "HEAD")
    results.write_text("changed")
    assert recording.commit() == name
    code.write_text("changed")
    assert recording.commit() == f"{name}, with uncommitted changes"

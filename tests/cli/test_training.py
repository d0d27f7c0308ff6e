"""`hf-ssn train` on customers' chats, with its defaults."""

import json
import re

import pytest

from hf_ssn import load_dialogues
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.corpora.demo import demo_dialogues

SHORT = ["--max-steps", "1", "--max-utterance-tokens", "8", "--embedding-size", "8"]
SECRETS = rb"Quibble|4111111111|ann@example|acme-merger"


@pytest.fixture
def chats(write):
    dialogues = demo_dialogues(80)
    for number, dialogue in enumerate(dialogues):
        dialogue["meta"]["email"] = "ann@example.com"
        dialogue["utterances"][0] += " Card 4111111111111111." + (" Quibblethorpe" * 30 if number < 2 else "")
    return write("acme-merger/chats.jsonl", "\n".join(map(json.dumps, dialogues)))


def train(recipe, source, folder, *options):
    return main(["train", recipe, "--data", str(source), "--output-dir", str(folder), *SHORT, *options])


def test_nothing_private_is_saved_or_uploaded_and_the_repositories_are_private(hub, chats, tmp_path):
    assert train("acts", chats, tmp_path / "run", "--columns", "meta=domain", "--push-to-hub") == 0
    assert hub.private == {name for _, name in hub.repos} == {"someone/run", "someone/run-discriminator"}
    saved = {path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()}
    uploaded = {(repo, name): content for repo, files in hub.repos.items() for name, content in files.items()}
    assert [name for name, content in (saved | uploaded).items() if re.search(SECRETS, content)] == []
    assert list(json.loads(saved[tmp_path / "run/generator/config.json"])["meta_values"]) == ["domain"]


def test_a_public_repository_must_be_asked_for(hub, chats, tmp_path, capsys):
    assert train("ssn", chats, tmp_path / "a/run", "--push-to-hub", "--hub-private-repo", "false") == 0
    assert (len(hub.repos), hub.private) == (1, set())
    for options in ([], ["--hub-model-id", "run", "--hub-private-repo"]):
        assert train("ssn", chats, tmp_path / "b/run", "--push-to-hub", *options) == 2
        assert "exists and is public" in capsys.readouterr().err
    assert not (tmp_path / "b").exists()


def test_a_model_is_evaluated_on_the_split_that_it_was_trained_with(chats, tmp_path, capsys):
    sizes = [len(load_dialogues(chats, split_seed=seed)["test"]) for seed in range(9)]
    seed = next(seed for seed, size in enumerate(sizes) if size not in (0, sizes[0]))
    assert train("ssn", chats, tmp_path / "run", "--split-seed", str(seed)) == 0
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "run/ssn"), "--data", str(chats)]) == 0
    assert json.loads(capsys.readouterr().out)["dialogues"] == sizes[seed]


def test_a_run_inside_its_data_folder_is_refused(chats, capsys):
    assert train("ssn", chats.parent, chats.parent / "run") == 2
    assert "would be read as data" in capsys.readouterr().err

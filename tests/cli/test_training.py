"""`hf-ssn train` on customers' chats, with its defaults."""

import json
import re
import shutil
from pathlib import Path

import pytest

from hf_ssn import load_dialogues
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.corpora.demo import demo_dialogues

SHORT = ["--max-steps", "1", "--max-utterance-tokens", "8", "--embedding-size", "8"]
STORED = Path(__file__).parents[1] / "checkpoints/v1"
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


@pytest.mark.parametrize("is_causal", [False, True])
def test_nothing_private_is_saved_or_uploaded_and_the_repositories_are_private(
    hub, chats, tmp_path, causal_folder, is_causal
):
    backbone = shutil.copytree(causal_folder, chats.with_name("backbone")) if is_causal else "gru"
    options = ["--backbone", str(backbone), "--columns", "meta=domain", "--push-to-hub"]
    assert train("acts", chats, tmp_path / "run", *options) == 0
    assert hub.private == {name for _, name in hub.repos} == {"someone/run", "someone/run-discriminator"}
    saved = {path: path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file()}
    uploaded = {(repo, name): content for repo, files in hub.repos.items() for name, content in files.items()}
    assert [name for name, content in (saved | uploaded).items() if re.search(SECRETS, content)] == []
    assert list(json.loads(saved[tmp_path / "run/generator/config.json"])["meta_values"]) == ["domain"]


def test_a_public_repository_must_be_asked_for(hub, chats, tmp_path, capsys):
    assert train("ssn", chats, tmp_path / "a/run", "--push-to-hub", "--hub-private-repo", "false") == 0
    assert (len(hub.repos), hub.private) == (1, set())
    for options in ([], ["--hub-model-id", "run"], ["--hub-private-repo"]):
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


@pytest.fixture
def customers(write_jsonl):
    """Each has eight dialogues, and a name of their own in every one."""
    dialogues = demo_dialogues(320)
    for number, dialogue in enumerate(dialogues):
        dialogue["customer"] = f"c{number // 8}"
        dialogue["utterances"][0] += " Quibblethorpe" * 9 if number < 8 else ""
    return write_jsonl(dialogues, "customers.jsonl")


def test_a_group_counts_once_in_the_vocabulary_and_its_split_is_followed(customers, chats, tmp_path, capsys):
    grouped = load_dialogues(customers, columns="group=customer")
    assert "c0" in grouped["train"]["group"]
    assert len(grouped["test"]) != len(load_dialogues(customers)["test"])
    assert train("ssn", customers, tmp_path / "run", "--columns", "group=customer") == 0
    assert "uibble" not in (tmp_path / "run/ssn/tokenizer.json").read_text()
    for source, test in ((customers, grouped["test"]), (chats, load_dialogues(chats)["test"])):
        capsys.readouterr()
        assert main(["evaluate", str(tmp_path / "run/ssn"), "--data", str(source), "--keep-copies"]) == 0
        assert json.loads(capsys.readouterr().out)["dialogues"] == len(test)


def test_a_model_of_format_1_is_evaluated_on_the_split_that_knew_no_groups(customers, write, capsys):
    source = write("grouped.jsonl", customers.read_text().replace('"customer":', '"group":'))
    assert main(["evaluate", str(STORED / "ssn"), "--data", str(source), "--keep-copies"]) == 0
    count = json.loads(capsys.readouterr().out)["dialogues"]
    assert count == len(load_dialogues(customers)["test"]) != len(load_dialogues(source)["test"])


@pytest.mark.parametrize("place", ["ssn", "training/ssn"])
def test_data_that_the_run_would_delete_is_refused(chats, write, tmp_path, capsys, place):
    source = write(f"run/{place}/chats.jsonl", chats.read_text())
    assert train("ssn", source, tmp_path / "run", "--overwrite") == 2
    assert "which this run replaces" in capsys.readouterr().err
    assert source.exists()


def test_a_replaced_model_is_no_easier_to_read_than_it_was(chats, tmp_path):
    assert train("ssn", chats, tmp_path / "run") == 0
    for path in [model := tmp_path / "run/ssn", *model.iterdir()]:
        path.chmod(0o700 if path.is_dir() else 0o600)
    assert train("ssn", chats, tmp_path / "run", "--overwrite") == 0
    assert {path.stat().st_mode & 0o777 for path in [model, *model.iterdir()]} == {0o700, 0o600}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--adversarial.lr-scheduler-type cosine_with_min_lr", "min_lr"),
        ('--adversarial.lr-scheduler-kwargs {"a":1} --adversarial.lr-scheduler-type cosine', "argument 'a'"),
        ("--adversarial.optim adamw_8bit", "bitsandbytes"),
        ("--adversarial.deepspeed none.json", "adversarial: "),
        ("--adversarial.save-strategy best", "needs --metric-for-best-model"),
        ("--eval-strategy epoch --metric-for-best-model accuracy", "its loss alone"),
        ("--report-to nobody", "nobody"),
        ("--seed -1", "seed must be at least 0"),
        ("--weight-decay -1", "weight_decay must be at least 0"),
        ("--vocab-size 0", "must be above 0"),
        ("--lora-rank -1", "must be 0 or more"),
        ("--dataloader-drop-last --per-device-train-batch-size 9999", "drops all"),
    ],
)
def test_a_mistake_in_any_stage_is_named_before_one_trains(chats, tmp_path, capsys, causal_folder, options, message):
    assert train("acts", chats, tmp_path / "run", "--backbone", str(causal_folder), *options.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.rglob("*.safetensors"))


def test_a_run_inside_its_data_folder_is_refused(chats, capsys):
    assert train("ssn", chats.parent, chats.parent / "run") == 2
    assert "would be read as data" in capsys.readouterr().err

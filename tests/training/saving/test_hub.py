"""Pushing and loading by id, with the real client."""

import json

import pytest
from torch.testing import assert_close
from transformers import AutoModel, TrainingArguments, pipeline

import hf_ssn
from hf_ssn.cli.main import main

EXCHANGE = {"context": ["Hello.", "Hi.", "A tea, please."], "reply": "Small or large?"}
SHORT = {"use_cpu": True, "max_steps": 2, "save_steps": 1, "disable_tqdm": True}


def assert_pushed(model, repo_id):
    assert_close(AutoModel.from_pretrained(repo_id).state_dict(), model.state_dict(), rtol=0, atol=0)


def test_a_model_is_pushed_with_its_code_and_card_and_an_edited_card_is_kept(hub, ssn, tokenizer):
    for part in (ssn, tokenizer):
        part.push_to_hub("plain")
    files = hub.repos["model", "someone/plain"]
    assert "modeling_ssn.py" in files
    assert b'MODEL = "someone/plain"' in files["README.md"]
    own = pipeline("dialogue-coherence", ssn, tokenizer=tokenizer)
    assert pipeline("dialogue-coherence", "someone/plain")(EXCHANGE) == own(EXCHANGE)
    files["README.md"] = files["README.md"].replace(b"## Limits", b"## My own notes")
    ssn.push_to_hub("plain")
    assert b"My own notes" in files["README.md"]


def test_a_trainer_pushes_as_it_goes_and_at_the_end(hub, generator, tokenizer, data, tmp_path):
    args = TrainingArguments(tmp_path / "replier", push_to_hub=True, **SHORT)
    trainer = hf_ssn.GeneratorTrainer(generator, args, processing_class=tokenizer, train_dataset=data["train"])
    trainer.train()
    assert {"modeling_generator.py", "README.md", "model.safetensors"} <= hub.repos["model", "someone/replier"].keys()
    trainer.push_to_hub()
    assert_pushed(generator, "someone/replier")
    card = hub.repos["model", "someone/replier"]["README.md"].decode()
    assert f"{len(data['train'])} dialogues" in card
    assert '"commissive"' in card


def test_the_gan_trainer_pushes_each_model_and_outlives_a_failed_upload(
    hub, generator, discriminator, tokenizer, data, tmp_path, caplog
):
    args = hf_ssn.DialogueGANArguments(tmp_path, push_to_hub=True, hub_model_id="gan", hub_private_repo=True, **SHORT)
    common = {"processing_class": tokenizer, "train_dataset": data["train"]}
    trainer = hf_ssn.DialogueGANTrainer(generator, args, reward=hf_ssn.LocalReward(discriminator, tokenizer), **common)
    hub.refusing = True
    trainer.train()
    assert "The storage quota is used up" in caplog.text
    assert "Training goes on" in caplog.text
    hub.refusing = False
    trainer.push_to_hub()
    assert_pushed(generator, "someone/gan")
    assert_pushed(discriminator, "someone/gan-discriminator")
    assert hub.private == {"someone/gan", "someone/gan-discriminator"}
    assert pipeline("dialogue-reply", "someone/gan")({"context": ["Hi."], "act": "inform"})["act"] == "inform"


def test_the_command_wants_a_token_first_and_retries_a_failed_upload(hub, corpus_file, tmp_path, monkeypatch, capsys):
    folder = tmp_path / "order"
    command = [
        "train",
        "ssn",
        "--data",
        str(corpus_file),
        "--output-dir",
        str(folder),
        "--max-steps",
        "1",
        "--push-to-hub",
    ]
    with monkeypatch.context() as without:
        without.delenv("HF_TOKEN")
        assert main(command) == 2
    assert "hf auth login" in capsys.readouterr().err
    assert not folder.exists()

    hub.refusing = True
    assert main(command) == 2
    assert "Repeat the command" in capsys.readouterr().err.splitlines()[-1]
    hub.refusing = False
    monkeypatch.setattr(hf_ssn.SSNTrainer, "mean_loss", None)
    assert main(command) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["pushed"] == ["someone/order"]
    assert_pushed(AutoModel.from_pretrained(folder / "ssn"), "someone/order")
    card = hub.repos["model", "someone/order"]["README.md"].decode()
    assert f"| `order_accuracy` | {round(printed['validation']['order_accuracy'], 3)} |" in card
    assert str(corpus_file.parent) not in card


def test_a_trainer_wants_a_token_before_it_trains(ssn, tokenizer, tmp_path):
    with pytest.raises(ValueError, match="needs a token"):
        hf_ssn.SSNTrainer(ssn, TrainingArguments(tmp_path, push_to_hub=True), processing_class=tokenizer)

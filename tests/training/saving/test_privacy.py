"""Who can see a repository, and what of the user's is in the files that are saved and uploaded."""

import copy
import json
import logging
import os
import pickle
import shutil
import stat
from pathlib import Path

import pytest
from huggingface_hub import ModelCard, snapshot_download
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer, TrainingArguments, pipeline

import hf_ssn
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.hub import open_repo
from hf_ssn.training.saving.hub import upload

SHORT = {"use_cpu": True, "max_steps": 2, "save_steps": 1, "disable_tqdm": True}
SECRET, PLACE, TOKEN = "Quibblethorpe", "acme-merger", "hf_plantedtoken"
STORED = Path(__file__).parents[2] / "checkpoints/v1"


@pytest.fixture
def build(generator, discriminator, tokenizer, data, tmp_path):
    def build(gan, folder=tmp_path / "mine", dialogues=None, **settings):
        dialogues = dialogues or data["train"].select(range(4))
        common = {"processing_class": tokenizer, "train_dataset": dialogues, "eval_dataset": dialogues}
        if not gan:
            return hf_ssn.GeneratorTrainer(generator, TrainingArguments(folder, **SHORT | settings), **common)
        args, reward = hf_ssn.DialogueGANArguments(folder, **SHORT | settings), hf_ssn.LocalReward
        return hf_ssn.DialogueGANTrainer(generator, args, reward=reward(discriminator, tokenizer), **common)

    return build


@pytest.fixture
def routes(build, generator, tokenizer, tmp_path):
    """Each pushes to `mine`: by that id if it is given one, and else by the name of a folder."""
    folder, replier = tmp_path / "mine", pipeline("dialogue-reply", generator, tokenizer=tokenizer)

    def saving(part):
        return lambda name, private: part.save_pretrained(folder, push_to_hub=True, repo_id=name, private=private)

    def command(name, private):
        for part in (generator, tokenizer):
            part.save_pretrained(folder)
        upload({"generator": folder}, "mine", private)

    def by_argument(gan):
        return lambda name, private: build(gan, push_to_hub=True, hub_model_id=name, hub_private_repo=private).train()

    def by_call(gan):
        return lambda name, private: build(gan, hub_model_id=name).push_to_hub(private=private)

    return {
        "model": lambda name, private: generator.push_to_hub(name, private=private),
        "config": lambda name, private: generator.config.push_to_hub(name, private=private),
        "pipeline": lambda name, private: replier.push_to_hub(name, private=private),
        "saving": saving(generator),
        "saving-config": saving(generator.config),
        "upload": command,
        "trainer-argument": by_argument(False),
        "trainer-call": by_call(False),
        "gan-argument": by_argument(True),
        "gan-call": by_call(True),
    }


TYPED_ONLY = ["model", "config", "pipeline"]
EITHER = ["saving", "saving-config", "upload", "trainer-argument", "trainer-call", "gan-argument", "gan-call"]


@pytest.mark.parametrize(("route", "name"), [(r, "mine") for r in TYPED_ONLY + EITHER] + [(r, None) for r in EITHER])
def test_a_repository_is_public_only_when_the_user_means_it(hub, routes, route, name):
    push, key = routes[route], ("model", "someone/mine")
    for private in (None, False):
        hub.repos, hub.private = {}, set()
        push(name, private)
        assert "config.json" in hub.repos[key]
        assert hub.private == ({repo_id for _, repo_id in hub.repos} if private is None else set())

    hub.repos = {key: {}}
    for private in (True, None):
        with pytest.raises(InputError, match=r"someone/mine exists and is public.*--hub-private-repo false"):
            push(name, private)
        assert hub.repos == {key: {}}
    push(name, False)
    assert "config.json" in hub.repos[key]


def test_weights_do_not_follow_a_tokenizer_into_the_public_repository_that_it_made(hub, generator, tokenizer):
    tokenizer.push_to_hub("mine", private=False)
    with pytest.raises(InputError, match="is public"):
        generator.push_to_hub("mine")
    assert "model.safetensors" not in hub.repos["model", "someone/mine"]


DERIVED = {
    "whole": lambda data: data,
    "split": lambda data: data["train"],
    "filtered": lambda data: data.filter(lambda row: True),
    "shuffled": lambda data: data["train"].shuffle().select(range(3)).map(lambda row: row).remove_columns("meta"),
    "divided": lambda data: data["train"].train_test_split(0.5)["test"],
    "streamed": lambda data: data["train"].remove_columns("meta").to_iterable_dataset().take(3),
    "copied": lambda data: pickle.loads(pickle.dumps(copy.deepcopy(data)))["train"],
}


@pytest.mark.parametrize("name", DERIVED)
def test_what_derives_from_loaded_dialogues_is_private(hub, data, name):
    DERIVED[name](data).push_to_hub("mine")
    assert (hub.private, any("parquet" in file for file in hub.repos["dataset", "someone/mine"])) == (
        {"someone/mine"},
        True,
    )
    hub.private.clear()
    with pytest.raises(InputError, match="is public"):
        DERIVED[name](data).push_to_hub("mine")
    DERIVED[name](data).push_to_hub("open", private=False)
    assert hub.private == set()


HANDED = {
    "learned tokenizer": lambda causal: hf_ssn.train_tokenizer(["Tea?"]),
    "its successor": lambda causal: hf_ssn.train_tokenizer(["Tea?"]).train_new_from_iterator(["Jam?"], 300),
    "causal generator": lambda causal: causal[0],
    "its copy": lambda causal: pickle.loads(pickle.dumps(copy.deepcopy(causal[0]))),
    "its tokenizer": lambda causal: causal[1],
    "a pipeline's model": lambda causal: pipeline("dialogue-reply", str(STORED / "../v2/causal")).model,
    "a pipeline's tokenizer": lambda causal: pipeline("dialogue-reply", str(STORED / "generator")).tokenizer,
    "a scorer's tokenizer": lambda causal: hf_ssn.CoherenceScorer(STORED / "ssn").tokenizer,
}


@pytest.mark.parametrize("name", HANDED)
def test_transformers_own_objects_are_private_once_this_package_hands_them_over(hub, causal, tmp_path, name):
    own = HANDED[name](causal)
    own.push_to_hub("pushed")
    own.save_pretrained(tmp_path / "saved", push_to_hub=True)
    own.push_to_hub("open", private=False)
    assert hub.private == {"someone/pushed", "someone/saved"}
    assert all(hub.repos["model", f"someone/{repo}"] for repo in ("pushed", "saved", "open"))
    with pytest.raises(InputError, match="is public"):
        own.push_to_hub("open")


def test_a_dataset_follows_the_same_rule(hub):
    assert open_repo("chats", repo_type="dataset") == ("someone/chats", True)
    hub.private.clear()
    assert open_repo("chats", False, repo_type="dataset") == ("someone/chats", False)
    with pytest.raises(InputError, match="is public"):
        open_repo("chats", repo_type="dataset")
    assert list(hub.repos) == [("dataset", "someone/chats")]


def test_a_public_sibling_of_a_private_repository_is_refused_before_anything_goes_up(hub, build):
    hub.repos["model", "someone/gan-discriminator"] = {}
    with pytest.raises(InputError, match="gan-discriminator exists and is public"):
        build(True, push_to_hub=True, hub_model_id="gan")
    with pytest.raises(InputError, match="gan-discriminator exists and is public"):
        upload({name: STORED / name for name in ("generator", "discriminator")}, "gan")
    assert not any(hub.repos.values())
    hub.private.clear()
    build(True, hub_model_id="gan").push_to_hub(private=False)
    assert all(hub.repos.values())


def test_a_repository_that_has_become_public_gets_no_more(hub, build, caplog):
    trainer = build(False, push_to_hub=True, hub_model_id="mine", hub_private_repo=True)
    hub.private.clear()
    trainer.train()
    assert "is public" in caplog.text
    with pytest.raises(InputError, match="is public"):
        trainer.save_model()
    assert not any(hub.repos.values())
    trainer.push_to_hub(private=False, blocking=False).result()
    assert all(hub.repos.values())


def holding(word, files):
    return sorted(name for name, content in files.items() if word.encode() in content)


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def uploaded(hub):
    return {f"{repo_id}/{name}": file for (_, repo_id), files in hub.repos.items() for name, file in files.items()}


@pytest.mark.parametrize("gan", [False, True])
def test_a_run_saves_logs_and_uploads_no_text_or_path_of_the_users(hub, build, write, tmp_path, caplog, gan):
    messages = [{"role": role, "content": f"I am {SECRET}.", "act": "inform"} for role in ("user", "assistant")]
    folder, chat = tmp_path / PLACE / "mine", json.dumps({"messages": messages, "split": "train"})
    own = [f"{inner}{name}" for inner in ("", "generator/") for name in ("chats.jsonl", "README.md")]
    for name in own:
        write(f"{PLACE}/mine/{name}", f"{chat}\n" * 4)
    dialogues = hf_ssn.load_dialogues(folder / "chats.jsonl")["train"]
    pushing = {"push_to_hub": True, "hub_strategy": "all_checkpoints", "hub_token": TOKEN, "report_to": "tensorboard"}
    best = {"eval_strategy": "steps", "logging_steps": 1, "load_best_model_at_end": True}
    trainer = build(gan, folder, dialogues, **pushing, **best)
    with caplog.at_level(logging.INFO, "hf_ssn"):
        trainer.train()
    trainer.save_state()
    trainer.save_model()

    assert SECRET not in caplog.text
    assert caplog.text.count("Sample: [inform]") == (6 if gan else 0)
    assert holding(SECRET, files_in(folder)) == sorted(own)
    assert holding(TOKEN, files_in(folder)) == []
    assert all("trainer_state" in name or "tfevents" in name for name in holding(PLACE, files_in(folder)))
    assert "someone/mine/checkpoint-2/optimizer.pt" in uploaded(hub)
    assert [holding(word, uploaded(hub)) for word in (SECRET, PLACE, TOKEN)] == [[], [], []]


@pytest.mark.parametrize("gan", [False, True])
def test_a_checkpoint_goes_up_only_when_asked_for_and_resumes(hub, build, tmp_path, gan):
    build(gan, push_to_hub=True).train()
    assert not any("/" in name for files in hub.repos.values() for name in files)
    (trainer := build(gan, push_to_hub=True, hub_strategy="checkpoint")).train()
    trained = {name: weight.clone() for name, weight in trainer.model.state_dict().items()}
    for weight in trainer.model.parameters():
        weight.data.zero_()
    trainer.train(resume_from_checkpoint=f"{snapshot_download('someone/mine')}/last-checkpoint")
    assert_close(trainer.model.state_dict(), trained, rtol=0, atol=0)


def test_only_a_models_own_files_and_its_edited_card_go_up(hub, ssn, tokenizer, write, tmp_path):
    write("ssn/chats.jsonl", SECRET)
    ssn.save_pretrained(tmp_path / "ssn", push_to_hub=True)
    tokenizer.save_pretrained(tmp_path / "ssn")
    (card := tmp_path / "ssn/README.md").write_text(card.read_text().replace("## Limits", "## My notes"))
    upload({"ssn": tmp_path / "ssn"}, "other")
    assert hub.repos["model", "someone/other"].keys() == files_in(tmp_path / "ssn").keys() - {"chats.jsonl"}
    assert holding(SECRET, uploaded(hub)) == []
    assert holding("My notes", uploaded(hub)) == ["someone/other/README.md"]


@pytest.mark.parametrize("relative", [False, True])
def test_the_folder_of_an_encoder_is_not_saved(make_scorer, encoder_folder, tmp_path, monkeypatch, relative):
    monkeypatch.chdir(tmp_path)
    source = shutil.copytree(encoder_folder, Path("" if relative else tmp_path, PLACE, "encoder"))
    parts = make_scorer(AutoModel.from_pretrained(source)), AutoTokenizer.from_pretrained(source)
    shutil.rmtree(source)
    for part in parts:
        part.save_pretrained(first := tmp_path / PLACE / "first")
    AutoModel.from_pretrained(first).save_pretrained(tmp_path / PLACE / "second")
    assert holding(PLACE, files_in(tmp_path)) == []


def test_the_hub_id_of_an_encoder_is_its_base_model(hub, make_scorer, encoder_folder, tmp_path):
    hub.repos["model", "maker/encoder"] = files_in(encoder_folder)
    make_scorer(AutoModel.from_pretrained("maker/encoder")).save_pretrained(tmp_path / "first")
    AutoModel.from_pretrained(tmp_path / "first").save_pretrained(tmp_path / "second")
    assert ModelCard.load(tmp_path / "second/README.md").data.base_model == "maker/encoder"


def test_resuming_drops_the_dialogues_that_an_older_log_quotes(build, tmp_path):
    build(True).train()
    path = tmp_path / "mine/checkpoint-1/trainer_state.json"
    quoting = [{"step": 1, "loss": 1.0, "samples": [{"context": [SECRET]}]}]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"log_history": quoting}))
    build(True).train(resume_from_checkpoint=str(path.parent))
    assert holding(SECRET, files_in(tmp_path / "mine/checkpoint-2")) == []


@pytest.mark.parametrize("gan", [False, True])
def test_files_follow_the_umask_and_saving_again_widens_none(build, tmp_path, request, gan):
    def modes():
        return {path: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*") if path.is_file()}

    before = os.umask(0o027)
    request.addfinalizer(lambda: os.umask(before))
    for expected in (0o640, 0o600):
        (trainer := build(gan)).train()
        trainer.save_model()
        assert set(modes().values()) == {expected}
        for path in modes():
            path.chmod(0o600)

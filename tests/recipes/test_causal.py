"""`hf-ssn train acts` with its default kind of generator, on a tiny stand-in for the pretrained model."""

import json
import logging
from unittest.mock import Mock

import pytest
from transformers import AutoTokenizer, Trainer, TrainingArguments

from hf_ssn import GeneratorTrainer, load_dialogues
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.acts import chat_turns
from hf_ssn.data_scripts.corpora.demo import demo_dialogues
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.recipes import launch
from hf_ssn.recipes.language_models import GeneratorSettings
from hf_ssn.training.gan.policies.causal import ChatCollator
from hf_ssn.ui.chat import offers
from hf_ssn.ui.contents import find_models

SHORT = ["--max-steps", "4", "--save-steps", "2", "--per-device-train-batch-size", "4", "--max-utterance-tokens", "8"]


@pytest.fixture(autouse=True)
def tiny(causal_folder, monkeypatch):
    monkeypatch.setattr("hf_ssn.recipes.causal.BACKBONE", str(causal_folder))
    monkeypatch.setattr("hf_ssn.evaluation.generators.CAUSAL_REPLIES", 8)


@pytest.fixture
def lessons(write_jsonl):
    """Only the tutor has acts, unless `labelled` says otherwise."""

    def lessons(labelled=("assistant",)):
        records = []
        for number, dialogue in enumerate(demo_dialogues(80)):
            messages = [{"role": "system", "content": f"Problem {number}."}]
            for turn, (text, act) in enumerate(zip(dialogue["utterances"], dialogue["acts"], strict=True)):
                role = ("user", "assistant")[turn % 2]
                act = "hint+praise" if (number, turn) == (3, 1) else f"{role}_{act}"
                messages.append({"role": role, "content": text, "act": act if role in labelled else None})
            records.append({"messages": messages})
        return write_jsonl(records)

    return lessons


@pytest.fixture
def learned(monkeypatch):
    """The prompts that the generator trains on."""
    prompts, collate = [], ChatCollator.__call__
    monkeypatch.setattr(
        ChatCollator, "__call__", lambda self, rows: prompts.extend(r.prompt for r in rows) or collate(self, rows)
    )
    return prompts


def train(source, folder, *options):
    return main(["train", "acts", "--data", str(source), "--output-dir", str(folder), *SHORT, *map(str, options)])


def test_the_reply_limit_follows_from_the_corpus_before_the_model_has_a_template(causal_folder, data):
    tokenizer, dialogues = AutoTokenizer.from_pretrained(causal_folder), data["train"]
    assert (
        32 <= GeneratorSettings().limits(tokenizer, dialogues, chat_turns(dialogues, None))["max_utterance_tokens"] < 99
    )


def config_of(folder):
    return json.loads((folder / "generator/config.json").read_text())


def test_it_learns_the_side_with_acts_and_its_system_messages_and_sets_rare_acts_aside(
    lessons, learned, tmp_path, capsys, caplog, hub
):
    source, run = lessons(), tmp_path / "run"
    assert train(source, run, "--push-to-hub") == 0
    printed = capsys.readouterr()
    assert "too rare to learn: hint+praise (1)" in caplog.text
    assert (config_of(run)["model_type"], "hint+praise" in config_of(run)["acts"]) == ("llama", False)
    assert learned and all(len(prompt.context) % 2 and prompt.system.startswith("Problem") for prompt in learned)
    assert set(json.loads(printed.out)["validation"]["each_act_sampled"]["act_accuracy_by_act"]) == set(
        config_of(run)["acts"]
    )
    assert {"chat_template.jinja", "README.md"} <= hub.repos["model", "someone/run"].keys()
    saved = [path.read_bytes() for path in run.rglob("*") if path.is_file()]
    assert not any(secret.encode() in content for content in saved for secret in (str(tmp_path.parent), "Problem 1"))

    act = config_of(run)["acts"][0]
    assert main(["evaluate", str(run / "generator"), "--data", str(source)]) == 0
    assert json.loads(capsys.readouterr().out)["perplexity"] > 1
    assert main(["reply", str(run / "generator"), "--system", "Be kind.", "--act", act, "--best-of", "2", "Hi."]) == 0
    [offer] = offers(find_models(run), ["Hello."], [act], sample=True)
    assert "".join(text for text, _ in offer["tokens"]) == offer["reply"] != ""


def test_one_side_is_learned_when_asked(lessons, learned, tmp_path, capsys):
    source = lessons(("user", "assistant"))
    assert train(source, tmp_path / "run", "--speaker", "user") == 0
    assert {act.partition("_")[0] for act in config_of(tmp_path / "run")["acts"]} == {"user"}
    assert {len(prompt.context) % 2 for prompt in learned} == {0}
    words = [
        "train",
        "acts",
        "--data",
        str(source),
        "--max-steps",
        "1",
        "--start.generator",
        str(tmp_path / "run/generator"),
    ]
    assert main([*words, "--output-dir", str(tmp_path / "more")]) == 0
    assert (config_of(tmp_path / "more")["speaker"], {len(prompt.context) % 2 for prompt in learned}) == ("user", {0})
    assert train(source, tmp_path / "other", "--speaker", "tutor") == 2
    assert "No turn of the training split is by 'tutor'" in capsys.readouterr().err
    assert not (tmp_path / "other").exists()


def test_a_discriminator_with_another_tokenizer_is_refused_before_training(
    corpus_file, discriminator, tokenizer, tmp_path, capsys
):
    for part in (discriminator, tokenizer):
        part.save_pretrained(tmp_path / "critic")
    assert train(corpus_file, tmp_path / "run", "--start.discriminator", tmp_path / "critic") == 2
    assert "has the generator's tokenizer" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_one_command_tags_and_trains(lessons, learned, corpus_file, encoder_folder, tmp_path, capsys):
    source, run = lessons(()), tmp_path / "run"
    assert train(source, run) == 2
    assert "--acts-from" in capsys.readouterr().err
    assert train(source, run, "--acts-from", corpus_file, "--encoder", encoder_folder) == 0
    assert train(source, tmp_path / "again", "--tagger", run / "tagger") == 0
    assert config_of(run)["acts"] == config_of(tmp_path / "again")["acts"]
    assert {"inform", "question", "directive", "commissive"} >= set(config_of(run)["acts"]) != set()
    assert {len(prompt.context) % 2 for prompt in learned} == {1}
    assert train(lessons(), tmp_path / "mixed", "--tagger", run / "tagger") == 2
    assert "acts of its own" in capsys.readouterr().err


@pytest.mark.parametrize("stage", ["pretraining", "likelihood", "adversarial"])
@pytest.mark.slow
def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(corpus_file, tmp_path, monkeypatch, stage):
    save = Trainer._save_optimizer_and_scheduler

    def dying(self, output_dir):
        if output_dir.endswith(f"{stage}/checkpoint-4"):
            raise SystemExit
        save(self, output_dir)

    with monkeypatch.context() as patched, pytest.raises(SystemExit):
        patched.setattr(Trainer, "_save_optimizer_and_scheduler", dying)
        train(corpus_file, tmp_path / "killed")
    assert train(corpus_file, tmp_path / "killed") == train(corpus_file, tmp_path / "unbroken") == 0
    for name in ("generator", "discriminator"):
        killed, unbroken = (tmp_path / run / name / "model.safetensors" for run in ("killed", "unbroken"))
        assert killed.read_bytes() == unbroken.read_bytes()


@pytest.mark.parametrize(
    ("size", "changes", "form"),
    [
        (None, {}, "causal"),
        (None, {"lora-rank": "4", "rollouts": "2"}, "causal"),
        (None, {"backbone": "gru"}, ""),
        (None, {"decoder-hidden-size": "8"}, ""),
        ("paper", {}, ""),
    ],
)
def test_the_gru_is_trained_by_name_by_its_own_settings_and_at_the_paper_s_size(
    corpus_file, tmp_path, caplog, size, changes, form
):
    with caplog.at_level(logging.INFO):
        run, _ = launch.prepare("acts", lambda: load_dialogues(corpus_file), tmp_path, size, changes, False)
    assert (run.recipe.form, "backbone" in run.settings["start"]) == (form, False)


@pytest.fixture
def stopped(corpus_file, tmp_path, monkeypatch):
    """The command of a run that was stopped in its first stage, on a copy of the corpus."""
    (source := tmp_path / "chats.jsonl").write_bytes(corpus_file.read_bytes())
    command = ["train", "acts", "--data", str(source), "--output-dir", str(tmp_path / "run"), *SHORT]
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "save_state", Mock(side_effect=KeyboardInterrupt))
        assert main(command) == 130
    return command


def test_a_cut_optimizer_state_is_named_and_the_advice_works(stopped, tmp_path, capsys):
    [state] = tmp_path.glob("run/training/acts/pretraining/*/optimizer.pt")
    state.write_bytes(state.read_bytes()[:-100])
    assert main(stopped) == 2
    assert capsys.readouterr().err.endswith("cut short. Copy it again, or delete it to go on without its state.\n")
    state.unlink()
    assert main([*stopped, "--shared-samples", "false"]) == 0


def test_a_stopped_run_takes_its_own_file_read_anew_and_no_other(stopped, tmp_path, monkeypatch, caplog, capsys):
    content = (source := tmp_path / "chats.jsonl").read_text()
    source.write_text(content.replace("coffee", "cocoa"))
    assert main(stopped) == 2
    assert "other settings or data" in capsys.readouterr().err
    source.write_text(content)
    monkeypatch.setattr("hf_ssn.data_scripts.schema._utterances", lambda texts: [f"{text}!" for text in texts])
    assert main(stopped) == 0
    assert "now reads differently" in caplog.text


def test_no_kernel_is_asked_of_the_hub(causal, causal_folder, data, tmp_path):
    assert not load_encoder(str(causal_folder), generates=True)[0].use_kernels
    model, tokenizer = causal
    args = TrainingArguments(tmp_path, use_cpu=True)
    GeneratorTrainer(model, args, processing_class=tokenizer, train_dataset=data["train"])
    assert not model.use_kernels

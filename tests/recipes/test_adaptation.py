"""`hf-ssn train coherence`, with a tiny scorer in the ready one's place."""

import logging
import shutil

import pytest
import torch
import transformers

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.corpora.demo import demo_dialogues
from hf_ssn.recipes import launch
from hf_ssn.recipes.adaptation import ADAPTATION
from hf_ssn.recipes.coherence import COHERENCE

REFUSAL = "That is not our business."


@pytest.fixture
def train(tiny_ready, write_jsonl, tmp_path):
    def train(records, *options):
        source = write_jsonl(
            {key: own[key] for key in ("utterances", "messages", "label") if key in own} for own in records
        )
        return main(["train", "coherence", "--data", str(source), "--output-dir", str(tmp_path / "run"), *options])

    return train


def labelled_chats():
    """In every other chat the first reply is one that this user calls broken."""
    for number, chat in enumerate(demo_dialogues(100)):
        texts = [f"{chat['utterances'][0]} {number}", REFUSAL if number % 2 else chat["utterances"][1]]
        yield {
            "messages": [
                {"role": "user", "content": texts[0]},
                {"role": "assistant", "content": texts[1], "label": "bad" if number % 2 else "good"},
            ]
        }


@pytest.mark.parametrize("after", [0.9, 0.1])
def test_the_adaptation_is_kept_only_if_held_out_dialogues_gain(train, tiny_ready, tmp_path, monkeypatch, after):
    figures = iter([0.5, after])
    monkeypatch.setattr("hf_ssn.recipes.adaptation.separation", lambda *_: next(figures))
    assert train(demo_dialogues(50), "--max-steps", "2") == 0
    model = hf_ssn.CoherenceScorer(tmp_path / "run/ssn", device="cpu").model
    assert model.config.provenance["adaptation"] == {"kept": after > 0.5, "before": 0.5, "after": after}
    assert all(map(torch.equal, model.parameters(), tiny_ready.model.parameters())) == (after < 0.5)


def test_it_learns_from_a_user_s_labels(train, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "hf_ssn"):
        assert train(labelled_chats(), "--learning-rate", "0.02", "--num-train-epochs", "4") == 0
    assert "100 dialogues have labels in" in caplog.text
    chats = [own["messages"] for own in labelled_chats()]
    found = hf_ssn.CoherenceScorer(tmp_path / "run/ssn", device="cpu").diagnose(chats)
    assert (
        sum((own["score"] < 0.5) == (chat[1]["content"] == REFUSAL) for own, chat in zip(found, chats, strict=True))
        >= 95
    )


def test_a_column_that_may_be_about_something_else_is_left_out_unless_it_is_named(train, caplog, capsys):
    topics = [chat | {"label": ("food", "travel")[number % 2]} for number, chat in enumerate(demo_dialogues(50))]
    assert train(topics, "--label-column", "label") == 2
    assert "--broken food" in capsys.readouterr().err
    assert train(topics, "--max-steps", "1") == 0
    assert "Training without labels" in caplog.text


def test_a_stopped_run_resumes_to_the_same_weights(train, tmp_path):
    options = ["--max-steps", "4", "--save-steps", "2", "--save-total-limit", "2", "--bf16", "false"]
    assert train(demo_dialogues(50), *options) == 0
    stage = tmp_path / "run/training/coherence/joint"
    whole = (stage / "model/adapter_model.safetensors").read_bytes()
    for folder in (stage / "checkpoint-4", stage / "model", stage / "chosen", tmp_path / "run/ssn"):
        shutil.rmtree(folder)
    (stage.parent / "finished").unlink()
    assert train(demo_dialogues(50), *options) == 0
    assert (stage / "model/adapter_model.safetensors").read_bytes() == whole


def test_a_stopped_run_refuses_other_labels(train, tmp_path, capsys):
    chats = list(labelled_chats())
    assert train(chats, "--max-steps", "1") == 0
    (tmp_path / "run/training/coherence/finished").unlink()
    chats[0]["messages"][1]["label"] = "bad"
    assert train(chats, "--max-steps", "1") == 2
    assert "The labels have changed" in capsys.readouterr().err


def test_another_causal_backbone_gives_a_scorer_of_the_same_kind(train, causal_folder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(causal_folder)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), n_embd=16, n_layer=2, n_head=2, n_positions=128)
    for part in (transformers.GPT2LMHeadModel(config), tokenizer):
        part.save_pretrained(tmp_path / "gpt2")
    assert train(demo_dialogues(50), "--backbone", str(tmp_path / "gpt2"), "--max-steps", "2") == 0
    shutil.rmtree(tmp_path / "gpt2")
    scorer = hf_ssn.CoherenceScorer(tmp_path / "run/ssn", device="cpu")
    assert (type(scorer.model), scorer.model.config.backbone_config.model_type) == (hf_ssn.CausalSSN, "gpt2")
    assert 0 < scorer.diagnose(["A tea, please. " * 60, "Small or large? " * 60] * 3)["score"] < 1


def test_too_few_dialogues_another_language_and_an_encoder_are_refused(train, encoder_folder, tmp_path, capsys):
    assert train(demo_dialogues(49)) == 2
    assert "49 dialogues have a reply, and it takes 50" in capsys.readouterr().err
    assert train({"utterances": [f"Где мой заказ {n}?", "Назовите ваш номер."]} for n in range(80)) == 2
    assert "multilingual --encoder" in capsys.readouterr().err
    assert train(demo_dialogues(50), "--backbone", str(encoder_folder)) == 2
    assert "For an encoder, pass --encoder" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def recipe_for(data, folder, overwrite=False, **changes):
    return launch.prepare("coherence", lambda: data, folder, None, changes, overwrite)[0]


@pytest.mark.parametrize("name", ["encoder", "max_utterance_tokens", "damaged_share"])
def test_a_setting_of_a_new_scorer_trains_one(data, tmp_path, name):
    assert recipe_for(data, tmp_path, max_steps="1").recipe is ADAPTATION
    assert recipe_for(data, tmp_path, **{name: "1"}).recipe is COHERENCE


def test_a_stopped_run_goes_on_in_the_form_in_which_it_began(data, tmp_path):
    recipe_for(data, tmp_path / "adapted").open(["ssn"])
    assert recipe_for(data, tmp_path / "adapted").recipe is ADAPTATION

    (run := recipe_for(data, tmp_path / "new", encoder="any")).settings["start"].clear()
    run.identity["settings"]["start"].clear()  # As format 1 began a run that named no encoder.
    run.open(["ssn"])
    assert recipe_for(data, tmp_path / "new").recipe is COHERENCE
    run.finish(["ssn"])
    assert recipe_for(data, tmp_path / "new", overwrite=True).recipe is ADAPTATION

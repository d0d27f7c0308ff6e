import json
import shutil
from unittest.mock import Mock

import pytest
from transformers import LlamaConfig, LlamaForCausalLM, Trainer

from hf_ssn import SSNTrainer, load_dialogues, train_tokenizer
from hf_ssn.cli.main import main
from hf_ssn.modeling.layers import DialogueModel
from hf_ssn.modeling.loading import load_model
from hf_ssn.recipes import launch
from hf_ssn.recipes.acts import ACTS
from hf_ssn.recipes.settings import defaults

SHORT = {"max_steps": 4, "save_steps": 2, "per_device_train_batch_size": 8}
TINY = {**SHORT, "embedding_size": 8, "max_utterance_tokens": 8}


@pytest.fixture
def train(corpus_file):
    def train(folder, recipe="acts", overwrite=False, source=corpus_file, base=TINY, **changes):
        launch.train(*launch.prepare(recipe, lambda: load_dialogues(source), folder, "demo", base | changes, overwrite))
        return results(folder)

    return train


def results(folder):
    return {path.parent.name: path.read_bytes() for path in folder.glob("*/model.safetensors")}


@pytest.fixture
def kill_at(monkeypatch):
    """Stop a run as it writes a stage's last checkpoint: after the weights, before the optimiser."""

    def arm(stage):
        save = Trainer._save_optimizer_and_scheduler

        def dying(self, output_dir):
            if output_dir.endswith(f"{stage}/checkpoint-4"):
                monkeypatch.undo()
                raise KeyboardInterrupt
            save(self, output_dir)

        monkeypatch.setattr(Trainer, "_save_optimizer_and_scheduler", dying)
        return pytest.raises(KeyboardInterrupt)

    return arm


def test_a_run_killed_in_every_stage_resumes_to_the_same_weights(train, kill_at, tmp_path):
    for stage in ("likelihood", "pretraining", "adversarial"):
        with kill_at(stage):
            train(tmp_path / "killed")
        assert not results(tmp_path / "killed")
    with pytest.raises(ValueError, match="unfinished run with other settings or data"):
        train(tmp_path / "killed", seed=1)
    resumed = train(tmp_path / "killed")
    assert sorted(resumed) == ["discriminator", "generator"]
    assert resumed == train(tmp_path / "unbroken")


def test_correcting_a_stage_that_has_not_begun_keeps_those_before_it(train, kill_at, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_ssn.recipes.acts.reward_of", None)
    with pytest.raises(TypeError):
        train(tmp_path / "run")
    monkeypatch.undo()
    trained = (tmp_path / "run/training/acts/likelihood/model").stat().st_mtime_ns
    corrected = {"adversarial.learning_rate": 1e-4}
    with kill_at("adversarial"):
        train(tmp_path / "run", **corrected)
    with pytest.raises(ValueError, match="unfinished run with other settings"):
        train(tmp_path / "run")
    assert train(tmp_path / "run", **corrected) == train(tmp_path / "unbroken", **corrected)
    assert (tmp_path / "run/training/acts/likelihood/model").stat().st_mtime_ns == trained


def test_a_finished_run_is_replaced_only_when_asked_and_only_by_a_finished_one(train, kill_at, tmp_path):
    first = train(tmp_path, "ssn")
    with pytest.raises(ValueError, match="already holds a finished run"):
        train(tmp_path, "ssn")
    with kill_at("order"):
        train(tmp_path, "ssn", overwrite=True, seed=1)
    assert results(tmp_path) == first
    assert train(tmp_path, "ssn", overwrite=True, seed=1) != first


@pytest.mark.parametrize("shared", [False, True])
def test_a_replaced_runs_models_go_unless_another_recipe_wrote_them(train, tmp_path, shared):
    train(tmp_path, "open-domain", method="ssn", rollouts=0, max_steps=1)
    if shared:
        train(tmp_path, "ssn", overwrite=True, max_steps=1)
    train(tmp_path, "open-domain", overwrite=True, method="mle", max_steps=1)
    assert (tmp_path / "ssn").exists() == shared


def put_own_model(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(b"mine")


def test_a_replaced_runs_model_stays_if_the_user_has_put_another_there(train, tmp_path):
    train(tmp_path, "open-domain", method="ssn", rollouts=0, max_steps=1)
    put_own_model(tmp_path / "ssn")
    assert train(tmp_path, "open-domain", overwrite=True, method="mle", max_steps=1)["ssn"] == b"mine"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_model_that_is_put_beside_a_stopped_run_is_not_replaced(train, kill_at, tmp_path, overwrite):
    with kill_at("order"):
        train(tmp_path, "ssn", overwrite)
    put_own_model(tmp_path / "ssn")
    with pytest.raises(ValueError, match="ssn has appeared or changed"):
        train(tmp_path, "ssn", overwrite)
    assert results(tmp_path) == {"ssn": b"mine"}
    assert (tmp_path / "training/ssn/order/checkpoint-2").exists()


def test_a_model_that_appears_in_training_is_replaced_only_when_asked(train, tmp_path, monkeypatch):
    monkeypatch.setattr(SSNTrainer, "save_state", lambda self: put_own_model(tmp_path / "ssn"))
    with pytest.raises(ValueError, match="or add --overwrite"):
        train(tmp_path, "ssn")
    assert results(tmp_path) == {"ssn": b"mine"}
    monkeypatch.setattr(SSNTrainer, "mean_loss", None)
    assert train(tmp_path, "ssn", overwrite=True)["ssn"] != b"mine"


@pytest.mark.parametrize("case", ["plain", "overwrite", "format 1"])
def test_a_run_killed_while_it_is_measured_finishes_without_training(corpus_file, tmp_path, monkeypatch, case):
    command = ["train", "ssn", "--data", str(corpus_file), "--output-dir", str(tmp_path), "--max-steps", "1"]
    command += ["--overwrite"] if case == "overwrite" else []
    with monkeypatch.context() as killed:
        killed.setattr("hf_ssn.cli.training.report", Mock(side_effect=KeyboardInterrupt))
        assert main(command) == 130
    assert not results(tmp_path)
    if case == "format 1":
        shutil.copytree(tmp_path / "training/ssn/order/model", tmp_path / "ssn")
        (tmp_path / "training/ssn/finished").write_text('["ssn"]')
    monkeypatch.setattr(SSNTrainer, "mean_loss", None)
    assert main(command) == 0
    assert "order_accuracy" in (tmp_path / "ssn/README.md").read_text()
    assert main(command[:8]) == 2


def test_a_record_names_no_file_and_one_of_format_1_still_matches(train, kill_at, write, tmp_path):
    vectors, record = str(write("glove.txt", "please" + " 9" * 8)), tmp_path / "training/ssn/settings.json"
    with kill_at("order"):
        train(tmp_path, "ssn", word_level=True, vectors=vectors)
    assert "glove" not in record.read_text()
    with pytest.raises(ValueError, match="other settings"):
        train(tmp_path, "ssn", word_level=True, vectors=shutil.copy(vectors, tmp_path / "other.txt"))
    stored = json.loads(record.read_text())
    stored["settings"]["embeddings"]["vectors"] = vectors
    stored["settings"]["order"] |= {"label_smoothing_factor": 0.1, "do_train": False}  # Accepted then, and ignored.
    record.write_text(json.dumps(stored))
    assert list(train(tmp_path, "ssn", word_level=True, vectors=vectors)) == ["ssn"]


@pytest.mark.parametrize(
    ("recipe", "stage", "options"),
    [
        ("ssn", "order", {}),
        ("acts", "likelihood", {}),
        ("acts", "pretraining", {}),
        ("acts", "likelihood", {"lora_rank": 2}),
        ("open-domain", "likelihood", {"method": "mle"}),
    ],
)
def test_a_stage_resumes_with_its_own_tokenizer_and_config(
    train, kill_at, tokenizer, tmp_path, monkeypatch, recipe, stage, options
):
    if "lora_rank" in options:
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        for part in (LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)), tokenizer):
            part.save_pretrained(tmp_path / "backbone")
        options = {**options, "backbone": tmp_path / "backbone"}
    unbroken = train(tmp_path / "unbroken", recipe, **options)
    with kill_at(stage):
        train(tmp_path / "killed", recipe, **options)
    monkeypatch.setattr("hf_ssn.recipes.tokenizers.train_tokenizer", lambda *_, **__: train_tokenizer(["other"]))
    monkeypatch.setattr("hf_ssn.recipes.acts.meta_values", lambda *_: {"other": ["one"]})
    assert train(tmp_path / "killed", recipe, **options) == unbroken
    for path in (tmp_path / "unbroken").glob("*/*.json"):
        if path.name != "tokenizer_config.json":
            assert (tmp_path / "killed" / path.parent.name / path.name).read_text() == path.read_text()


def test_a_model_folder_of_the_users_own_is_not_overwritten(train, tmp_path):
    (tmp_path / "generator").mkdir()
    with pytest.raises(ValueError, match="--overwrite"):
        train(tmp_path)


def test_a_run_starts_from_trained_models_and_adds_the_ssn_and_rollouts(train, tmp_path):
    train(tmp_path / "first", "ssn")
    first = train(tmp_path / "first")
    starts = {f"start.{name}": tmp_path / "first" / name for name in first}
    second = train(tmp_path / "second", base=SHORT, rollouts=2, **starts)
    assert [stage.parent.name for stage in (tmp_path / "second").glob("training/acts/*/model")] == ["adversarial"]
    assert (tmp_path / "second/training/acts/adversarial/model/ssn/config.json").exists()
    assert second["generator"] != first["generator"]
    assert results(tmp_path / "first") == first


def test_data_that_a_recipe_cannot_learn_from_is_refused(train, write_jsonl, tmp_path):
    source = write_jsonl([{"utterances": ["Hello.", "Hi."], "split": "train"}])
    with pytest.raises(ValueError, match="needs replies with acts"):
        train(tmp_path, source=source)
    with pytest.raises(ValueError, match="Too little data to learn from"):
        train(tmp_path, "ssn", source=source)


@pytest.mark.parametrize("recipe", ["acts", "ssn"])
def test_a_word_vocabulary_starts_from_a_file_of_vectors(train, write, tmp_path, recipe):
    vectors = write("glove.txt", "please" + " 9" * 8)
    train(tmp_path, recipe, word_level=True, vectors=str(vectors))
    for name in ["generator", "discriminator"] if recipe == "acts" else ["ssn"]:
        model, tokenizer = load_model(tmp_path / name, DialogueModel)
        assert model.get_input_embeddings().weight[tokenizer.get_vocab()["please"]].min() > 8.5


@pytest.mark.parametrize("rank", [0, 2])
def test_a_backbone_trains_whole_or_through_lora_and_loads_without_it(train, data, backbone, tokenizer, tmp_path, rank):
    for part in (backbone, tokenizer):
        part.save_pretrained(tmp_path / "backbone")
    train(tmp_path, backbone=str(tmp_path / "backbone"), lora_rank=rank, rollouts=rank // 2, random_act_share=0.5)
    before, after = backbone.state_dict(), load_model(tmp_path / "generator", DialogueModel)[0].backbone.state_dict()
    assert after.keys() == before.keys()
    moved = [name for name in before if not before[name].equal(after[name])]
    assert any(".q" in name for name in moved)
    assert any("norm" in name for name in moved) == (not rank)
    changes = {"start.generator": str(tmp_path / "generator")}
    again, _ = launch.prepare("acts", lambda: data, tmp_path, None, changes, False)
    assert again.settings["adversarial"] == defaults(ACTS, "backbone")["adversarial"]


@pytest.mark.parametrize(
    ("native", "changes", "expected"),
    [(True, {}, True), (False, {}, False), (True, {"bf16": "false"}, False), (True, {"fp16": "true"}, False)],
)
def test_an_encoder_trains_in_bfloat16_where_the_hardware_has_it(
    monkeypatch, data, tmp_path, native, changes, expected
):
    monkeypatch.setattr("hf_ssn.recipes.run.has_bfloat16", lambda: native)
    run, _ = launch.prepare("coherence", lambda: data, tmp_path, None, changes | {"use_cpu": True}, False)
    assert run.arguments("joint").bf16 == expected

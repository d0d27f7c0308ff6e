import pytest
from transformers import Trainer

from hf_ssn import load_dialogues
from hf_ssn.modeling.auto import MODELS
from hf_ssn.modeling.loading import load_model
from hf_ssn.recipes import launch
from hf_ssn.recipes.acts import ACTS
from hf_ssn.recipes.settings import defaults

TINY = {
    "max_steps": 4,
    "save_steps": 2,
    "embedding_size": 8,
    "max_utterance_tokens": 8,
    "per_device_train_batch_size": 8,
}


@pytest.fixture
def train(corpus_file):
    def train(folder, recipe="acts", overwrite=False, source=corpus_file, **changes):
        launch.train(*launch.prepare(recipe, lambda: load_dialogues(source), folder, "demo", TINY | changes, overwrite))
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


def test_a_model_folder_of_the_users_own_is_not_overwritten(train, tmp_path):
    (tmp_path / "generator").mkdir()
    with pytest.raises(ValueError, match="--overwrite"):
        train(tmp_path)


def test_a_run_starts_from_trained_models_and_adds_the_ssn_and_rollouts(train, tmp_path):
    train(tmp_path / "first", "ssn")
    first = train(tmp_path / "first")
    starts = {f"start.{name}": tmp_path / "first" / name for name in first}
    second = train(tmp_path / "second", rollouts=2, **starts)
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
        model, tokenizer = load_model(tmp_path / name, *MODELS)
        assert model.get_input_embeddings().weight[tokenizer.get_vocab()["please"]].min() > 8.5


@pytest.mark.parametrize("rank", [0, 2])
def test_a_backbone_trains_whole_or_through_lora_and_loads_without_it(train, data, backbone, tokenizer, tmp_path, rank):
    for part in (backbone, tokenizer):
        part.save_pretrained(tmp_path / "backbone")
    train(tmp_path, backbone=str(tmp_path / "backbone"), lora_rank=rank, rollouts=rank // 2, random_act_share=0.5)
    before, after = backbone.state_dict(), load_model(tmp_path / "generator", *MODELS)[0].backbone.state_dict()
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

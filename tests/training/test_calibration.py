import copy

import pytest
from torch.testing import assert_close
from transformers import AutoModel, TrainingArguments

from hf_ssn import CoherenceTrainer
from hf_ssn.evaluation.calibration import fit_score_weights
from hf_ssn.training import coherence_trainer


@pytest.fixture
def build(scorer, tokenizer, data, tmp_path):
    def build(held_out=4, dialogues=20, **changes):
        values = {"use_cpu": True, "max_steps": 3, "save_steps": 1, "learning_rate": 1e-2, **changes}
        return CoherenceTrainer(
            copy.deepcopy(scorer),
            TrainingArguments(tmp_path, per_device_train_batch_size=2, **values),
            processing_class=tokenizer,
            train_dataset=data["train"].select(range(dialogues)),
            eval_dataset=data["validation"].select(range(held_out)) if held_out else None,
        )

    return build


def assert_fitted(model, trainer):
    fitted = fit_score_weights(model.eval(), trainer.processing_class, trainer.held_out, trainer.generic)
    assert model.config.score_weights == pytest.approx(fitted, abs=1e-3)


def test_every_checkpoint_is_fitted_to_its_own_weights_and_training_is_undisturbed(build, tmp_path):
    (trainer := build()).train()
    for step in (1, 2, 3):
        assert_fitted(AutoModel.from_pretrained(tmp_path / f"checkpoint-{step}"), trainer)
    (unsaved := build(save_strategy="no")).train()
    assert_close(unsaved.model.state_dict(), trainer.model.state_dict(), rtol=0, atol=0)
    assert unsaved.model.config.score_weights == trainer.model.config.score_weights


def test_the_best_model_is_fitted_once_it_is_loaded(build):
    trainer = build(eval_strategy="steps", eval_steps=1, load_best_model_at_end=True, metric_for_best_model="rank")
    trainer.compute_metrics = lambda _: {"rank": -trainer.state.global_step}
    trainer.train()
    assert trainer.state.best_global_step == 1
    assert_fitted(trainer.model, trainer)


def test_only_the_last_weights_get_the_whole_fit_and_only_once(build, monkeypatch):
    sizes = []
    monkeypatch.setattr(coherence_trainer, "CHECKPOINT_REPLIES", 1)
    monkeypatch.setattr(coherence_trainer, "fit_score_weights", lambda *args: sizes.append(len(args[2])) or [0.0] * 4)
    (trainer := build()).train()
    trainer.save_model()
    assert sizes == [2, 2, 4]


def test_without_an_evaluation_set_some_training_dialogues_are_held_out(build):
    (trainer := build(held_out=0, max_steps=1)).train()
    assert (len(trainer.held_out), trainer.provenance["dialogues"]) == (2, 18)
    assert not any(list(row.utterances) in trainer.held_out for row in trainer.train_dataset)
    assert_fitted(trainer.model, trainer)
    with pytest.raises(ValueError, match="or an eval_dataset"):
        build(held_out=0, dialogues=2)

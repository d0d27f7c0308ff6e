"""`model_init`, hyperparameter search and activation checkpointing, as users of `Trainer` expect them."""

import optuna
import pytest
import torch
from peft import LoraConfig
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, TrainingArguments, set_seed
from transformers.modeling_layers import GradientCheckpointingLayer

import hf_ssn
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS as ACTS


@pytest.fixture
def kinds(make_ssn, make_scorer, make_generator, make_discriminator, encoder_folder, causal_folder, tokenizer):
    """Each kind's trainer, what makes its model, and what makes its other arguments."""
    own = AutoTokenizer.from_pretrained(causal_folder)

    def causal():
        model = AutoModelForCausalLM.from_pretrained(causal_folder, attention_dropout=0.3)
        hf_ssn.add_acts(model, own, ACTS, max_utterance_tokens=6)
        return model

    def tagger():
        return hf_ssn.ActTagger.from_encoder(AutoModel.from_pretrained(encoder_folder), acts=ACTS)

    def reward():
        return {"reward": hf_ssn.LocalReward(make_discriminator(), tokenizer)}

    def lora():
        return {"processing_class": own, "peft_config": LoraConfig(r=2, target_modules=["v_proj"], lora_dropout=0.3)}

    return {
        "ssn": (hf_ssn.SSNTrainer, make_ssn, dict),
        "coherence": (hf_ssn.CoherenceTrainer, make_scorer, dict),
        "tagger": (hf_ssn.TaggerTrainer, tagger, dict),
        "gru": (hf_ssn.GeneratorTrainer, make_generator, dict),
        "gan": (hf_ssn.DialogueGANTrainer, make_generator, reward),
        "causal": (hf_ssn.GeneratorTrainer, causal, lora),
        "causal gan": (hf_ssn.DialogueGANTrainer, causal, lambda: lora() | reward()),
    }


@pytest.fixture
def build(kinds, tokenizer, data, tmp_path):
    def build(kind, with_init=False, **settings):
        (trainer, make, others), few = kinds[kind], data["train"].select(range(8))
        arguments = hf_ssn.DialogueGANArguments if "gan" in kind else TrainingArguments
        values = {"max_steps": 2, "learning_rate": 0.01, "save_strategy": "no", "per_device_train_batch_size": 2}
        set_seed(42)
        given = {"processing_class": tokenizer, "train_dataset": few, "eval_dataset": few.select(range(3))} | others()
        given |= {"model_init": lambda: make()} if with_init else {"model": make()}
        return trainer(args=arguments(tmp_path, use_cpu=True, disable_tqdm=True, **values | settings), **given)

    return build


def weights(trainer):
    return {name: own.clone() for name, own in trainer.model.state_dict().items()}


@pytest.mark.parametrize("kind", ["ssn", "coherence", "tagger", "gru", "gan", "causal", "causal gan"])
def test_with_model_init_each_training_starts_afresh(build, kind):
    trainer = build(kind, with_init=True)
    trainer.train()
    first, loss = weights(trainer), trainer.evaluate()["eval_loss"]
    trainer.train()
    assert_close(weights(trainer), first, rtol=0, atol=0)
    assert trainer.evaluate()["eval_loss"] == loss
    assert not any("lora" in name for name in first)
    assert all(model.config.provenance["dialogues"] == 8 for model, _ in trainer.models_to_save().values())


def test_a_search_may_change_the_model_and_finds_the_better_rate(make_generator, tokenizer, data, tmp_path):
    windows = []

    def model_init(trial):
        return make_generator(context_window=1 + trial.number if trial else 9)

    def objective(metrics):
        windows.append(trainer.context_window)
        return metrics["eval_loss"]

    trainer = hf_ssn.GeneratorTrainer(
        args=TrainingArguments(tmp_path, max_steps=5, use_cpu=True, disable_tqdm=True),
        model_init=model_init,
        processing_class=tokenizer,
        train_dataset=data["train"],
        eval_dataset=data["validation"],
    )
    grid = {"learning_rate": [1e-9, 0.03]}
    best = trainer.hyperparameter_search(
        lambda trial: {"learning_rate": trial.suggest_categorical("learning_rate", grid["learning_rate"])},
        objective,
        n_trials=2,
        backend="optuna",
        sampler=optuna.samplers.GridSampler(grid),
    )
    assert best.hyperparameters == {"learning_rate": 0.03}
    assert windows == [1, 2]


def test_a_trial_gets_the_reference_that_its_arguments_need(build):
    trainer, found = build("gan", with_init=True), []
    trainer.hyperparameter_search(
        lambda trial: {"context_weight": float(trial.number % 2 == 0)},
        lambda metrics: found.append(trainer.model.reference_policy is not None) or 0,
        n_trials=3,
        backend="optuna",
    )
    assert found == [True, False, True]


@pytest.mark.parametrize("kind", ["causal", "causal gan"])
def test_training_again_goes_on_with_new_adapters(build, kind):
    (trainer := build(kind)).train()
    first = weights(trainer)
    trainer.train()
    assert weights(trainer).keys() == first.keys()
    assert any(not torch.equal(own, first[name]) for name, own in weights(trainer).items() if "v_proj" in name)


@pytest.mark.parametrize("option", [{"modules_to_save": ["norm"]}, {"init_lora_weights": "pissa"}, {"bias": "all"}])
def test_adapters_that_change_the_weights_beneath_them_are_refused(causal, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} of peft_config cannot be used"):
        hf_ssn.GeneratorTrainer(causal[0], processing_class=causal[1], peft_config=LoraConfig(**option))


def test_a_trainer_takes_a_model_or_a_model_init(ssn, tokenizer):
    for given in ({}, {"model": ssn, "model_init": lambda: ssn}):
        with pytest.raises(ValueError, match="either a model or a model_init"):
            hf_ssn.SSNTrainer(processing_class=tokenizer, **given)


@pytest.mark.parametrize("kind", ["coherence", "tagger", "causal", "causal gan"])
def test_checkpointing_keeps_fewer_activations_and_gives_the_same_weights(build, kind):
    results, kept = [], []
    for recomputes in (False, True):
        trainer, sizes = build(kind, gradient_checkpointing=recomputes), []
        with torch.autograd.graph.saved_tensors_hooks(lambda own, to=sizes: to.append(own.numel()) or own, lambda x: x):
            trainer.train()
        results.append(weights(trainer))
        kept.append(sum(sizes))
    assert_close(*results)
    assert kept[1] < kept[0]
    assert trainer.args.gradient_checkpointing
    assert trainer.accelerator.ddp_handler is None or trainer.accelerator.ddp_handler.find_unused_parameters
    assert not any("forward" in vars(m) for m in trainer.model.modules() if isinstance(m, GradientCheckpointingLayer))


@pytest.mark.parametrize("kind", ["ssn", "gru", "gan"])
def test_checkpointing_is_refused_without_a_backbone(build, kind):
    with pytest.raises(ValueError, match="checkpointing cannot be used: only a pretrained backbone"):
        build(kind, gradient_checkpointing=True)

"""Resuming, and `load_best_model_at_end`, bring back every weight."""

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import TrainerCallback, TrainingArguments

import hf_ssn
from hf_ssn.data_scripts.schema import DAILYDIALOG_ACTS as ACTS
from hf_ssn.modeling.errors import InputError

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
SHORT = {"use_cpu": True, "max_steps": 3, "save_steps": 1, "disable_tqdm": True, "learning_rate": 1e-2}
EVALUATED = {"eval_strategy": "steps", "eval_steps": 1, "load_best_model_at_end": True}
BACKBONES = {
    "gpt_neox": {},
    "mixtral": {"num_key_value_heads": 2, "num_local_experts": 2},
    "llama": {"tie_word_embeddings": True},
    "nomic_bert": {},
}


class Snapshots(TrainerCallback):
    def __init__(self):
        self.weights = {}

    def on_save(self, args, state, control, model, **kwargs):
        self.weights[state.global_step] = {name: weight.clone() for name, weight in model.state_dict().items()}

    def on_train_end(self, args, state, control, model, **kwargs):
        self.weights["end"] = {name: weight.clone() for name, weight in model.state_dict().items()}


@pytest.fixture
def splits(data, tokenizer):
    few = {"train_dataset": data["train"].select(range(8)), "eval_dataset": data["validation"].select(range(3))}
    return {"processing_class": tokenizer, **few}


@pytest.fixture
def build(tokenizer, splits, tmp_path):
    def build(kind, lora, seed=0, **changes):
        torch.manual_seed(seed)
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **SIZES, **BACKBONES[kind])
        args, seen = TrainingArguments(tmp_path, **SHORT | changes), Snapshots()
        if kind == "nomic_bert":
            model = hf_ssn.ActTagger.from_encoder(transformers.AutoModel.from_config(config), acts=ACTS)
            return hf_ssn.TaggerTrainer(model, args, callbacks=[seen], **splits), seen.weights
        backbone = transformers.AutoModelForCausalLM.from_config(config)
        model = hf_ssn.BackboneGenerator.from_backbone(backbone, tokenizer, ACTS)
        adapters = peft.LoraConfig(r=2, lora_alpha=4, target_modules="all-linear") if lora else None
        return hf_ssn.GeneratorTrainer(model, args, callbacks=[seen], peft_config=adapters, **splits), seen.weights

    return build


CASES = [(kind, lora) for kind in BACKBONES for lora in (False, True) if not (lora and kind == "nomic_bert")]


@pytest.mark.parametrize(("kind", "lora"), CASES)
def test_a_backbone_resumes_whole_and_its_best_checkpoint_is_restored(build, tmp_path, kind, lora):
    options = EVALUATED | {"greater_is_better": True}  # So that the best is not the last.
    trainer, unbroken = build(kind, lora, **options)
    trainer.train()
    assert trainer.state.best_global_step < 3
    assert_close(unbroken["end"], unbroken[trainer.state.best_global_step], rtol=0, atol=0)
    assert any(not torch.equal(weight, unbroken[3][name]) for name, weight in unbroken[1].items())

    trainer, resumed = build(kind, lora, seed=1, **options)
    trainer.train(resume_from_checkpoint=str(tmp_path / "checkpoint-1"))
    assert_close(resumed[3], unbroken[3], rtol=0, atol=0)


@pytest.mark.parametrize("gan", [False, True])
def test_a_checkpoint_that_does_not_fit_is_refused_and_nothing_is_loaded(make_generator, splits, tmp_path, gan):
    def trainer():
        if not gan:
            return hf_ssn.GeneratorTrainer(make_generator(), TrainingArguments(tmp_path, **SHORT), **splits)
        args = hf_ssn.DialogueGANArguments(tmp_path, **SHORT)
        return hf_ssn.DialogueGANTrainer(make_generator(), args, reward=hf_ssn.ConstantReward(), **splits)

    trainer().train()
    path, bias = tmp_path / "checkpoint-3/model.safetensors", "generator.token_bias" if gan else "token_bias"
    whole, fresh = {name: weight.clone() for name, weight in load_file(path).items()}, trainer()
    before = {name: weight.clone() for name, weight in fresh.model.state_dict().items()}
    for weights, message in (
        ({name: weight for name, weight in whole.items() if name != bias}, f"lacks 1 .* such as {bias}"),
        (whole | {"stray": torch.ones(2)}, "has 1 weights that the model has not, such as stray"),
        (whole | {bias: torch.ones(2)}, f"another shape for 1 weights, such as {bias}"),
    ):
        save_file(weights, path)
        with pytest.raises(InputError, match=message):
            fresh.train(resume_from_checkpoint=True)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged or cut short"):
        fresh.train(resume_from_checkpoint=True)
    assert_close(fresh.model.state_dict(), before, rtol=0, atol=0)


def test_resuming_from_the_last_checkpoint_trains_no_further(build):
    trainer, unbroken = build("llama", False, lr_scheduler_type="constant")
    trainer.train()
    trainer, resumed = build("llama", False, seed=1, lr_scheduler_type="constant")
    assert trainer.train(resume_from_checkpoint=True).global_step == 3
    assert_close(resumed["end"], unbroken["end"], rtol=0, atol=0)


@pytest.fixture
def build_gan(make_generator, make_discriminator, tokenizer, splits, tmp_path):
    def build(**changes):
        torch.manual_seed(0)
        reward = hf_ssn.LocalReward(make_discriminator(), tokenizer, balance_acts=True, swap_share=0.1)
        args, seen = hf_ssn.DialogueGANArguments(tmp_path, **SHORT | changes), Snapshots()
        trainer = hf_ssn.DialogueGANTrainer(make_generator(), args, reward=reward, callbacks=[seen], **splits)
        return trainer, seen.weights

    return build


@pytest.mark.parametrize("generator_steps", [0, 1])
@pytest.mark.parametrize("highest", [False, True])
def test_both_phases_of_the_gan_restore_their_best_checkpoint(build_gan, generator_steps, highest):
    trainer, weights = build_gan(generator_steps=generator_steps, greater_is_better=highest, **EVALUATED)
    trainer.train()
    losses = {entry["step"]: entry["eval_loss"] for entry in trainer.state.log_history if "eval_loss" in entry}
    assert losses[3] < losses[1]
    best = 1 if highest else 3
    assert_close(weights["end"], weights[best], rtol=0, atol=0)
    assert trainer.evaluate()["eval_loss"] == losses[best]


def test_evaluating_the_reward_changes_neither_its_training_nor_its_log(build_gan):
    runs = []
    for strategy in ("no", "steps"):
        trainer, weights = build_gan(generator_steps=0, eval_strategy=strategy, eval_steps=1, logging_steps=1)
        trainer.train()
        runs.append((weights["end"], [entry for entry in trainer.state.log_history if "loss" in entry]))
    assert_close(runs[0], runs[1], rtol=0, atol=0)

import pytest
from transformers import TrainingArguments

import hf_ssn


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("label_smoothing_factor", 0.1),
        ("train_sampling_strategy", "sequential"),
        ("average_tokens_across_devices", False),
        ("gradient_checkpointing", True),
        ("neftune_noise_alpha", 5.0),
        ("include_for_metrics", ["loss"]),
        ("include_num_input_tokens_seen", True),
    ],
)
def test_an_argument_that_cannot_work_is_refused(ssn, tokenizer, tmp_path, name, value):
    with pytest.raises(ValueError, match=f"{name.removeprefix('gradient')} cannot be used"):
        hf_ssn.SSNTrainer(ssn, TrainingArguments(tmp_path, **{name: value}), processing_class=tokenizer)


def test_a_loss_function_is_refused(generator, tokenizer):
    with pytest.raises(ValueError, match="compute_loss_func cannot be used"):
        hf_ssn.GeneratorTrainer(generator, processing_class=tokenizer, compute_loss_func=print)


@pytest.mark.parametrize("name", ["max_steps", "num_train_epochs"])
def test_training_for_no_time_is_refused(ssn, tokenizer, data, tmp_path, name):
    args = TrainingArguments(tmp_path, use_cpu=True, **{name: 0})
    with pytest.raises(ValueError, match=f"{name} must be above 0"):
        hf_ssn.SSNTrainer(ssn, args, processing_class=tokenizer, train_dataset=data["train"]).train()


def test_each_of_several_evaluation_sets_gets_its_loss(ssn, tokenizer, data, tmp_path):
    sets, args = {"a": data["validation"], "b": data["test"]}, TrainingArguments(tmp_path, use_cpu=True)
    trainer = hf_ssn.SSNTrainer(ssn, args, processing_class=tokenizer, eval_dataset=sets)
    for name, dialogues in sets.items():
        alone = trainer.evaluate(dialogues)["eval_loss"]
        assert trainer.evaluate()[f"eval_{name}_loss"] == trainer.evaluate(sets)[f"eval_{name}_loss"] == alone

"""Other ways to spend the adversarial stage's time on the same causal model, from the same likelihood checkpoint."""

import random
from dataclasses import replace
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import Trainer, TrainingArguments
from trl import GRPOConfig, GRPOTrainer

import hf_ssn
from benchmarks.papers.parts.time_limit import UNTIL_STOPPED, TimeLimit
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.modeling.chat_template import prompt_ids
from hf_ssn.modeling.devices import best_device
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.saving import save_model
from hf_ssn.recipes.acts import RewardSettings, reward_of
from hf_ssn.recipes.causal import CAUSAL, StartSettings
from hf_ssn.recipes.labelling import shown_acts
from hf_ssn.recipes.language_models import lora_config
from hf_ssn.recipes.settings import defaults

RECIPE = defaults(CAUSAL, "small")
GRPO_CONTEXT = 2
"""TRL reads a context again for each sample, so long ones would waste its time."""
GRPO_TOKENS = 16
"""The classifier judges openings too, so GRPO need not pay for whole replies either."""
GRPO_PROMPTS = 8000
GRPO_RATE = 2e-3


def by_likelihood(stages: Path, training: Dataset, seconds: float, folder: Path) -> int:
    """This and `by_grpo` return how many replies they learned from."""
    model, tokenizer = load_model(stages / "likelihood/model", Generator)
    size, rate = RECIPE["likelihood"]["per_device_train_batch_size"], RECIPE["likelihood"]["learning_rate"] / 2
    args = TrainingArguments(
        str(folder),
        per_device_train_batch_size=size,
        learning_rate=rate,
        data_seed=1,
        logging_steps=20,
        **UNTIL_STOPPED,
    )
    trainer = hf_ssn.GeneratorTrainer(
        model,
        args,
        processing_class=tokenizer,
        train_dataset=shown_acts(training, stages / "pretraining/model"),
        peft_config=lora_config(model, StartSettings()),
        callbacks=[TimeLimit(seconds)],
    )
    trainer.train()
    trainer.save_model()
    return trainer.state.global_step * size


def recipe_trainer(
    model: Any, tokenizer: Any, stages: Path, training: Dataset, folder: Path, **changes: Any
) -> Trainer:
    """That of the recipe's adversarial stage. This and `grpo_trainer` train until they are stopped."""
    critic = stages / "pretraining/model"
    settings: dict[str, Any] = RECIPE["adversarial"] | UNTIL_STOPPED | {"logging_steps": 20}
    return hf_ssn.DialogueGANTrainer(
        model,
        hf_ssn.DialogueGANArguments(str(folder), use_cpu=best_device() == "cpu", **settings | changes),
        reward=reward_of(RewardSettings(**RECIPE["reward"]), critic, None, training),
        processing_class=tokenizer,
        train_dataset=shown_acts(training, critic),
        peft_config=lora_config(model, StartSettings()),
    )


def grpo_trainer(model: Any, tokenizer: Any, stages: Path, training: Dataset, folder: Path, **changes: Any) -> Trainer:
    """The reward is the pre-trained discriminator's probability of the requested act."""
    if changes["bf16"]:
        model.bfloat16()  # TRL samples outside autocast. The adapters stay in float32.
    critic, critic_tokenizer = on_best_device(*load_model(stages / "pretraining/model", hf_ssn.TokenDiscriminator))
    examples, rng = ActExamples(training, GRPO_CONTEXT), random.Random(0)
    drawn = (examples[rng.randrange(len(examples))].prompt for _ in range(min(GRPO_PROMPTS, len(examples))))
    prompts = [replace(prompt, act=rng.choice(model.config.acts), meta={}) for prompt in drawn]
    texts = tokenizer.decode([prompt_ids(tokenizer, model.config, prompt) for prompt in prompts])

    def act_probability(completions: list[str], act: list[str], **kwargs: Any) -> list[float]:
        turns = [(Prompt([], [], own, {}), text) for own, text in zip(act, completions, strict=True)]
        return critic.merits(critic_tokenizer, turns).tolist()

    samples = RECIPE["adversarial"]["num_generations"]
    args = GRPOConfig(
        str(folder),
        per_device_train_batch_size=samples * RECIPE["adversarial"]["per_device_train_batch_size"],
        num_generations=samples,
        max_completion_length=GRPO_TOKENS,
        gradient_checkpointing=False,
        use_cpu=best_device() == "cpu",
        logging_steps=5,
        **UNTIL_STOPPED | changes,
    )
    return GRPOTrainer(
        model,
        act_probability,
        args,
        Dataset.from_dict({"prompt": texts, "act": [prompt.act for prompt in prompts]}),
        processing_class=tokenizer,
        peft_config=lora_config(model, StartSettings()),
    )


def by_grpo(stages: Path, training: Dataset, seconds: float, folder: Path, rate: float, beta: float) -> int:
    model, tokenizer = load_model(stages / "likelihood/model", Generator)
    sampling = model.generation_config.to_dict()
    trainer = grpo_trainer(model, tokenizer, stages, training, folder, learning_rate=rate, beta=beta, bf16=False)
    trainer.add_callback(TimeLimit(seconds))
    trainer.train()
    merged = trainer.model.merge_and_unload()
    merged.generation_config.update(**sampling)
    save_model(merged, tokenizer, folder)
    return trainer.state.global_step * trainer.args.per_device_train_batch_size

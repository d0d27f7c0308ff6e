"""Other ways to spend a `chat` run's time on the same model, with the same adapters and the same dialogues."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments
from trl import GRPOConfig, GRPOTrainer

import hf_ssn
from benchmarks.papers.parts.time_limit import UNTIL_STOPPED, TimeLimit
from hf_ssn.evaluation.generators import examples_for
from hf_ssn.modeling.devices import best_device, has_bfloat16
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.modeling.saving import save_model
from hf_ssn.modeling.speakers import speakers_of
from hf_ssn.recipes.language_models import AdapterSettings, GeneratorSettings, lora_config

GRPO_CONTEXT = 3
"""TRL reads a context again for each sample, so long ones would waste its time."""
GRPO_PROMPTS = 8000


@dataclass
class Rivals:
    """`config` and `settings` are those of the run's generator and of its adversarial stage."""

    backbone: str
    config: PreTrainedConfig
    settings: dict[str, Any]
    training: Dataset
    seconds: float

    def start(self) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
        model, tokenizer = load_encoder(self.backbone, generates=True)
        hf_ssn.as_generator(
            model, tokenizer, **{name: getattr(self.config, name) for name in vars(GeneratorSettings())}
        )
        model.config.speaker = self.config.speaker
        return model, tokenizer

    def _common(self, rate: float) -> dict[str, Any]:
        return UNTIL_STOPPED | {"learning_rate": rate, "bf16": has_bfloat16(), "use_cpu": best_device() == "cpu"}

    def by_likelihood(self, folder: Path, rate: float) -> int:
        """This and `by_grpo` return how many replies they learned from."""
        (model, tokenizer), size = self.start(), 16
        trainer = hf_ssn.GeneratorTrainer(
            model,
            TrainingArguments(str(folder), per_device_train_batch_size=size, logging_steps=20, **self._common(rate)),
            processing_class=tokenizer,
            train_dataset=self.training,
            peft_config=lora_config(model, AdapterSettings()),
            callbacks=[TimeLimit(self.seconds)],
        )
        trainer.train()
        trainer.save_model()
        return trainer.state.global_step * size

    def by_grpo(self, folder: Path, rate: float, beta: float) -> int:
        (model, tokenizer), rng, samples = self.start(), random.Random(0), self.settings["num_generations"]
        examples, size = examples_for(model, self.training), samples * self.settings["per_device_train_batch_size"]
        drawn = (examples[rng.randrange(len(examples))].prompt for _ in range(min(GRPO_PROMPTS, len(examples))))
        chats = (prompt.as_chat("")[-1 - GRPO_CONTEXT : -1] for prompt in drawn)
        prompts = [
            [{"role": role, "content": str(text)} for role, text in zip(speakers_of(chat), chat, strict=True)]
            for chat in chats
        ]
        args = GRPOConfig(
            str(folder),
            per_device_train_batch_size=size,
            num_generations=samples,
            max_completion_length=self.config.max_utterance_tokens,
            beta=beta,
            gradient_checkpointing=False,
            logging_steps=5,
            **self._common(rate),
        )
        sampling = model.generation_config.to_dict()
        trainer = GRPOTrainer(
            model,
            hf_ssn.CoherenceReward(),
            args,
            Dataset.from_dict({"prompt": prompts}),
            processing_class=tokenizer,
            peft_config=lora_config(model, AdapterSettings()),
            callbacks=[TimeLimit(self.seconds)],
        )
        trainer.train()
        merged = trainer.model.merge_and_unload()
        merged.generation_config.update(**sampling)
        save_model(merged, tokenizer, folder)
        return trainer.state.global_step * size

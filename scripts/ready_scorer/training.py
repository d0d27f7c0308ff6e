"""The stages of the ready scorer's training. Each saves an adapter with the heads, from which the next goes on."""

from collections.abc import Callable
from pathlib import Path
from random import Random

import torch
from peft import PeftModel
from transformers import AutoModel, AutoTokenizer, TrainingArguments, set_seed

from hf_ssn.data_scripts.corruptions.lessons import Lesson
from hf_ssn.modeling.devices import best_device, has_bfloat16
from hf_ssn.modeling.modeling_causal_ssn import CausalSSN
from hf_ssn.modeling.transcripts import Transcriber
from hf_ssn.training.lesson_batches import Case, cases_of, packed, token_count
from hf_ssn.training.lesson_trainer import LessonTrainer, with_adapter
from hf_ssn.training.saving.checkpoints import last_checkpoint

BACKBONE, REVISION = "HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951"
LAYERS = 22
"""Of 32. The top ones turn what the model knows into the next token, and tell less about the chat."""
ROW_TOKENS = 1300
LEARNING_RATE = 3.5e-4
FEWEST_STEPS_AT_FULL_RATE = 120
"""A shorter stage has too few steps to settle again, so it learns at half the rate."""


def untrained() -> CausalSSN:
    options = {"dtype": torch.float32, "num_hidden_layers": LAYERS, "use_kernels": False}
    return CausalSSN.from_backbone(AutoModel.from_pretrained(BACKBONE, revision=REVISION, **options))


def in_even_steps(rows: list[list[Case]], processes: int, rng: Random) -> list[list[Case]]:
    """Shuffle the rows so that those of one step are of like length, and no process waits for another."""
    rows = sorted(rows, key=token_count)[len(rows) % processes :]
    steps = [rows[start : start + processes] for start in range(0, len(rows), processes)]
    return [row for step in rng.sample(steps, len(steps)) for row in step]


def train_stage(folder: Path, start: Path | None, draw: Callable[[], list[list[Lesson]]], seed: int) -> Path:
    """Read the drawn chats once, and return the adapter's folder. A stopped stage resumes, and a finished one stays."""
    if (result := folder / "adapter").exists():
        return result
    args = TrainingArguments(
        str(folder),
        seed=seed,
        use_cpu=best_device() == "cpu",
        bf16=has_bfloat16(),
        num_train_epochs=1,
        per_device_train_batch_size=1,
        learning_rate=LEARNING_RATE,
        adam_beta2=0.98,
        warmup_steps=12,
        lr_scheduler_type="linear",
        train_sampling_strategy="sequential",
        logging_steps=20,
        save_steps=40,
        save_total_limit=1,
        disable_tqdm=True,
        ddp_find_unused_parameters=False,
    )
    set_seed(seed)
    model = untrained()
    transcriber = Transcriber(AutoTokenizer.from_pretrained(BACKBONE, revision=REVISION), model.config)
    rows = list(packed((cases_of(transcriber, chat) for chat in draw()), ROW_TOKENS))
    rows = in_even_steps(rows, args.world_size, Random(seed))
    if start and len(rows) < FEWEST_STEPS_AT_FULL_RATE * args.world_size:
        args.learning_rate /= 2
    adapted = PeftModel.from_pretrained(model, start, is_trainable=True) if start else with_adapter(model)
    trainer = LessonTrainer(adapted, args, train_dataset=rows)
    trainer.train(resume_from_checkpoint=last_checkpoint(folder))
    if trainer.is_world_process_zero():
        adapted.save_pretrained(str(result.with_suffix(".partial")))
        result.with_suffix(".partial").rename(result)
    trainer.accelerator.wait_for_everyone()
    return result

"""A causal generator's likelihood training beside TRL's: python -m benchmarks.speed.likelihood --data SOURCE"""

import argparse
import random
from tempfile import TemporaryDirectory
from typing import Any

from datasets import Dataset
from transformers import Trainer, TrainingArguments
from trl import SFTConfig, SFTTrainer

import hf_ssn
from benchmarks import recording
from benchmarks.speed.parts.timing import Clocks, EpochClock
from hf_ssn.data_scripts.schema import act_names
from hf_ssn.evaluation.generators import examples_for
from hf_ssn.evaluation.tables import table
from hf_ssn.modeling.chat_template import prompt_ids, reply_ids
from hf_ssn.modeling.devices import best_device, has_bfloat16
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.recipes.causal import BACKBONE
from hf_ssn.recipes.language_models import AdapterSettings, lora_config

ROUNDS = 2
BATCH = 16


def tokenized(model: Any, tokenizer: Any, dialogues: Dataset) -> Dataset:
    """A row for each reply. One for a whole dialogue would not do, as only the header of the last turn has an act."""
    prompts, texts = examples_for(model, dialogues).columns()
    rows = []
    for prompt, reply in zip(prompts, reply_ids(tokenizer, texts, model.config.max_utterance_tokens), strict=True):
        context = prompt_ids(tokenizer, model.config, prompt)
        rows.append({"input_ids": context + reply, "completion_mask": [0] * len(context) + [1] * len(reply)})
    return Dataset.from_list(sorted(rows, key=lambda row: len(row["input_ids"])))


def trainer_for(side: str, backbone: str, dialogues: Dataset, folder: str, bf16: bool) -> tuple[Trainer, int]:
    """With the number of the replies' tokens."""
    model, tokenizer = load_encoder(backbone, generates=True)
    hf_ssn.add_acts(model, tokenizer, act_names(dialogues))
    rows = tokenized(model, tokenizer, dialogues)
    common = {"processing_class": tokenizer, "peft_config": lora_config(model, AdapterSettings())}
    values: dict[str, Any] = {
        "num_train_epochs": 1,
        "per_device_train_batch_size": BATCH,
        "save_strategy": "no",
        "disable_tqdm": True,
    }
    values |= {"bf16": bf16, "use_cpu": best_device() == "cpu"}
    if side == "ours":
        trainer = hf_ssn.GeneratorTrainer(model, TrainingArguments(folder, **values), train_dataset=dialogues, **common)
    else:
        values |= {"completion_only_loss": True, "gradient_checkpointing": False}
        values["train_sampling_strategy"] = "sequential"
        trainer = SFTTrainer(model, SFTConfig(folder, **values), train_dataset=rows, **common)
    return trainer, sum(map(sum, rows["completion_mask"]))


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--backbone", default=BACKBONE, metavar="MODEL")
    parser.add_argument("--dialogues", type=int, default=12, help="in each round")
    args, recorder = recording.parse(parser, "speed.likelihood", words)
    training, rng, clocks = hf_ssn.load_dialogues(args.data)["train"], random.Random(0), Clocks()
    precisions = {"float32": False} | ({"bfloat16": True} if has_bfloat16() else {})
    with TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            dialogues = training.select(rng.sample(range(len(training)), args.dialogues))
            for precision, bf16 in precisions.items():
                for side in ("ours", "trl"):
                    trainer, tokens = trainer_for(side, args.backbone, dialogues, folder, bf16)
                    clocks.add(f"{side} {precision}", EpochClock(trainer).run(), tokens)
    rates = {name: (1 / clocks[f"ours {name}"], 1 / clocks[f"trl {name}"]) for name in precisions}
    rows = ([name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"] for name, (ours, theirs) in rates.items())
    print(text := table("Reply tokens a second", ["Precision", "GeneratorTrainer", "SFTTrainer", "Ratio"], rows))
    recorder.write(text)


if __name__ == "__main__":
    main()

"""What each process of `test_processes.py` runs: an ordinary script, with nothing in it about processes.

Arguments: a folder with the starting models, the corpus, and the rows in a batch.
"""

import os
import sys
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer, TrainingArguments

import hf_ssn

folder, data, batch_size = Path(sys.argv[1]), hf_ssn.load_dialogues(sys.argv[2]), int(sys.argv[3])
tokenizer, results = AutoTokenizer.from_pretrained(folder), {}


def load(name):
    return AutoModel.from_pretrained(folder / name)


def train(kind, checkpoint=None):
    values = {
        "output_dir": folder / f"{kind}-{batch_size}",
        "per_device_train_batch_size": batch_size,
        "per_device_eval_batch_size": 4,
        "max_steps": 2 if kind == "scorer" else 8,
        "save_steps": 100 if checkpoint else 1,
        "logging_steps": 8,
    }
    # Both sets of examples fill whole updates, and neither evaluation set does.
    chats = data["train"].filter(lambda row: len(row["utterances"]) > 6, keep_in_memory=True)
    chats = chats.map(
        lambda row: {key: row[key][:7] for key in ("utterances", "speakers", "acts")}, keep_in_memory=True
    )
    common = {
        "processing_class": tokenizer,
        "train_dataset": chats.select(range(24 if kind == "ssn" else 4)),
        "eval_dataset": chats.select(range(30, 39)),
    }
    if kind == "gan":
        reward = hf_ssn.LocalReward(load("discriminator"), tokenizer) + hf_ssn.SSNReward(load("ssn"), tokenizer)
        args = hf_ssn.DialogueGANArguments(**values, learning_rate=1e-2)
        trainer = hf_ssn.DialogueGANTrainer(load("generator"), args, reward=reward, **common)
    else:
        args = TrainingArguments(**values, optim="sgd", learning_rate=0.5, gradient_checkpointing=kind == "scorer")
        trainers = {"ssn": hf_ssn.SSNTrainer, "scorer": hf_ssn.CoherenceTrainer, "generator": hf_ssn.GeneratorTrainer}
        trainer = trainers[kind](load(kind), args, **common)
    trainer.train(resume_from_checkpoint=checkpoint and f"{args.output_dir}/checkpoint-{checkpoint}")
    return trainer


for kind in ("generator", "ssn", "gan"):
    trainer = train(kind)
    results[kind] = {
        "next_draw": torch.rand(1).item(),
        "weights": trainer.model.state_dict(),
        "eval_loss": trainer.evaluate()["eval_loss"],
        "samples": trainer.model.monitor.recent[-1][1].texts if kind == "gan" else [],
        # In the middle of the first epoch, at its end, and in the middle of the second.
        "resumed": [train(kind, step).model.state_dict() for step in (1, 3, 5)],
    }
results["score_weights"] = train("scorer").model.config.score_weights
torch.save(results, folder / f"results-{batch_size}-{os.environ.get('RANK', 0)}.pt")

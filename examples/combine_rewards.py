"""Tune a generator on both papers' rewards and one of your own: python combine_rewards.py RUN_DIR SOURCE OUTPUT_DIR

RUN_DIR holds a trained `generator`, `discriminator` and `ssn`, as `hf-ssn demo` writes them.
"""

import sys
from typing import Any

from transformers import AutoModel, AutoTokenizer, pipeline

import hf_ssn

run_dir, source, output_dir = sys.argv[1:]


def load(name: str) -> tuple[Any, Any]:
    return AutoModel.from_pretrained(f"{run_dir}/{name}"), AutoTokenizer.from_pretrained(f"{run_dir}/{name}")


def politeness(replies: list[str], **kwargs: Any) -> list[float]:
    return [float("please" in reply.lower()) for reply in replies]


generator, tokenizer = load("generator")
reward = (
    hf_ssn.LocalReward(*load("discriminator"))
    + 0.5 * hf_ssn.SSNReward(*load("ssn"))
    + 0.5 * hf_ssn.FunctionReward(politeness)
)
args = hf_ssn.DialogueGANArguments(output_dir, max_steps=40, per_device_train_batch_size=32, logging_steps=10)
dialogues = hf_ssn.load_dialogues(source)["train"]
trainer = hf_ssn.DialogueGANTrainer(generator, args, reward=reward, processing_class=tokenizer, train_dataset=dialogues)
trainer.train()
trainer.save_model()

reply = pipeline("dialogue-reply", f"{output_dir}/generator")
print(reply({"context": dialogues[0]["utterances"][:2], "act": "directive"}))

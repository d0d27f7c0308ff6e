"""Reward a chat model for coherence with TRL: python examples/grpo.py SSN SOURCE OUTPUT_DIR [MODEL] [STEPS]

It needs the `trl` extra: pip install ".[trl]"
"""

import sys

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import hf_ssn

scorer, source, output_dir, *rest = sys.argv[1:]
model = rest[0] if rest else "HuggingFaceTB/SmolLM2-135M-Instruct"
steps = int(rest[1]) if len(rest) > 1 else 20

dialogues = hf_ssn.load_dialogues(source)["train"]["utterances"][:]
roles = ["user", "assistant", "user"]
prompts = [
    [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    for texts in dialogues
    if len(texts) > 3
]

on_gpu = torch.cuda.is_available()
args = GRPOConfig(
    output_dir,
    max_steps=steps,
    per_device_train_batch_size=8,
    num_generations=4,
    max_completion_length=24,
    learning_rate=1e-5,
    beta=0.04,  # Without a KL term, a policy drifts into the scorer's blind spots.
    logging_steps=1,
    save_strategy="no",
    use_cpu=not on_gpu,
    bf16=on_gpu,
)
reward = hf_ssn.CoherenceReward(scorer)
trainer = GRPOTrainer(model, reward_funcs=reward, args=args, train_dataset=Dataset.from_dict({"prompt": prompts}))
trainer.train()
trainer.save_model()
print([round(entry["reward"], 2) for entry in trainer.state.log_history if "reward" in entry])

"""Teach a generator to be brief, by a reward for each token: python own_reward.py GENERATOR SOURCE OUTPUT_DIR"""

import sys

import torch
from transformers import AutoModel, AutoTokenizer

import hf_ssn


class Brevity(hf_ssn.Reward):
    """Ending earns 1, and each token after the fifth that is not the end costs 1."""

    name = "brevity"

    def per_token(self, replies: hf_ssn.Replies) -> torch.Tensor:
        ends = replies.ids == replies.tokenizer.eos_token_id
        late = torch.arange(ends.shape[1], device=ends.device) >= 5
        return ends.float() - (late & ~ends).float()


folder, source, output_dir = sys.argv[1:]
trainer = hf_ssn.DialogueGANTrainer(
    AutoModel.from_pretrained(folder),
    hf_ssn.DialogueGANArguments(output_dir, max_steps=40, per_device_train_batch_size=32, logging_steps=10),
    reward=Brevity(),
    processing_class=AutoTokenizer.from_pretrained(folder),
    train_dataset=hf_ssn.load_dialogues(source)["train"],
)
trainer.train()
trainer.save_model()
print([round(entry["replies/length"], 1) for entry in trainer.state.log_history if "replies/length" in entry])

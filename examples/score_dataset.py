"""Score a dataset as it streams, and show its first broken chats: python score_dataset.py CHATS.jsonl [SCORER]

Each row is a chat, as in {"messages": [...]}. Without `streaming=True`, `map` gives a `Dataset` with the same columns.
"""

import sys

from datasets import load_dataset

import hf_ssn

scorer = hf_ssn.CoherenceScorer(*sys.argv[2:])
chats = load_dataset("json", data_files=sys.argv[1], split="train", streaming=True)
scored = chats.map(scorer.score_batch, batched=True, batch_size=100)

for chat in scored.filter(lambda chat: chat["coherence_faults"]).take(5):
    print(chat["coherence_score"], chat["coherence_faults"], chat["messages"][chat["coherence_weakest_turn"]])

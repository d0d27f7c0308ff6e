"""Keep the dialogues whose last reply is coherent: python filter_logs.py SSN SOURCE OUTPUT.jsonl

To filter by a whole dialogue's score, and keep the records as they are, use `hf-ssn score --min-score`.
"""

import sys

from datasets import concatenate_datasets
from transformers import pipeline

import hf_ssn

scorer, source, output = sys.argv[1:]
score = pipeline("dialogue-coherence", scorer)
dialogues = concatenate_datasets(list(hf_ssn.load_dialogues(source).values()))
dialogues = dialogues.filter(lambda dialogue: dialogue["utterances"])

results = score([{"context": texts[:-1], "reply": texts[-1]} for texts in dialogues["utterances"]])
kept = dialogues.select([row for row, result in enumerate(results) if (result["score"] or 0) >= 0.5])
kept.select_columns(["id", "utterances", "speakers"]).to_json(output, force_ascii=False)
print(f"Kept {len(kept)} of {len(dialogues)} dialogues.")

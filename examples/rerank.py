"""Rank a chat model's replies by coherence: python rerank.py SSN [MODEL]"""

import sys

from transformers import pipeline

import hf_ssn  # noqa: F401  It registers the pipeline.

scorer, *rest = sys.argv[1:]
chat = pipeline("text-generation", rest[0] if rest else "HuggingFaceTB/SmolLM2-135M-Instruct")
messages = [
    {"role": "user", "content": "I missed the train again."},
    {"role": "assistant", "content": "Oh no. When is the next one?"},
    {"role": "user", "content": "In two hours. What shall I do until then?"},
]
samples = chat(messages, do_sample=True, num_return_sequences=4, max_new_tokens=30, return_full_text=False)
candidates = [sample["generated_text"] for sample in samples]

for ranked in pipeline("dialogue-coherence", scorer)({"context": messages, "candidates": candidates}):
    print(f"{ranked['score']:.2f}  {ranked['reply']!r}")

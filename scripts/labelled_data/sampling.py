"""Sample chat models' replies in real contexts, to be labelled.

python -m scripts.labelled_data.sampling --data CORPORA --output samples.jsonl
"""

import argparse
import json
import re
from pathlib import Path
from random import Random

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed

from scripts.labelled_data.corpora import Chat, load_corpus

MODELS = {f"HuggingFaceTB/SmolLM2-{size}-Instruct": count for size, count in (("135M", 3), ("360M", 2), ("1.7B", 1))}
"""How many replies each gives to a context."""
CONTEXTS = {
    **{"self_dialogue": 260, "synthetic_persona_chat": 100, "halie_dialogue": 80, "ieval": 100, "persuasion": 70},
    **{"mtbench101": 130, "botbots_tasks": 70, "multiwoz21": 70, "star": 70, "taskmaster4": 40, "ubuntu_irc": 30},
}
CONTEXT_WORDS, REPLY_TOKENS, BATCH_REPLIES = 110, 72, 60
LEFT_CUT_OFF = 0.1
"""Of the replies that reach the limit. The others end at their last whole sentence, so that few have that fault."""


def choose_contexts(folder: Path) -> list[Chat]:
    """Openings of chats that end with a user's turn, shortest first."""
    rng, contexts = Random(0), []
    for name, count in CONTEXTS.items():
        found = []
        for chat in load_corpus(folder, name):
            words = [len(message["content"].split()) for message in chat["messages"]]
            replies = [turn for turn, message in enumerate(chat["messages"]) if message["role"] == "assistant"]
            if turns := [turn for turn in replies if turn >= 2 and sum(words[:turn]) <= CONTEXT_WORDS]:
                turn = rng.choice(turns)
                found.append({"corpus": name, "id": chat["id"], "turn": turn, "messages": chat["messages"][:turn]})
        contexts += rng.sample(found, count)
    return sorted(contexts, key=lambda context: sum(len(message["content"]) + 20 for message in context["messages"]))


def sample(name: str, contexts: list[Chat], output: Path) -> None:
    """Append the replies of one model that `output` lacks."""
    rows = map(json.loads, output.read_text(encoding="utf-8").splitlines()) if output.exists() else ()
    done, count, rng = sum(row["model"] == name for row in rows), MODELS[name], Random(0)
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16, use_kernels=False)
    for start in range(done, len(contexts), size := BATCH_REPLIES // count):
        set_seed(start)
        batch = contexts[start : start + size]
        chats = [context["messages"] for context in batch]
        inputs = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
        options = {"temperature": rng.choice([0.5, 0.7, 1.0]), "top_k": 50, "max_new_tokens": REPLY_TOKENS}
        drawn = model.generate(**inputs, **options, do_sample=True, num_return_sequences=count)
        replies = []
        for ids in drawn[:, inputs["input_ids"].shape[1] :].tolist():
            text = tokenizer.decode(ids, skip_special_tokens=True).strip()
            whole = re.match(r".*[^\d\s][.!?]\"?(?=\s)", text, re.DOTALL)
            is_trimmed = whole and tokenizer.eos_token_id not in ids and rng.random() > LEFT_CUT_OFF
            replies.append(whole[0] if whole and is_trimmed else text)
        with output.open("a", encoding="utf-8") as file:
            for row, context in enumerate(batch):
                place = {key: context[key] for key in ("corpus", "id", "turn")}
                found = {"model": name, "replies": replies[row * count : (row + 1) * count]}
                print(json.dumps(place | found), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public corpora")
    parser.add_argument("--output", type=Path, required=True, help="a stopped run goes on in it")
    args = parser.parse_args()
    contexts = choose_contexts(args.data)
    for name in MODELS:
        sample(name, contexts, args.output)


if __name__ == "__main__":
    main()

"""Trained generators beside a language model that is only prompted for the act.

python -m benchmarks.papers.backbones GENERATOR... --prompted MODEL --data SOURCE
"""

import argparse
from collections.abc import Sequence

import torch
from tqdm.auto import tqdm
from transformers import set_seed

import hf_ssn
from benchmarks import recording
from benchmarks.papers.parts.acts.metrics import CONTEXT_WINDOW, request_metrics
from benchmarks.papers.parts.acts.report import CONTROL_HEADER, SAMPLES, control_row
from benchmarks.papers.parts.corpus import training_and_held_out
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.evaluation.control import PLAIN_SAMPLING, each_act_in_turn, seeded_replies
from hf_ssn.evaluation.judge import ActJudge, labelled_utterances
from hf_ssn.evaluation.tables import escaped, table
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_encoder, load_model, on_best_device
from hf_ssn.modeling.prompts import Prompt

DESCRIPTIONS = {
    "inform": "a statement that gives information",
    "question": "a question",
    "directive": "a request, an instruction or a suggestion",
    "commissive": "an acceptance or a refusal",
}
"""DailyDialog's acts in plain words. Any other act goes by its name."""
UTTERANCES = 4
REPLY_TOKENS = 48
BATCH_SIZE = 32


def instruction(prompt: Prompt) -> str:
    lines = [f"{'B' if own else 'A'}: {text}" for text, own in zip(prompt.context, prompt.floor, strict=True)]
    kind = DESCRIPTIONS.get(str(prompt.act), prompt.act)
    return "\n".join([*lines[-UTTERANCES:], "", f"Write B's next line in this dialogue. It must be {kind}."])


@torch.no_grad()
def prompted_replies(name: str, requests: Sequence[Prompt]) -> list[str]:
    model, tokenizer = on_best_device(*load_encoder(name, generates=True))
    causal = not model.config.is_encoder_decoder
    texts = list(map(instruction, requests))
    replies = []
    if tokenizer.chat_template:
        chats = [[{"role": "user", "content": text}] for text in texts]
        texts = tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    set_seed(0)
    for start in tqdm(range(0, len(texts), BATCH_SIZE), desc="Prompting", leave=False):
        side = "left" if causal else "right"
        inputs = tokenizer(texts[start : start + BATCH_SIZE], padding=True, padding_side=side, return_tensors="pt")
        ids = model.generate(**inputs.to(model.device), **PLAIN_SAMPLING, max_new_tokens=REPLY_TOKENS)
        replies += tokenizer.decode(ids[:, inputs["input_ids"].shape[1] if causal else 0 :], skip_special_tokens=True)
    return [reply.strip().removeprefix("B:").strip().partition("\n")[0] for reply in replies]


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generators", nargs="+", metavar="GENERATOR")
    parser.add_argument("--prompted", required=True, metavar="MODEL")
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--scorer", metavar="SSN", help="also measure the replies' coherence")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--contexts", type=int, default=250)
    args, recorder = recording.parse(parser, "papers.backbones", words)
    training, held_out = training_and_held_out(hf_ssn.load_dialogues(args.data), args.split)
    judge = ActJudge(*labelled_utterances(training), balanced=True)
    prompts, _ = ActExamples(held_out, CONTEXT_WINDOW).columns()
    requests = each_act_in_turn(prompts, judge.acts)[: args.contexts * len(judge.acts)]
    scorer = hf_ssn.CoherenceScorer(args.scorer) if args.scorer else None

    replies = {}
    for number, path in enumerate(args.generators, start=1):  # Every run names its generator's folder alike.
        model, tokenizer = on_best_device(*load_model(path, Generator))
        name = f"{number}: {escaped(recording.short_name(path))} ({type(model).__name__})"
        replies[name] = seeded_replies(model, tokenizer, requests, **PLAIN_SAMPLING)
    replies[f"{escaped(recording.short_name(args.prompted))}, prompted"] = prompted_replies(args.prompted, requests)
    rows = (control_row(name, request_metrics(requests, own, judge, scorer)) for name, own in replies.items())
    text = table("Each act in turn, sampled, by the balanced judge", CONTROL_HEADER, rows)
    print(text)
    samples = (
        list(map(escaped, [prompt.context[-1], str(prompt.act), *(own[row] for own in replies.values())]))
        for row, prompt in enumerate(requests[: 2 * SAMPLES])
    )
    print(table("Samples", ["Last utterance", "Act", *replies], samples))
    recorder.write(text)


if __name__ == "__main__":
    main()

"""Table 1 of "Self-Supervised Dialogue Learning".

python -m benchmarks.papers.table1 --data SOURCE --output FILE.jsonl

Each row is trained on 40,000 balanced triples, under both samplings and with three seeds. Every finished run is added
to the output file, so the same command resumes.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase, get_linear_schedule_with_warmup, set_seed

import hf_ssn
from benchmarks import recording
from benchmarks.papers.parts.corpus import training_and_held_out
from benchmarks.papers.parts.table1_models import ROWS, TableModel, text_blind_rule
from benchmarks.papers.parts.workers import as_finished
from hf_ssn.data_scripts.windows import cut
from hf_ssn.evaluation.tables import table
from hf_ssn.modeling.encoding import Tokens, tokenize
from hf_ssn.modeling.order import SAMPLINGS, order_loss
from hf_ssn.modeling.triples import DRAWS_PER_SAMPLE, order_turns, sample_triples
from hf_ssn.recipes.launch import RECIPES
from hf_ssn.recipes.settings import SIZES, defaults
from hf_ssn.training.word_vectors import word_vectors

WINDOW_TURNS = 20
WINDOWS_A_BATCH = 16
TEST_TRIPLES = 10_000
WARMUP_SHARE = 0.1
RULE = "text-blind rule"
PUBLISHED = dict(zip(ROWS, [".694 (.006)", ".670 (.011)", ".740 (.031)", ".744 (.029)", ".856 (.017)"], strict=True))


@dataclass(frozen=True)
class Job:
    data: str
    split: str
    size: str
    triples: int
    epochs: int
    sampling: str
    row: str
    seed: int


@dataclass
class Corpus:
    """What all the runs on one source share: the windows, the tokens, the first embeddings and the settings."""

    training: list[list[str]]
    test: list[list[str]]
    tokenizer: PreTrainedTokenizerBase
    known: Tokens
    vectors: Tensor
    config: hf_ssn.SSNConfig
    settings: dict[str, Any]


def whole_pairs(dialogues: list[list[str]]) -> list[list[str]]:
    """Windows of two to ten whole (Q, A) pairs."""
    return [window[: len(window) // 2 * 2] for window in cut(dialogues, WINDOW_TURNS, shortest=4)]


@cache
def load_corpus(source: str, split: str, size: str) -> Corpus:
    settings = defaults(RECIPES["ssn"], size)
    parts = training_and_held_out(hf_ssn.load_dialogues(source), split)
    training, test = (whole_pairs(part["utterances"][:]) for part in parts)
    texts = [text for window in training for text in window]
    tokenizer = hf_ssn.train_tokenizer(training, **settings["tokenizer"])
    config = hf_ssn.SSNConfig(vocab_size=len(tokenizer), **settings["ssn"] | {"word_loss_weight": 0})
    tokens = tokenize(tokenizer, texts, config.max_utterance_tokens)
    uncut = {text: ids for text, ids in tokens.items() if len(ids) < config.max_utterance_tokens}
    set_seed(0)
    vectors = word_vectors(tokenizer, texts, config.embedding_size)
    return Corpus(training, test, tokenizer, uncut, vectors, config, settings["order"])


def draw(windows: list[list[str]], count: int, sampling: str, seed: int) -> tuple[Tensor, Tensor, Tensor]:
    """Independent triples, half of them misordered: their windows, the triples, and the labels."""
    rng = torch.Generator().manual_seed(seed)
    ends = [(row, turn) for row, texts in enumerate(windows) for turn in order_turns(len(texts), sampling) if turn % 2]
    dialogue_index, turns = torch.tensor(ends)[torch.randint(len(ends), (count,), generator=rng)].unbind(dim=1)
    labels = torch.arange(count) % 2 == 1
    draws = torch.rand(count, DRAWS_PER_SAMPLE, generator=rng)
    return dialogue_index, sample_triples(turns, labels, draws, sampling, WINDOW_TURNS + 1), labels


def batches(dialogue_index: Tensor) -> Iterator[Tensor]:
    """The triples of a few windows at a time, so that they share their pairs."""
    distinct = dialogue_index.unique()
    for group in distinct[torch.randperm(len(distinct))].split(WINDOWS_A_BATCH):
        yield torch.isin(dialogue_index, group).nonzero()[:, 0]


def accuracy(job: Job) -> tuple[Job, float]:
    corpus = load_corpus(job.data, job.split, job.size)
    test_index, test_triples, test_labels = draw(corpus.test, TEST_TRIPLES, job.sampling, 1000 + job.seed)
    if job.row == RULE:
        return job, text_blind_rule(test_triples, test_labels)
    set_seed(job.seed)
    model = TableModel(corpus.config, job.row, job.sampling, corpus.tokenizer, corpus.known)
    model.ssn.get_input_embeddings().weight.data.copy_(corpus.vectors)
    dialogue_index, triples, labels = draw(corpus.training, job.triples, job.sampling, job.seed)
    steps = [rows for _ in range(job.epochs) for rows in batches(dialogue_index)]
    rate, decay = corpus.settings["learning_rate"], corpus.settings["weight_decay"]
    optimizer = torch.optim.AdamW(model.train().parameters(), rate, weight_decay=decay, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, round(WARMUP_SHARE * len(steps)), len(steps))
    for rows in steps:
        order_loss(model(corpus.training, dialogue_index[rows], triples[rows]), labels[rows]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.eval()
    with torch.no_grad():
        hits = [
            (model(corpus.test, test_index[rows], test_triples[rows]) > 0) == test_labels[rows]
            for rows in batches(test_index)
        ]
    return job, float(torch.cat(hits).float().mean())


def mean_and_deviation(values: list[float]) -> str:
    text = f"{fmean(values):.3f}"
    if len(values) > 1:
        text += f" ({stdev(values):.3f})"
    return text.replace("0.", ".")


def markdown(results: dict[Job, float], samplings: list[str], rows: list[str]) -> str:
    runs = defaultdict(list)
    for job, value in results.items():
        runs[job.row, job.sampling].append(value)
    header = ["References", *(f"{name.capitalize()} sampling" for name in samplings), "Published"]
    cells = [
        [row, *(mean_and_deviation(runs[row, name]) for name in samplings), PUBLISHED.get(row, "")] for row in rows
    ]
    return table("Accuracy, with its deviation over the seeds", header, cells)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="SOURCE")
    parser.add_argument("--output", required=True, type=Path, metavar="FILE.jsonl")
    parser.add_argument("--size", choices=SIZES, default=SIZES[0])
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--samplings", nargs="+", choices=SAMPLINGS, default=SAMPLINGS[::-1])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--triples", type=int, default=40_000)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time, each on one thread")
    args, recorder = recording.parse(parser, "papers.table1", words)
    rows = [*args.rows, RULE]
    fixed = (args.data, args.split, args.size, args.triples, args.epochs)
    jobs = [
        Job(*fixed, sampling, row, seed) for seed, sampling, row in product(range(args.seeds), args.samplings, rows)
    ]
    args.output.touch()
    done = {Job(**job): value for job, value in map(json.loads, args.output.read_text().splitlines())}
    left = [job for job in jobs if job not in done]
    for job, value in as_finished(accuracy, left, args.jobs):
        done[job] = value
        with args.output.open("a") as file:
            print(json.dumps([vars(job), value]), file=file)
    text = markdown({job: done[job] for job in jobs}, args.samplings, rows)
    print(text)
    recorder.write(text, threads=1)


if __name__ == "__main__":
    main()

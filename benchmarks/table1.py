"""Table 1 of "Self-Supervised Dialogue Learning": python benchmarks/table1.py --data SOURCE --output FILE.jsonl

Each row is trained on 40,000 balanced triples, under both samplings and with three seeds. Every finished run is added
to the output file, so the same command resumes.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import torch
from table1_models import ROWS, TableModel, text_blind_rule
from torch import Tensor
from transformers import get_linear_schedule_with_warmup, set_seed
from workers import as_finished

import hf_ssn
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.modeling.configuration import SAMPLINGS
from hf_ssn.modeling.encoding import tokenize
from hf_ssn.modeling.modeling_ssn import order_loss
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


@cache
def corpus(source: str, split: str, size: str) -> tuple[Any, ...]:
    """Windows of up to ten whole (Q, A) pairs for training and for testing, the tokenizer, and first embeddings."""
    data, settings = hf_ssn.load_dialogues(source), defaults(RECIPES["ssn"], size)

    def windows(dialogues: list[list[str]]) -> list[list[str]]:
        parts = (
            texts[start : start + WINDOW_TURNS] for texts in dialogues for start in range(0, len(texts), WINDOW_TURNS)
        )
        return [part[: len(part) // 2 * 2] for part in parts if len(part) >= 4]

    training, test = (
        windows(part["utterances"][:]) for part in (data["train"], without_copies(data[split], data["train"]))
    )
    texts = [text for window in training for text in window]
    tokenizer = hf_ssn.train_tokenizer(training, **settings["tokenizer"])
    config = hf_ssn.SSNConfig(vocab_size=len(tokenizer), **settings["ssn"] | {"word_loss_weight": 0})
    known = tokenize(tokenizer, texts, config.max_utterance_tokens)
    known = {text: ids for text, ids in known.items() if len(ids) < config.max_utterance_tokens}
    set_seed(0)
    return (
        training,
        test,
        tokenizer,
        config,
        known,
        word_vectors(tokenizer, texts, config.embedding_size),
        settings["order"],
    )


def draw(windows: list[list[str]], count: int, sampling: str, seed: int) -> tuple[Tensor, Tensor, Tensor]:
    """Independent triples, half of them misordered: their windows, the triples, and the labels."""
    generator = torch.Generator().manual_seed(seed)
    ends = [(row, turn) for row, texts in enumerate(windows) for turn in order_turns(len(texts), sampling) if turn % 2]
    owners, turns = torch.tensor(ends)[torch.randint(len(ends), (count,), generator=generator)].unbind(dim=1)
    labels, draws = torch.arange(count) % 2 == 1, torch.rand(count, DRAWS_PER_SAMPLE, generator=generator)
    return owners, sample_triples(turns, labels, draws, sampling, WINDOW_TURNS + 1), labels


def batches(owners: Tensor) -> Iterator[Tensor]:
    """The triples of a few windows at a time, so that they share their pairs."""
    distinct = owners.unique()
    for group in distinct[torch.randperm(len(distinct))].split(WINDOWS_A_BATCH):
        yield torch.isin(owners, group).nonzero()[:, 0]


def accuracy(job: Job) -> tuple[Job, float]:
    training, test, tokenizer, config, known, vectors, settings = corpus(job.data, job.split, job.size)
    test_owners, test_triples, test_labels = draw(test, TEST_TRIPLES, job.sampling, 1000 + job.seed)
    if job.row == RULE:
        return job, text_blind_rule(test_triples, test_labels)
    set_seed(job.seed)
    model = TableModel(config, job.row, job.sampling, tokenizer, known)
    model.ssn.get_input_embeddings().weight.data.copy_(vectors)
    owners, triples, labels = draw(training, job.triples, job.sampling, job.seed)
    steps = [rows for _ in range(job.epochs) for rows in batches(owners)]
    rate, decay = settings["learning_rate"], settings["weight_decay"]
    optimizer = torch.optim.AdamW(model.train().parameters(), rate, weight_decay=decay, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, round(WARMUP_SHARE * len(steps)), len(steps))
    for rows in steps:
        order_loss(model(training, owners[rows], triples[rows]), labels[rows]).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    model.eval()
    with torch.no_grad():
        hits = [
            (model(test, test_owners[rows], test_triples[rows]) > 0) == test_labels[rows]
            for rows in batches(test_owners)
        ]
    return job, float(torch.cat(hits).float().mean())


def table(results: dict[Job, float], samplings: list[str], rows: list[str]) -> str:
    lines = [
        f"| References | {' | '.join(f'{name} sampling' for name in samplings)} | Published |",
        "|---" * (len(samplings) + 2) + "|",
    ]
    for row in rows:
        runs = [
            [value for job, value in results.items() if (job.row, job.sampling) == (row, name)] for name in samplings
        ]
        cells = [f"{fmean(values):.3f}" + (f" ({stdev(values):.3f})" if len(values) > 1 else "") for values in runs]
        lines.append(f"| {row} | {' | '.join(cells).replace('0.', '.')} | {PUBLISHED.get(row, '')} |")
    return "\n".join(lines)


def main() -> None:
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
    args = parser.parse_args()
    rows, fixed = [*args.rows, RULE], (args.data, args.split, args.size, args.triples, args.epochs)
    jobs = [
        Job(*fixed, sampling, row, seed) for seed, sampling, row in product(range(args.seeds), args.samplings, rows)
    ]
    args.output.touch()
    done = {Job(**job): value for job, value in map(json.loads, args.output.read_text().splitlines())}
    left = [job for job in jobs if job not in done]
    for job, done[job] in as_finished(accuracy, left, args.jobs):
        with args.output.open("a") as file:
            print(json.dumps([vars(job), done[job]]), file=file)
    print(table({job: done[job] for job in jobs}, args.samplings, rows))


if __name__ == "__main__":
    main()

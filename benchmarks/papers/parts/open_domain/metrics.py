"""What is measured of every generator, on the same held-out contexts and by the same judges."""

import random
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from datasets import DatasetDict
from tqdm.auto import tqdm

import hf_ssn
from benchmarks.papers.parts.corpus import training_and_held_out
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.evaluation.control import GREEDY, PLAIN_SAMPLING, seeded_replies
from hf_ssn.evaluation.generators import perplexity
from hf_ssn.evaluation.statistics import distinct, mean_by_dialogue, with_intervals
from hf_ssn.modeling.devices import best_device
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.replying import Reranker, load_reranker
from hf_ssn.modeling.scorer import TURNS_PER_BATCH
from hf_ssn.modeling.triples import FIRST_ORDERED_TURN

CONTEXTS = 4000
DECODINGS = {"greedy": GREEDY, "sampled": PLAIN_SAMPLING}


class Bench:
    """`judges` are the discriminators of Table 2, and `scorers` are SSNs that no adversarial stage has changed."""

    def __init__(self, data: DatasetDict, split: str, judges: Mapping[str, Path], scorers: Mapping[str, Any]) -> None:
        _, self.dialogues = training_and_held_out(data, split)
        rng = random.Random(0)
        examples = ActExamples(self.dialogues, hf_ssn.SSNConfig.context_window)
        ordered = (examples.turns >= FIRST_ORDERED_TURN).nonzero()[0].tolist()  # The SSN can judge no earlier turn.
        rows = sorted(rng.sample(ordered, min(CONTEXTS, len(ordered))))
        self.prompts = [examples[row].prompt for row in rows]
        self.people = [examples[row].reply for row in rows]
        self.random = rng.sample(self.people, len(rows))
        self.dialogue_index = examples.dialogue_index[rows]
        device = torch.device(best_device())
        self.judges = {name: load_reranker(path, device) for name, path in judges.items()}
        self.scorers = {name: load_reranker(path, device) for name, path in scorers.items()}

    def replies_of(self, path: Path) -> dict[str, Any]:
        """A generator's replies by each decoding, and its perplexity."""
        generator = on_best_device(*load_model(path, hf_ssn.ActGenerator))
        replies = {name: seeded_replies(*generator, self.prompts, **options) for name, options in DECODINGS.items()}
        return replies | with_intervals({"perplexity": perplexity(*generator, self.dialogues)})

    def _scores(self, judge: Reranker, columns: Sequence[list[str]]) -> np.ndarray:
        """[columns, contexts]. A context's replies go in together, so that it is encoded once for them all."""
        turns = [(prompt, reply) for prompt, *replies in zip(self.prompts, *columns, strict=True) for reply in replies]
        starts = tqdm(range(0, len(turns), TURNS_PER_BATCH), desc="Judging", leave=False)
        scores = np.concatenate([judge(turns[at : at + TURNS_PER_BATCH]).numpy() for at in starts])
        return scores.reshape(-1, len(columns)).T

    def _metrics(self, replies: list[str], values: Mapping[str, np.ndarray]) -> dict[str, Any]:
        estimates = {name: mean_by_dialogue(column, self.dialogue_index) for name, column in values.items()}
        return {
            **with_intervals(estimates | {f"distinct_{n}": distinct(replies, n) for n in (1, 2)}),
            **hf_ssn.load_metric("bleu").compute(predictions=replies, references=self.people),
            "words": fmean(len(reply.split()) for reply in replies),
            "replies": replies,
        }

    def judged(self, systems: Mapping[str, dict[str, Any]], control: str) -> dict[str, dict[str, Any]]:
        """Each system's `replies_of`, with metrics in place of each list of replies.

        A score's gain is over the control's in the same context, which takes the contexts' spread out of its interval.
        """
        keys = list(product(systems, DECODINGS))
        columns = [systems[name][decoding] for name, decoding in keys]
        values = {name: self._scores(judge, columns) > 0.5 for name, judge in self.judges.items()}
        values |= {name: self._scores(scorer, columns) for name, scorer in self.scorers.items()}
        controls = [keys.index((control, decoding)) for _, decoding in keys]
        values |= {f"{name}_gain": values[name] - values[name][controls] for name in self.scorers}
        results = {name: dict(system) for name, system in systems.items()}
        for place, (name, decoding) in enumerate(keys):
            results[name][decoding] = self._metrics(columns[place], {key: own[place] for key, own in values.items()})
        return results

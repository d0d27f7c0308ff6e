"""What is measured of every generator, on the same held-out replies and by the same judges."""

from pathlib import Path
from typing import Any

import torch
from datasets import DatasetDict
from transformers import set_seed

from benchmarks.papers.parts.acts.cnn_judge import CNNJudge
from benchmarks.papers.parts.acts.similarity import bleu_scores, fixed_sentence, retrieve
from benchmarks.papers.parts.acts.systems import WITH_BLEU
from benchmarks.papers.parts.corpus import training_and_held_out
from hf_ssn import CoherenceScorer
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.data_scripts.io.writing import whole_or_nothing
from hf_ssn.evaluation.control import GREEDY, PLAIN_SAMPLING, control_metrics, each_act_in_turn, seeded_replies
from hf_ssn.evaluation.generators import perplexity
from hf_ssn.evaluation.judge import ActJudge, labelled_utterances
from hf_ssn.evaluation.statistics import Estimate, mean_by_dialogue, with_intervals
from hf_ssn.metrics.distinct import distinct_n
from hf_ssn.modeling.devices import best_device
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.replying import load_reranker
from hf_ssn.modeling.verdicts import mean_score
from hf_ssn.recipes.generators import NO_REPEATS

CONTEXT_WINDOW = 10
JUDGE_EPOCHS = 3
BEST_OF = 8


def request_metrics(
    requests: list[Prompt], replies: list[str], judge: ActJudge, scorer: CoherenceScorer | None
) -> dict[str, Any]:
    """Of replies to `each_act_in_turn`."""
    metrics = {**control_metrics(requests, replies, judge), "replies": replies}
    if scorer:
        exchanges = [[*prompt.context, reply] for prompt, reply in zip(requests, replies, strict=True)]
        metrics["coherence"] = mean_score(scorer.score_replies(exchanges))
    return metrics


class Bench:
    """The held-out prompts, people's replies to them, the references for BLEU, and the judges."""

    def __init__(self, data: DatasetDict, split: str, folder: Path, scorer: str | None) -> None:
        training, self.dialogues = training_and_held_out(data, split)
        examples = ActExamples(self.dialogues, CONTEXT_WINDOW)
        known = ActExamples(training, 1).columns()
        self.prompts, self.people = examples.columns()
        self.dialogue_index = examples.dialogue_index
        self.references = {
            "one reference": [[reply] for reply in self.people],
            "ten retrieved": retrieve(self.prompts, *known),
        }
        self.floor = fixed_sentence(*known)
        self.scorer = CoherenceScorer(scorer) if scorer else None

        labelled = labelled_utterances(training)
        saved = folder / "judge.pt"
        set_seed(0)
        self.cnn = CNNJudge(*labelled)
        self.balanced = ActJudge(*labelled, balanced=True)
        if not saved.exists():
            self.cnn.fit(*labelled, JUDGE_EPOCHS)
            with whole_or_nothing(saved) as partial, partial.open("wb") as file:
                torch.save(self.cnn.state_dict(), file)
        self.cnn.load_state_dict(torch.load(saved, weights_only=True))
        self.requests = each_act_in_turn(self.prompts, self.balanced.acts)

    def _accuracy(self, found: list[str]) -> Estimate:
        rows = [row for row, prompt in enumerate(self.prompts) if prompt.act]
        return mean_by_dialogue([found[row] == self.prompts[row].act for row in rows], self.dialogue_index[rows])

    def of_replies(self, name: str, replies: list[str], **estimates: Estimate) -> dict[str, Any]:
        """Of a reply to each prompt."""
        estimates |= {"cnn": self._accuracy(self.cnn(replies)), "balanced": self._accuracy(self.balanced(replies))}
        return {
            **with_intervals(estimates),
            **{f"distinct_{n}": distinct_n(replies, n) for n in (1, 2)},
            "bleu": bleu_scores(replies, self.references) if name in WITH_BLEU else None,
            "replies": replies,
        }

    def _of_requests(self, replies: list[str]) -> dict[str, Any]:
        return request_metrics(self.requests, replies, self.balanced, self.scorer)

    def of_generator(self, name: str, path: Path, reranker: Path | None = None) -> dict[str, Any]:
        generator = on_best_device(*load_model(path, Generator))
        greedy = seeded_replies(*generator, self.prompts, **GREEDY)
        unrepeated = seeded_replies(*generator, self.prompts, **GREEDY | {"no_repeat_ngram_size": NO_REPEATS})
        no_repeats = self._accuracy(self.balanced(unrepeated))
        fluency = perplexity(*generator, self.dialogues)
        metrics = self.of_replies(name, greedy, perplexity=fluency, no_repeats=no_repeats)
        metrics["sampled"] = self._of_requests(seeded_replies(*generator, self.requests, **PLAIN_SAMPLING))
        if reranker:
            critic = load_reranker(reranker, torch.device(best_device()))
            best = seeded_replies(*generator, self.requests, **PLAIN_SAMPLING, best_of=BEST_OF, rerank_by=[critic])
            metrics["best"] = self._of_requests(best)
        return metrics

"""What `hf-ssn evaluate` measures for each kind of model."""

import logging
import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import fmean
from typing import Any, cast

import numpy as np
import torch
from datasets import Dataset, DatasetDict
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.data_scripts.corruptions.generic import generic_replies
from hf_ssn.data_scripts.examples import ActExamples, turns_of
from hf_ssn.data_scripts.schema import act_names, all_utterances, column, named_acts, without_blank_turns
from hf_ssn.data_scripts.splits import without_copies
from hf_ssn.evaluation.control import GREEDY, PLAIN_SAMPLING, control_metrics, each_act_in_turn, seeded_replies
from hf_ssn.evaluation.judge import ActJudge
from hf_ssn.evaluation.scorers import scorer_metrics
from hf_ssn.evaluation.statistics import Estimate, mean_by_dialogue
from hf_ssn.metrics import load_metric
from hf_ssn.modeling.encoding import encode_prompts, encode_replies, to_device
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_tagger import ActTagger
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.replying import Generator
from hf_ssn.modeling.scorer import Scorer, ScoringModel
from hf_ssn.modeling.speakers import spoken_by

logger = logging.getLogger(__name__)

EXAMPLES_PER_BATCH = 128
MAX_JUDGE_TEXTS = 100_000


class NothingToMeasure(InputError):
    """The held-out dialogues are too few or too short."""


def report(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    data: DatasetDict,
    split: str,
    keep_copies: bool = False,
    **scoring: Any,
) -> dict[str, Any]:
    """Measure a model on the dialogues of a held-out split, by default those with no copy in the training split.

    `scoring` are the options of `scorer_metrics`.
    """
    data = DatasetDict({name: without_blank_turns(data[name]) for name in ("train", split)})
    fresh = without_copies(data[split], data["train"])
    dialogues = data[split] if keep_copies else fresh
    if not any(len(utterances) > 1 for utterances in dialogues["utterances"][:]):
        raise NothingToMeasure(
            f"The {split} split has no dialogue with a reply, apart from copies of training dialogues."
        )
    model.eval()
    if isinstance(model, ScoringModel):
        generic = generic_replies(all_utterances(data["train"]))
        chats = list(map(spoken_by, dialogues["utterances"], dialogues["speakers"]))
        metrics = scorer_metrics(Scorer(model, tokenizer), chats, generic, **scoring)
    elif isinstance(model, Generator):
        metrics = generator_metrics(model, tokenizer, dialogues, data["train"])
    elif isinstance(model, ActTagger):
        metrics = tagger_metrics(model, tokenizer, dialogues)
    else:
        metrics = discriminator_metrics(model, tokenizer, dialogues)
    return {
        "split": split,
        "dialogues": len(dialogues),
        "copies_kept" if keep_copies else "copies_left_out": len(data[split]) - len(fresh),
        **metrics,
    }


def labelled_utterances(dialogues: Dataset) -> tuple[list[str], list[str]]:
    """The texts that have an act, and their acts. Of very many, it takes an even spread."""
    acts = named_acts(list(chain.from_iterable(column(dialogues, "acts"))), act_names(dialogues))
    every = ((text, act) for text, act in zip(all_utterances(dialogues), acts, strict=True) if act is not None)
    labelled = list(islice(every, 0, None, 1 + (len(acts) - acts.count(None)) // MAX_JUDGE_TEXTS))
    return [text for text, _ in labelled], [act for _, act in labelled]


def fit_judge(dialogues: Dataset, balanced: bool = False) -> ActJudge | None:
    """A judge fitted to the labelled utterances, if there are any."""
    texts, acts = labelled_utterances(dialogues)
    return ActJudge(texts, acts, balanced) if texts else None


def example_batches(dialogues: Dataset, context_window: int) -> Iterator[tuple[list[Prompt], list[str]]]:
    examples = ActExamples(dialogues, context_window)
    for start in tqdm(range(0, len(examples), EXAMPLES_PER_BATCH), desc="Evaluating", leave=False):
        batch = [examples[index] for index in range(len(examples))[start : start + EXAMPLES_PER_BATCH]]
        yield [example.prompt for example in batch], [example.reply for example in batch]


def _act_accuracy(gold: Sequence[str | None], found: Sequence[str]) -> dict[str, Any]:
    """The share of the labelled replies whose act was found, in all and for each act."""
    hits = [(act, act == guess) for act, guess in zip(gold, found, strict=True) if act is not None]
    by_act = {name: fmean(hit for act, hit in hits if act == name) for name in sorted({act for act, _ in hits})}
    return {"act_accuracy": fmean(hit for _, hit in hits), "act_accuracy_by_act": by_act} if hits else {}


@torch.no_grad()
def perplexity(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset) -> Estimate:
    """Of people's replies, for each token."""
    logps, lengths = [], []
    for prompts, texts in example_batches(dialogues, model.config.context_window):
        inputs = to_device(encode_prompts(tokenizer, model.config, prompts), model.device)
        state = model.initial_state(model.read_context(**inputs), inputs["act_ids"], inputs["meta_ids"])
        reply_ids, reply_mask = (tensor.to(model.device) for tensor in encode_replies(tokenizer, model.config, texts))
        logps += model.per_token_logps(state, reply_ids, reply_mask)[reply_mask.bool()].tolist()
        lengths += reply_mask.sum(dim=1).tolist()
    mean = mean_by_dialogue(logps, ActExamples(dialogues, 0).dialogue_index.repeat(lengths))
    return Estimate(math.exp(-mean.value), np.exp(-mean.resampled))


def generator_metrics(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset, training: Dataset
) -> dict[str, Any]:
    """The perplexity of people's replies, and metrics of the greedy replies that are asked for the same acts."""
    asked, references = ActExamples(dialogues, model.config.context_window).columns()
    replies = seeded_replies(model, tokenizer, asked, **GREEDY)
    acts = [prompt.act for prompt in asked] if model.config.acts else []
    judge = fit_judge(training) if any(acts) else None
    metrics: dict[str, Any] = {"replies": len(replies), "perplexity": perplexity(model, tokenizer, dialogues).value}
    if judge is None and any(acts):
        logger.warning("Act accuracy is not measured: the training split has no acts to fit a judge to.")
    elif judge is not None:
        metrics |= _act_accuracy(acts, judge(replies))
        metrics["judge_accuracy"] = _act_accuracy(acts, judge(references))["act_accuracy"]
        balanced = cast(ActJudge, fit_judge(training, balanced=True))
        metrics["balanced_judge_act_accuracy"] = _act_accuracy(acts, balanced(replies))["act_accuracy"]
        requests = each_act_in_turn(asked, [act for act in balanced.acts if act in model.config.acts])
        sampled = seeded_replies(model, tokenizer, requests, **PLAIN_SAMPLING)
        metrics["each_act_sampled"] = control_metrics(requests, sampled, balanced)
    return {
        **metrics,
        **load_metric("bleu").compute(predictions=replies, references=references),
        **load_metric("distinct").compute(predictions=replies),
        "mean_words": fmean(len(reply.split()) for reply in replies),
    }


def discriminator_metrics(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset
) -> dict[str, Any]:
    """How often people's replies are taken for human, and how often the act head, if any, names their act."""
    acts: list[str | None] = []
    found: list[str] = []
    accepted: list[bool] = []
    for prompts, texts in example_batches(dialogues, model.config.context_window):
        output = model.discriminate(tokenizer, list(zip(prompts, texts, strict=True)))
        accepted += (output.logits > 0).tolist()
        if getattr(model.config, "acts", None):
            found += [model.config.acts[label] for label in output.act_logits.argmax(dim=1).tolist()]
            acts += [prompt.act for prompt in prompts]
    return {"replies": len(accepted), "taken_for_human": fmean(accepted), **_act_accuracy(acts, found)}


def tagger_metrics(model: ActTagger, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset) -> dict[str, Any]:
    """How often the tagger names the act, of every utterance that has one."""
    window = model.config.context_window
    turns = [turn for row in dialogues for turn in turns_of(row["utterances"], row["speakers"], window)]
    found = [model.config.acts[label] for label in model.act_probabilities(tokenizer, turns).argmax(dim=1).tolist()]
    gold = named_acts(list(chain.from_iterable(column(dialogues, "acts"))), act_names(dialogues))
    return {"utterances": len(turns), **_act_accuracy(gold, found)}

"""What `hf-ssn evaluate` measures of a generator."""

import logging
import math
import random
from collections.abc import Iterator
from statistics import fmean
from typing import Any, cast

import numpy as np
import torch
from datasets import Dataset
from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.data_scripts.acts import spoken_for
from hf_ssn.data_scripts.examples import ActExamples, Example
from hf_ssn.data_scripts.schema import column
from hf_ssn.evaluation import control
from hf_ssn.evaluation.control import commonest_shares, control_metrics, each_act_in_turn, seeded_replies
from hf_ssn.evaluation.judge import ActJudge, act_accuracy, fit_judge, labelled_utterances
from hf_ssn.evaluation.statistics import Estimate, mean_by_dialogue
from hf_ssn.metrics import load_metric
from hf_ssn.modeling.causal import is_causal
from hf_ssn.modeling.chat_template import prompt_ids, reply_ids
from hf_ssn.modeling.encoding import encode_prompts, encode_replies, to_device
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.prefix_tree import TreeReader
from hf_ssn.modeling.prompts import Prompt

logger = logging.getLogger(__name__)

EXAMPLES_PER_BATCH = 128
CAUSAL_REPLIES = 300
"""A causal generator is measured on about this many replies, and as many requests."""


class NothingToMeasure(InputError):
    """The held-out dialogues are too few or too short."""


def examples_for(model: PreTrainedModel, dialogues: Dataset) -> ActExamples:
    """The replies of the side that the model speaks for."""
    return ActExamples(dialogues, model.config.context_window, spoken_for(model.config, dialogues))


def example_batches(examples: ActExamples | list[Example]) -> Iterator[tuple[list[Prompt], list[str]]]:
    for start in tqdm(range(0, len(examples), EXAMPLES_PER_BATCH), desc="Evaluating", leave=False):
        batch = [examples[index] for index in range(len(examples))[start : start + EXAMPLES_PER_BATCH]]
        yield [example.prompt for example in batch], [example.reply for example in batch]


def some_dialogues(dialogues: Dataset, replies: int) -> Dataset:
    """Random ones, the same on every call, until they hold this many replies."""
    sizes = np.array([max(0, len(acts) - 1) for acts in column(dialogues, "acts")])
    order = random.Random(0).sample(range(len(sizes)), len(sizes))
    return dialogues.select(sorted(order[: 1 + int(np.searchsorted(sizes[order].cumsum(), replies))]))


def _logps(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: list[Prompt], texts: list[str]
) -> tuple[list[float], list[int]]:
    """Of each token of the replies, and the replies' lengths."""
    config = model.config
    if is_causal(config):
        replies = reply_ids(tokenizer, texts, config.max_utterance_tokens)
        logps = TreeReader(model).logps([prompt_ids(tokenizer, config, prompt) for prompt in prompts], replies)
        return logps.tolist(), list(map(len, replies))
    inputs = to_device(encode_prompts(tokenizer, config, prompts), model.device)
    state = model.initial_state(model.read_context(**inputs), inputs["act_ids"], inputs["meta_ids"])
    ids, mask = (tensor.to(model.device) for tensor in encode_replies(tokenizer, config, texts))
    return model.per_token_logps(state, ids, mask)[mask.bool()].tolist(), mask.sum(dim=1).tolist()


def perplexity(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset) -> Estimate:
    """Of people's replies, for each token."""
    examples = examples_for(model, dialogues)
    return perplexity_of(model, tokenizer, examples, examples.dialogue_index)


@torch.no_grad()
def perplexity_of(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    examples: ActExamples | list[Example],
    dialogue_index: Any,
) -> Estimate:
    batches = [_logps(model, tokenizer, *batch) for batch in example_batches(examples)]
    logps, lengths = (np.concatenate(parts) for parts in zip(*batches, strict=True))
    mean = mean_by_dialogue(logps.tolist(), dialogue_index.repeat(lengths))
    return Estimate(math.exp(-mean.value), np.exp(-mean.resampled))


def generator_metrics(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset, training: Dataset
) -> dict[str, Any]:
    """The perplexity of people's replies, and metrics of the replies that are asked for the same acts.

    Those are greedy, but a causal generator always replies as its generation config says.
    """
    greedy, sampling, count = control.GREEDY, control.PLAIN_SAMPLING, control.REQUESTS
    if is_causal(model.config):
        greedy, sampling, count, dialogues = {}, {}, CAUSAL_REPLIES, some_dialogues(dialogues, CAUSAL_REPLIES)
    asked, references = examples_for(model, dialogues).columns()
    if not asked:
        raise NothingToMeasure("The held-out dialogues have no reply by the side that the generator speaks for.")
    replies = seeded_replies(model, tokenizer, asked, **greedy)
    acts = [prompt.act for prompt in asked] if model.config.acts else []
    judge = fit_judge(training) if any(acts) else None
    metrics: dict[str, Any] = {"replies": len(replies), "perplexity": perplexity(model, tokenizer, dialogues).value}
    if judge is None and any(acts):
        logger.warning("Act accuracy is not measured: the training split has no acts to fit a judge to.")
    elif judge is not None:
        metrics |= act_accuracy(acts, judge(replies))
        metrics["judge_accuracy"] = act_accuracy(acts, judge(references))["act_accuracy"]
        balanced = cast(ActJudge, fit_judge(training, balanced=True))
        metrics["balanced_judge_act_accuracy"] = act_accuracy(acts, balanced(replies))["act_accuracy"]
        requests = each_act_in_turn(asked, [act for act in balanced.acts if act in model.config.acts], count)
        sampled = control_metrics(requests, seeded_replies(model, tokenizer, requests, **sampling), balanced)
        people = commonest_shares(*labelled_utterances(training))
        sampled["people_commonest_reply_share_by_act"] = {act: people[act] for act in sampled["act_accuracy_by_act"]}
        metrics["each_act_sampled"] = sampled
    return {
        **metrics,
        **load_metric("bleu").compute(predictions=replies, references=references),
        **load_metric("distinct").compute(predictions=replies),
        "mean_words": fmean(len(reply.split()) for reply in replies),
    }

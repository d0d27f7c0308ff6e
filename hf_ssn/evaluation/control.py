"""How dependably a generator gives whichever act is asked for, and what that costs in variety and coherence."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from tqdm.auto import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.evaluation.judge import ActJudge
from hf_ssn.evaluation.statistics import mean_by_dialogue, with_intervals
from hf_ssn.metrics.distinct import distinct_n, words
from hf_ssn.modeling.causal import is_causal, sampled_replies, samples_as_made
from hf_ssn.modeling.devices import seeded
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.replying import generate_replies

REQUESTS = 4000
REPLIES_PER_BATCH = 128
GREEDY = {"do_sample": False, "num_beams": 1, "no_repeat_ngram_size": 0}
PLAIN_SAMPLING = {"do_sample": True, "top_k": 0, "no_repeat_ngram_size": 0}
"""Metrics are of the model's own distribution, as the papers' are, whatever its generation config says."""


def each_act_in_turn(prompts: Sequence[Prompt], acts: Sequence[str], requests: int = REQUESTS) -> list[Prompt]:
    """The same random contexts with every act, about `requests` in all."""
    chosen = random.Random(0).sample(list(prompts), min(len(prompts), -(-requests // len(acts))))
    return [replace(prompt, act=act) for prompt in chosen for act in acts]


def seeded_replies(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[Prompt], **options: Any
) -> list[str]:
    size = max(1, REPLIES_PER_BATCH // options.get("best_of", 1))
    shares = is_causal(model.config) and not options and samples_as_made(model)
    reply: Callable[..., list[str]] = sampled_replies if shares else partial(generate_replies, **options)
    with seeded(0, model.device):
        starts = tqdm(range(0, len(prompts), size), desc="Replying", leave=False)
        return [text for at in starts for text in reply(model, tokenizer, prompts[at : at + size])]


def commonest_shares(texts: Sequence[str], acts: Sequence[str | None]) -> dict[str, float]:
    """For each act, the share of its texts that are the commonest one."""
    phrases: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for text, act in zip(texts, acts, strict=True):
        phrases[str(act)][tuple(words(text))] += 1
    return {act: round(max(counts.values()) / counts.total(), 4) for act, counts in phrases.items()}


def control_metrics(requests: Sequence[Prompt], replies: Sequence[str], judge: ActJudge) -> dict[str, Any]:
    """Of replies to `each_act_in_turn`. One stock phrase for each act would show in `commonest_reply_share`."""
    acts = list(dict.fromkeys(prompt.act for prompt in requests))
    hits = [found == prompt.act for found, prompt in zip(judge(replies), requests, strict=True)]
    by_act = {act: slice(place, None, len(acts)) for place, act in enumerate(acts)}
    shares = commonest_shares(replies, [prompt.act for prompt in requests])
    return {
        **with_intervals({"act_accuracy": mean_by_dialogue(hits, [row // len(acts) for row in range(len(hits))])}),
        "act_accuracy_by_act": {act: round(fmean(hits[rows]), 4) for act, rows in by_act.items()},
        "commonest_reply_share": max(shares.values()),
        "commonest_reply_share_by_act": shares,
        "distinct_2": round(distinct_n(replies, 2), 4),
        "mean_words": round(fmean(len(reply.split()) for reply in replies), 2),
    }

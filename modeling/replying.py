"""The way from prompts to the text of replies, for every kind of generator."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .cards import Card, pipeline_snippet
from .causal import causal_replies, is_causal
from .encoding import Turn, act_id, decode_replies, encode_prompts, to_device
from .errors import InputError
from .loading import load_model
from .messages import is_blank
from .pipelines import DialoguePipeline
from .prompts import Prompt

logger = logging.getLogger(__name__)

Reranker = Callable[[Sequence[Turn]], Tensor]
"""Gives each reply its merit, from 0 to 1, or NaN if it cannot judge it."""

MIN_MERIT = 1e-9
GENERATOR_CARD = Card(
    "Dialogue generator",
    "It replies to a dialogue, and if it was trained with acts, with the one that you ask for as `act`.",
    "Its replies are short, often generic, and may be false or offensive, or repeat its training text. It can miss the "
    "requested act.",
    pipeline_snippet("dialogue-reply"),
)


def load_reranker(path: str | PathLike[str], device: torch.device, local_files_only: bool = False) -> Reranker:
    """Any model that has `merits`."""
    model, tokenizer = load_model(path, local_files_only=local_files_only)
    if not hasattr(model, "merits"):
        raise InputError(f"{path}: expected a scorer, a discriminator or a tagger, not {type(model).__name__}.")
    return partial(model.to(device).merits, tokenizer)


def best_replies(rerankers: Sequence[Reranker], turns: Sequence[Turn], count: int) -> list[str]:
    """Of each `count` candidates in a row, the one that is not blank and whose merits have the largest product."""
    merits = torch.stack([reranker(turns) for reranker in rerankers])
    if merits.isnan().all(dim=0).any():
        logger.warning("No reranker can judge a reply to so short a context, so best-of-n gives one sample as it is.")
    totals = merits.clamp(min=MIN_MERIT).log().nansum(dim=0)
    blank = torch.tensor([is_blank(reply) for _, reply in turns])
    places = totals.masked_fill(blank, -torch.inf).view(-1, count).argmax(dim=1).tolist()
    return [turns[row * count + place][1] for row, place in enumerate(places)]


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """The options of `generate()`, with any `generation_config` spelt out, so that defaults can go beneath it."""
    given = config.to_diff_dict() if (config := options.get("generation_config")) else {}
    return {
        name: own
        for name, own in (given | options).items()
        if name not in ("generation_config", "transformers_version", "_from_model_config")
    }


def generate_replies(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[Prompt],
    best_of: int = 1,
    rerank_by: Sequence[Reranker] = (),
    **options: Any,
) -> list[str]:
    """Each prompt's replies in a row. With `best_of`, that many are sampled, and the rerankers choose one."""
    if best_of < 1 or (best_of > 1) != bool(rerank_by) or (best_of > 1 and options.get("num_return_sequences", 1) > 1):
        raise InputError("Best-of-n takes best_of above 1 together with rerank_by, and gives one reply to each input.")
    if best_of > 1:
        options = {"do_sample": True, **options, "num_return_sequences": best_of}
    if options.get("stop_strings") or getattr(getattr(model, "generation_config", None), "stop_strings", None):
        options["tokenizer"] = tokenizer
    if is_causal(model.config):
        replies = causal_replies(model, tokenizer, prompts, **options)
    else:
        if any(prompt.system for prompt in prompts):
            warnings.warn(f"The system message has no effect, as a {type(model).__name__} reads none.", stacklevel=1)
        inputs = to_device(encode_prompts(tokenizer, model.config, prompts), model.device)
        replies = decode_replies(tokenizer, model.generate(**inputs, **options))
    if best_of == 1:
        return replies
    return best_replies(rerank_by, [(prompts[row // best_of], reply) for row, reply in enumerate(replies)], best_of)


class ReplyPipeline(DialoguePipeline):
    """`{"context": [...], "act": "..."}` to `{"reply": "...", "act": "..."}`. Other options go to `generate()`.

    With `num_return_sequences` above 1, each input gives a list of that many results. With `best_of=8` and
    `rerank_by=[...]`, the paths of discriminators, taggers or SSNs, it gives the best sample by act and coherence.
    """

    task_name = "dialogue-reply"
    required_keys = ("context",)
    optional_keys = ("act", "speakers", "meta", "reply")  # The last is unused, so that an act example is an input.
    auto_classes = ("AutoModelForCausalLM", "AutoModel")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.rerankers: dict[str | PathLike[str], Reranker] = {}
        super().__init__(*args, **kwargs)

    @classmethod
    def runs(cls, model: PreTrainedModel) -> bool:
        return super().runs(model) or (is_causal(model.config) and model.can_generate())

    def _of_chat(self, /, messages: Any, **others: Any) -> dict[str, Any]:
        return {"context": messages, **others}

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        kwargs = as_keywords((kwargs.pop("generate_kwargs", None) or {}) | kwargs)
        if kwargs.get("return_dict_in_generate"):
            raise InputError("return_dict_in_generate cannot be used: the pipeline gives text. Call model.generate.")
        if kwargs.get("max_length"):
            kwargs.setdefault("max_new_tokens", None)  # The generator's own would override it.
        if paths := kwargs.get("rerank_by"):
            kwargs["rerank_by"] = list(map(self._reranker, [paths] if isinstance(paths, str | PathLike) else paths))
        return ({"act": kwargs.pop("act")} if "act" in kwargs else {}), kwargs, {}

    def _reranker(self, path: str | PathLike[str]) -> Reranker:
        if path not in self.rerankers:
            self.rerankers[path] = load_reranker(path, self.device, self.local_files_only)
        return self.rerankers[path]

    def preprocess(self, record: Any, act: str | None = None) -> dict[str, Any]:
        prompt, features = self._prompt(record, act), self.model.config.meta_values
        if "reply" in record:  # An example has its corpus's labels, which the model may not have learned.
            prompt = prompt if self.model.config.acts else replace(prompt, act=None)
            prompt = replace(prompt, meta={name: own for name, own in prompt.meta.items() if name in features})
        if unknown := [name for name in prompt.meta if name not in features]:
            raise InputError(f"Unknown meta feature {unknown[0]!r}. The model has: {', '.join(features) or 'none'}.")
        return {"item": prompt}

    def _run_batch(self, items: list[Prompt], **kwargs: Any) -> list[Any]:
        config = self.model.config
        replies = generate_replies(self.model, self.tokenizer, items, **kwargs)
        count = len(replies) // len(items)
        results = []
        for row, prompt in enumerate(items):
            act = None if prompt.act is None else config.acts[act_id(config, prompt.act)]
            options = [{"reply": reply, "act": act} for reply in replies[row * count : (row + 1) * count]]
            results.append(options if count > 1 else options[0])
        return results

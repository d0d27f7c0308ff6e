"""A causal language model as a generator. It stays a plain transformers model, with some more keys in its config."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from transformers import GenerationConfig, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from .chat_template import chat_template, end_of_turn, prompt_ids
from .encoding import decode_replies, pad
from .errors import InputError
from .hub import is_hub_id, keep_private
from .prefix_tree import TreeReader, end_ids
from .prompts import Prompt

FORMAT = 2
SAMPLING = {"do_sample": True, "temperature": 0.7, "top_k": 20}
TOKENS_PER_BATCH = (2048, 65536)
"""Of prompts and replies in one call of `generate()`, on a CPU and elsewhere."""


def add_acts(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    acts: Sequence[str],
    meta_values: Mapping[str, list[str]] | None = None,
    **limits: int,
) -> None:
    """As `as_generator`, of any causal model, whose chat template is replaced by one that takes `act`.

    Args:
        meta_values: The known values of each meta feature.
    """
    features = dict(sorted((meta_values or {}).items()))
    _prepare(model, tokenizer, list(acts), features, **limits)
    tokenizer.chat_template = chat_template(tokenizer, acts, features)


def as_generator(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, **limits: int) -> None:
    """Make a chat model from `AutoModelForCausalLM` a generator for the trainers, in place. It gains no weights.

    It keeps its chat template. Its generation config is replaced by one that samples.

    Args:
        limits: `context_window` (24) and `max_context_tokens` (1,024) are how many of the newest utterances and tokens
            this package gives the model. A reply is cut after `max_utterance_tokens` (64), its end token included.
    """
    if not tokenizer.chat_template:
        raise InputError("This model has no chat template. Choose an instruction-tuned one, or train it with acts.")
    if getattr(model.config, "acts", None):
        raise InputError("This generator has acts. To reward it, use `hf-ssn train acts --start.generator`.")
    tokenizer.eos_token = end_of_turn(tokenizer)
    ends = end_ids(model) if model.can_generate() else []
    _prepare(model, tokenizer, [], {}, **limits)
    model.generation_config.eos_token_id = list(dict.fromkeys([tokenizer.eos_token_id, *ends]))


def _prepare(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    acts: list[str],
    meta_values: dict[str, list[str]],
    context_window: int = 24,
    max_context_tokens: int = 1024,
    max_utterance_tokens: int = 64,
) -> None:
    config = model.config
    if config.is_encoder_decoder or not model.can_generate():
        raise InputError(f"Expected a model from AutoModelForCausalLM, not {type(model).__name__}.")
    if (end := tokenizer.eos_token_id) is None:
        raise InputError("A backbone's tokenizer needs an end token, with which a reply can stop.")
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or torch.inf
    if positions < 2 * max_utterance_tokens:
        raise InputError(f"The model has {positions} positions, so max_utterance_tokens may be at most half of that.")
    keep_private(model)
    keep_private(tokenizer)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.pad_token or tokenizer.eos_token, "left"
    config.update(
        {
            "hf_ssn_format": FORMAT,
            "acts": acts,
            "meta_values": meta_values,
            "context_window": context_window,
            "max_context_tokens": min(max_context_tokens, positions - max_utterance_tokens),
            "max_utterance_tokens": max_utterance_tokens,
            "backbone_id": getattr(
                config, "backbone_id", config.name_or_path if is_hub_id(config.name_or_path) else ""
            ),
            "provenance": getattr(config, "provenance", {}),
            "eos_token_id": end,
            "pad_token_id": tokenizer.pad_token_id,
        }
    )
    model.generation_config = GenerationConfig(
        **SAMPLING,
        eos_token_id=end,
        pad_token_id=tokenizer.pad_token_id,
        max_new_tokens=max_utterance_tokens,
        # A model may have spare rows, which spell no text.
        suppress_tokens=list(range(len(tokenizer), model.get_output_embeddings().weight.shape[0])) or None,
    )


def is_causal(config: PreTrainedConfig | None) -> bool:
    """Whether this is the config of a model that `add_acts` or `as_generator` has made a generator."""
    if (found := getattr(config, "hf_ssn_format", 0)) > FORMAT:
        raise InputError(f"This generator has format version {found}, and this hf-ssn reads {FORMAT}. Upgrade hf-ssn.")
    return bool(found)


def samples_as_made(model: PreTrainedModel) -> bool:
    """Whether nothing but its temperature and its `top_k` has changed in the generation config that it was given."""
    config, known = model.generation_config, {*SAMPLING, "eos_token_id", "pad_token_id", "transformers_version"}
    changed = config.to_diff_dict().keys() - known - {"max_new_tokens", "suppress_tokens"}
    return bool(config.do_sample and config.top_k and config.temperature and not changed)


def sampled_replies(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[Prompt]) -> list[str]:
    """As `causal_replies` of a model that `samples_as_made`, and sooner where neighbouring prompts share a context."""
    options, size = model.generation_config, len(tokenizer)

    def draw(logits: torch.Tensor) -> torch.Tensor:
        best, tokens = logits[:, :size].topk(min(options.top_k, size))
        return tokens.gather(1, (best / options.temperature).softmax(dim=1).multinomial(1))[:, 0]

    rows = [prompt_ids(tokenizer, model.config, prompt) for prompt in prompts]
    drawn = TreeReader(model).continuations(rows, [options.max_new_tokens] * len(rows), draw)
    return decode_replies(tokenizer, pad(drawn, tokenizer.eos_token_id)[0])


def causal_replies(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[Prompt], /, **options: Any
) -> list[str]:
    """Each prompt's replies in a row, by the model's own `generate()`. Prompts of like length are batched."""
    rows = [torch.tensor(prompt_ids(tokenizer, model.config, prompt)) for prompt in prompts]
    count = options.get("num_return_sequences") or model.generation_config.num_return_sequences or 1
    waiting, replies = sorted(range(len(rows)), key=lambda row: -len(rows[row])), dict[int, list[str]]()
    while waiting:
        tokens = count * (len(rows[waiting[0]]) + model.config.max_utterance_tokens)
        size = max(1, TOKENS_PER_BATCH[model.device.type != "cpu"] // tokens)
        batch, waiting = waiting[:size], waiting[size:]
        ids = nn.utils.rnn.pad_sequence([rows[row] for row in batch], True, -1, "left").to(model.device)
        inputs = {"input_ids": ids.masked_fill(ids < 0, tokenizer.pad_token_id), "attention_mask": (ids >= 0).long()}
        texts = decode_replies(tokenizer, model.generate(**inputs, **options)[:, ids.shape[1] :])
        replies |= {row: texts[place * count : (place + 1) * count] for place, row in enumerate(batch)}
    return [text for row in range(len(rows)) for text in replies[row]]

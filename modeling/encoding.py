"""Text to tensors. Training, evaluation and the pipelines all encode with these functions."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedTokenizerBase

from .configuration import ConditionalConfig, DialogueConfig
from .errors import InputError
from .prompts import Prompt

# Text beyond this many characters for each token that will be kept is cut before it is tokenized, so that a huge
# utterance costs no more than a long one.
CHARACTERS_PER_TOKEN = 32
IGNORED_LABEL = -100

Tokens = Mapping[str, list[int]]
Turn = tuple[Prompt, str]
"""A reply, with what it answers."""


def tokenize(
    tokenizer: PreTrainedTokenizerBase,
    texts: Iterable[str],
    limit: int,
    keep_end: bool = False,
    known: Tokens | None = None,
) -> dict[str, list[int]]:
    """Each distinct text's ids and end token, cut to the first `limit` of them, or the last with `keep_end`.

    Here and below, `known` holds the uncut ids of texts that need not be tokenized again.
    """
    kept, known = slice(-limit, None) if keep_end else slice(limit), known or {}
    tokens = {text: known[text][kept] if text in known else [] for text in texts}
    if not (new := [text for text, ids in tokens.items() if not ids]):
        return tokens
    characters = limit * CHARACTERS_PER_TOKEN
    clipped = [text.strip()[-characters:] if keep_end else text.strip()[:characters] for text in new]
    encoded = tokenizer(clipped, add_special_tokens=False, split_special_tokens=True, return_attention_mask=False)
    end = [tokenizer.eos_token_id]
    return tokens | {text: (ids + end)[kept] for text, ids in zip(new, encoded["input_ids"], strict=True)}


def pad(rows: Sequence[Sequence[int]], value: int) -> tuple[Tensor, Tensor]:
    """Right-padded rows and their mask, both [batch, time]."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    padded = np.full(mask.shape, value, dtype=np.int64)
    padded[mask] = list(chain.from_iterable(rows))
    return torch.from_numpy(padded), torch.from_numpy(mask).long()


def act_id(config: PreTrainedConfig, act: str | None) -> int:
    """An act's place in `config.acts`, in any letter case, or -1 for None."""
    if act is None:
        return -1
    names = [name.lower() for name in config.acts]
    if act.strip().lower() not in names:
        valid = f"The model's acts are: {', '.join(config.acts)}." if names else "The model was trained without acts."
        raise InputError(f"Unknown act {act!r}. {valid}")
    return names.index(act.strip().lower())


def _meta_ids(config: ConditionalConfig, meta: Mapping[str, str]) -> list[int]:
    ids, offset = [], 0
    for name, values in sorted(config.meta_values.items()):  # Saving a config sorts its keys.
        ids.append(offset + values.index(meta[name]) if meta.get(name) in values else -1)
        offset += len(values)
    return ids


def encode_prompts(
    tokenizer: PreTrainedTokenizerBase,
    config: ConditionalConfig,
    prompts: Sequence[Prompt],
    known: Tokens | None = None,
) -> dict[str, Tensor]:
    """The generator's inputs. Only the newest context is kept, and an empty one is a lone end token.

    A model without acts ignores the corpus's.
    """
    window, limit = config.context_window, config.max_context_tokens
    texts = chain.from_iterable(prompt.context[-window:] for prompt in prompts)
    tokens = tokenize(tokenizer, texts, limit, keep_end=True, known=known)
    contexts, floors = [], []
    for prompt in prompts:
        ids: list[int] = []
        floor: list[int] = []
        for text, own in zip(prompt.context[-window:], prompt.floor[-window:], strict=True):
            ids += tokens[text]
            floor += [own] * len(tokens[text])
        contexts.append(ids[-limit:] or [config.eos_token_id])
        floors.append(floor[-limit:] or [0])
    input_ids, attention_mask = pad(contexts, config.pad_token_id)
    return {
        "input_ids": input_ids,
        "attention_mask": attention_mask,
        "floor_ids": pad(floors, 0)[0],
        "act_ids": torch.tensor([act_id(config, prompt.act) if config.acts else -1 for prompt in prompts]),
        "meta_ids": torch.tensor([_meta_ids(config, prompt.meta) for prompt in prompts], dtype=torch.long),
    }


def alternating_floor(input_ids: Tensor, eos_token_id: int) -> Tensor:
    """The floor [batch, time] of two speakers who take turns: every second utterance back is the replier's."""
    ends_from_here = (input_ids == eos_token_id).flip(1).cumsum(1).flip(1)
    return (ends_from_here % 2 == 0).long()


def encode_replies(
    tokenizer: PreTrainedTokenizerBase, config: DialogueConfig, replies: Sequence[str], known: Tokens | None = None
) -> tuple[Tensor, Tensor]:
    """Ids and mask. Like a sampled reply, each has no start token, and has an end token unless it was cut."""
    tokens = tokenize(tokenizer, replies, config.max_utterance_tokens, known=known)
    return pad([tokens[reply] for reply in replies], config.pad_token_id)


def decode_replies(tokenizer: PreTrainedTokenizerBase, reply_ids: Tensor) -> list[str]:
    """The text of each row of [batch, time] ids, up to its first end token."""
    end = tokenizer.eos_token_id
    rows = [row[: row.index(end)] if end in row else row for row in reply_ids.tolist()]
    return [text.strip() for text in tokenizer.decode(rows, skip_special_tokens=True)]


def to_device(inputs: Mapping[str, Tensor], device: torch.device) -> dict[str, Tensor]:
    return {name: tensor.to(device) for name, tensor in inputs.items()}

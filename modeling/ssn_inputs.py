"""The SSN's inputs. Whatever the samples share is encoded once: a pair for the LSTM, an utterance for a backbone."""

from collections.abc import Iterable, Sequence
from itertools import chain

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .configuration import SSNConfig
from .encoding import CHARACTERS_PER_TOKEN, Tokens, pad, tokenize

Pair = tuple[str | None, str]


def distinct_pairs(dialogues: Sequence[Sequence[str]], owners: Tensor, triples: Tensor) -> tuple[list[Pair], Tensor]:
    """Each distinct pair of texts that the triples use, and the triples as rows of that list.

    Args:
        owners: [samples], the index in `dialogues` that each sample comes from.
        triples: [samples, 3, 3], from `sample_triples`.
    """
    stride, is_text = max(map(len, dialogues)), triples >= 0
    places, place_of = (owners[:, None, None] * stride + triples)[is_text].unique(return_inverse=True)
    rows: dict[Pair, int] = {}
    row_of_place = []
    for place in places.tolist():
        dialogue, end = dialogues[place // stride], place % stride
        row_of_place.append(rows.setdefault((dialogue[end - 1] if end else None, dialogue[end]), len(rows)))
    return list(rows), triples.masked_scatter(is_text, torch.tensor(row_of_place, dtype=torch.long)[place_of])


def _pair_tokens(
    tokenizer: PreTrainedTokenizerBase, config: SSNConfig, pairs: list[Pair], known: Tokens | None
) -> list[list[int]]:
    limit = config.max_utterance_tokens
    seconds = tokenize(tokenizer, (text for pair in pairs for text in pair if text is not None), limit, known=known)
    cut = (first for first, _ in pairs if first is not None and len(seconds[first]) == limit)
    firsts = seconds | tokenize(tokenizer, cut, limit, keep_end=True)
    padding = [config.pad_token_id, config.eos_token_id]
    return [(padding if first is None else firsts[first]) + seconds[second] for first, second in pairs]


def utterance_tokens(tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], limit: int) -> list[tuple[int, ...]]:
    """Ids in a backbone's own form. A long text keeps its start, which answers, and its end, which is answered."""
    reach = limit * CHARACTERS_PER_TOKEN // 2
    clipped = [text if len(text) <= 2 * reach else f"{text[:reach]} {text[-reach:]}" for text in map(str.strip, texts)]
    rows = tokenizer(clipped, split_special_tokens=True, return_attention_mask=False, verbose=False)["input_ids"]
    cut = (ids if len(ids) <= limit else ids[: limit // 2] + ids[limit // 2 - limit :] for ids in rows)
    return [tuple(ids or [tokenizer.eos_token_id or 0]) for ids in cut]


def encode_ssn(
    tokenizer: PreTrainedTokenizerBase,
    config: SSNConfig,
    dialogues: Sequence[Sequence[str]],
    owners: Tensor,
    triples: Tensor,
    *,
    exchanges: Sequence[Sequence[str]] = (),
    negatives: Sequence[str] = (),
    known: Tokens | None = None,
) -> dict[str, Tensor]:
    """The inputs for judging `triples`, which `distinct_pairs` describes.

    Args:
        exchanges: For an SSN with a pretrained encoder, each context with its reply, to be matched.
        negatives: More texts for the matching loss to tell from the true replies.
    """
    pairs, triples = distinct_pairs(dialogues, owners, triples)
    if not config.matches_replies:
        input_ids, attention_mask = pad(_pair_tokens(tokenizer, config, pairs, known), config.pad_token_id)
        return {"input_ids": input_ids, "attention_mask": attention_mask, "triples": triples}

    exchanges = [exchange[-config.matching_window - 1 :] for exchange in exchanges]
    texts = [text for text in dict.fromkeys(chain(*pairs, *exchanges, negatives)) if text is not None]
    rows: dict[tuple[int, ...], int] = {}  # By ids, so that no true reply has its own double for a negative.
    tokens = utterance_tokens(tokenizer, texts, config.max_utterance_tokens)
    row_of = {None: -1} | {text: rows.setdefault(ids, len(rows)) for text, ids in zip(texts, tokens, strict=True)}
    input_ids, attention_mask = pad(list(rows), tokenizer.pad_token_id or 0)
    inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
    if pairs:
        inputs |= {"triples": triples, "pairs": torch.tensor([[row_of[text] for text in pair] for pair in pairs])}
    if exchanges:
        newest_first = pad([[row_of[text] for text in reversed(exchange)] for exchange in exchanges], -1)[0]
        inputs |= {"replies": newest_first[:, 0], "contexts": newest_first[:, 1:]}
    return inputs

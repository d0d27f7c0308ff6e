"""The SSN's inputs. Whatever the samples share is encoded once: a pair for the LSTM, an utterance for a backbone."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .configuration import SSNConfig
from .encoding import Tokens, pad, tokenize
from .utterance_encoder import utterance_rows

Pair = tuple[str | None, str]


def distinct_pairs(
    dialogues: Sequence[Sequence[str]], owners: Tensor, triples: Tensor, one_speaker: bool
) -> tuple[list[Pair], Tensor]:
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
        first = dialogue[end - 1] if end and not one_speaker else None
        row_of_place.append(rows.setdefault((first, dialogue[end]), len(rows)))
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
    pairs, triples = distinct_pairs(dialogues, owners, triples, config.one_speaker)
    if not config.matches_replies:
        input_ids, attention_mask = pad(_pair_tokens(tokenizer, config, pairs, known), config.pad_token_id)
        return {"input_ids": input_ids, "attention_mask": attention_mask, "triples": triples}

    exchanges = [exchange[-config.matching_window - 1 :] for exchange in exchanges]
    texts = (text for text in chain(*pairs, *exchanges, negatives) if text is not None)
    inputs, row_of = utterance_rows(tokenizer, texts, config.max_utterance_tokens)
    if pairs:
        inputs |= {
            "triples": triples,
            "pairs": torch.tensor([[-1 if text is None else row_of[text] for text in pair] for pair in pairs]),
        }
    if exchanges:
        newest_first = pad([[row_of[text] for text in reversed(exchange)] for exchange in exchanges], -1)[0]
        inputs |= {"replies": newest_first[:, 0], "contexts": newest_first[:, 1:]}
    return inputs

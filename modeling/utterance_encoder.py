"""A pretrained text encoder as a function from utterances to vectors."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .encoding import CHARACTERS_PER_TOKEN, pad
from .packed_bert import can_pack, packed_states

TOKENS_PER_CALL = (512, 65_536)
"""On a CPU, and elsewhere."""


def utterance_tokens(tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], limit: int) -> list[tuple[int, ...]]:
    """Ids in a backbone's own form. A long text keeps its start, which answers, and its end, which is answered."""
    reach = limit * CHARACTERS_PER_TOKEN // 2
    clipped = [text if len(text) <= 2 * reach else f"{text[:reach]} {text[-reach:]}" for text in map(str.strip, texts)]
    rows = tokenizer(clipped, split_special_tokens=True, return_attention_mask=False, verbose=False)["input_ids"]
    cut = (ids if len(ids) <= limit else ids[: limit // 2] + ids[limit // 2 - limit :] for ids in rows)
    return [tuple(ids or [tokenizer.eos_token_id or 0]) for ids in cut]


def utterance_rows(
    tokenizer: PreTrainedTokenizerBase, texts: Iterable[str], limit: int
) -> tuple[dict[str, Tensor], dict[str, int]]:
    """An encoder's inputs, and each text's row in them. Texts that have the same ids share a row."""
    distinct = list(dict.fromkeys(texts))
    rows: dict[tuple[int, ...], int] = {}
    tokens = zip(distinct, utterance_tokens(tokenizer, distinct, limit), strict=True)
    row_of = {text: rows.setdefault(ids, len(rows)) for text, ids in tokens}
    input_ids, attention_mask = pad(list(rows), tokenizer.pad_token_id or 0)
    return {"input_ids": input_ids, "attention_mask": attention_mask}, row_of


def rows_of(vectors: Tensor, rows: Tensor) -> Tensor:
    """`vectors[rows]`, with zeros for -1."""
    return F.embedding(rows + 1, F.pad(vectors, (0, 0, 1, 0)))


def length_groups(lengths: list[int], budget: int) -> list[int]:
    """The sizes of groups of these falling lengths, each of which is padded to no more than `budget` tokens."""
    sizes, start = [], 0
    while start < len(lengths):
        sizes.append(min(max(1, budget // lengths[start]), len(lengths) - start))
        start += sizes[-1]
    return sizes


def hidden_states(
    model: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor, may_round: bool = False
) -> Iterator[tuple[Tensor, Tensor]]:
    """For rows of falling length, a few at a time: their last states [rows, time, width], and their mask.

    A CPU pays for every padding token, so it takes only rows of like length together. With `may_round`, one that has
    bfloat16 multiplies in that.
    """
    if can_pack(model, attention_mask, may_round):
        yield from packed_states(model, input_ids, attention_mask, may_round)
        return
    lengths, start = attention_mask.sum(dim=1).tolist(), 0
    for size in length_groups(lengths, TOKENS_PER_CALL[not input_ids.is_cpu]):
        ids, mask = (part[start : start + size, : lengths[start]] for part in (input_ids, attention_mask))
        yield model(input_ids=ids, attention_mask=mask).last_hidden_state, mask
        start += size


def encode_utterances(backbone: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """The mean of each row's token states, at unit length: [utterances, time] to [utterances, width]."""
    reader = backbone.get_encoder() if backbone.config.is_encoder_decoder else backbone
    order = attention_mask.sum(dim=1).argsort(descending=True, stable=True)
    groups = hidden_states(reader, input_ids[order], attention_mask[order])
    sums = [(states.float() * mask[..., None]).sum(dim=1) for states, mask in groups]
    return F.normalize(torch.cat(sums)[order.argsort()], dim=1)

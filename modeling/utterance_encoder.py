"""A pretrained text encoder as a function from utterances to vectors."""

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedModel

TOKENS_PER_CALL = 512


def length_groups(lengths: list[int], budget: int) -> list[int]:
    """The sizes of groups of these falling lengths, each of which is padded to no more than `budget` tokens."""
    sizes, start = [], 0
    while start < len(lengths):
        sizes.append(min(max(1, budget // lengths[start]), len(lengths) - start))
        start += sizes[-1]
    return sizes


def encode_utterances(backbone: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """The mean of each row's token states, at unit length: [utterances, time] to [utterances, width].

    A CPU pays for every padding token, so it takes rows of like length together. A GPU takes all at once.
    """
    reader = backbone.get_encoder() if backbone.config.is_encoder_decoder else backbone
    lengths, order = attention_mask.sum(dim=1).sort(descending=True, stable=True)
    sizes = length_groups(lengths.tolist(), TOKENS_PER_CALL) if input_ids.is_cpu else [len(order)]
    sums = []
    for rows, own in zip(order.split(sizes), lengths.split(sizes), strict=True):
        ids, mask = input_ids[rows, : own[0]], attention_mask[rows, : own[0]]
        states = reader(input_ids=ids, attention_mask=mask).last_hidden_state
        sums.append((states.float() * mask[..., None]).sum(dim=1))
    return F.normalize(torch.cat(sums)[order.argsort()], dim=1)

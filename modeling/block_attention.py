"""Attention for a prefix tree. In bfloat16 on a CPU, PyTorch's fused kernel is slow, and reads what the mask hides."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

BLOCKWISE = "hf_ssn_blockwise"
QUERIES_PER_BLOCK = 128
"""So few that their weights stay in the processor's cache."""


def blockwise_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor, scaling: float, **options: Any
) -> tuple[Tensor, None]:
    """Attend a block of queries at a time, over only the keys that the block can see.

    Args:
        query: [1, heads, tokens, width].
        key, value: [1, key heads, tokens, width].
        attention_mask: [1, 1, tokens, tokens], zero where a query sees a key.
    """
    if query.device.type != "cpu" or value.dtype != torch.bfloat16:
        return sdpa_attention_forward(module, query, key, value, attention_mask, scaling=scaling, **options)
    heads, key_heads, width = query.shape[1], key.shape[1], query.shape[3]
    queries = (query[0] * scaling).to(value.dtype).split(QUERIES_PER_BLOCK, dim=1)
    keys, values, outputs = key[0].to(value.dtype), value[0], []
    for block, mask in zip(queries, attention_mask[0, 0].split(QUERIES_PER_BLOCK), strict=True):
        seen = (mask.amax(dim=0) == 0).nonzero()[:, 0]
        logits = block.reshape(key_heads, -1, width) @ keys.index_select(1, seen).mT
        weights = (logits.view(heads, -1, len(seen)) + mask[:, seen].to(logits.dtype)).softmax(dim=2)
        outputs.append((weights.view_as(logits) @ values.index_select(1, seen)).view(heads, -1, value.shape[3]))
    return torch.cat(outputs, dim=1).transpose(0, 1)[None], None


AttentionInterface.register(BLOCKWISE, blockwise_attention)

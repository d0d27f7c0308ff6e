"""A batch of replies, and how the generator samples and completes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.encoding import decode_replies
from hf_ssn.modeling.layers import no_dropout
from hf_ssn.modeling.modeling_generator import ActGenerator
from hf_ssn.modeling.prompts import Prompt


@dataclass
class Replies:
    """What a reward judges. People's replies and generated ones have the same form.

    Attributes:
        prompts: For each reply, its `context`, `act` and `meta`.
        ids: [batch, time], in the generator's vocabulary. There is no start token.
        mask: [batch, time], true up to and including the end token.
        state: [batch, hidden], the generator's first decoder state, from which rollouts continue.
    """

    prompts: Sequence[Prompt]
    ids: Tensor
    mask: Tensor
    tokenizer: PreTrainedTokenizerBase
    generator: ActGenerator
    state: Tensor

    @cached_property
    def texts(self) -> list[str]:
        return decode_replies(self.tokenizer, self.ids.masked_fill(~self.mask, self.tokenizer.pad_token_id))

    def mean(self, per_token: Tensor) -> Tensor:
        """The mean of each reply's tokens: [batch, time] to [batch]."""
        return (per_token * self.mask).sum(dim=1) / self.mask.sum(dim=1)


def draw_tokens(logits: Tensor) -> Tensor:
    """One token for each row of [rows, vocabulary] logits. Inverting the CDF is faster than `torch.multinomial`."""
    cdf = logits.float().softmax(dim=-1).cumsum(dim=-1)
    draws = torch.rand_like(cdf[:, :1]) * cdf[:, -1:]
    return torch.searchsorted(cdf, draws, right=True)[:, 0].clamp(max=cdf.shape[1] - 1)


@torch.no_grad()
def complete(generator: ActGenerator, state: Tensor, prefix_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Sample the rest of each reply from the policy itself, whatever the generation config says.

    Args:
        state: [rows, hidden], the decoder's state before it reads the prefix's last token.
        prefix_ids: [rows, time]; row r holds `lengths[r]` tokens, which may be none, and has not ended.

    Returns:
        The whole replies' ids and mask, [rows, time].
    """
    config, device = generator.config, state.device
    limit, lengths = config.max_utterance_tokens, lengths.clone()
    # Column 0 is the start token, so column `lengths[r]` always holds the token that row r reads next.
    ids = torch.full((len(state), 1 + limit), config.decoder_start_token_id, device=device)
    ids[:, 1 : 1 + prefix_ids.shape[1]] = prefix_ids
    rows = torch.arange(len(state), device=device)
    tokens = ids[rows, lengths]
    with no_dropout(generator):
        while len(rows):
            state = generator.decode(generator.get_input_embeddings()(tokens)[:, None], state)[:, 0]
            tokens = draw_tokens(generator.project(state))
            lengths[rows] += 1
            ids[rows, lengths[rows]] = tokens
            unfinished = ((tokens != config.eos_token_id) & (lengths[rows] < limit)).nonzero()[:, 0]
            rows, state, tokens = rows[unfinished], state[unfinished], tokens[unfinished]
    mask = torch.arange(int(lengths.max()), device=device) < lengths[:, None]
    return ids[:, 1 : 1 + mask.shape[1]].masked_fill(~mask, config.pad_token_id), mask


def sample(generator: ActGenerator, state: Tensor) -> tuple[Tensor, Tensor]:
    """One reply from each first decoder state: ids and mask, [batch, time]."""
    nothing = torch.zeros(len(state), 0, dtype=torch.long, device=state.device)
    return complete(generator, state, nothing, nothing.sum(dim=1))

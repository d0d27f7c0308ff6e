"""Sampling replies from the generator's own distribution, whatever its generation config says."""

from itertools import count
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_ssn.modeling.attention import State, hidden_of, moved_on
from hf_ssn.modeling.configuration import ConditionalConfig
from hf_ssn.modeling.kernels import multiplier
from hf_ssn.modeling.layers import no_dropout
from hf_ssn.modeling.modeling_backbone_generator import BackboneGenerator
from hf_ssn.modeling.modeling_generator import ActGenerator
from hf_ssn.modeling.packing import direction_weights
from hf_ssn.modeling.replying import Generator

TOKENS_PER_BLOCK = 64
BACKBONE_ROWS = 256  # Each has a cache of keys and values.


def pace(device: torch.device) -> tuple[int, int]:
    """How many steps pass between looks for finished rows, and how many rows' logits are held at once.

    A look makes the host wait for an accelerator. A CPU gains most by dropping rows at once and staying in its cache.
    """
    return (1, 256) if device.type == "cpu" else (8, 8192)


def _invert_cdf(weights: Tensor) -> Tensor:
    """A column [rows, 1] for each row, in proportion to its weights. One of weight zero is never drawn."""
    cdf = weights.cumsum(dim=1)
    draws = (1 - torch.rand_like(cdf[:, :1])) * cdf[:, -1:]
    return torch.searchsorted(cdf, draws).clamp_(max=cdf.shape[1] - 1)


def draw_tokens(logits: Tensor) -> Tensor:
    """One token for each row of [rows, vocabulary] logits, which are overwritten.

    It draws a block of tokens, and then one within it. A running sum over the whole vocabulary cannot be vectorised.
    """
    logits, size = logits.float(), logits.shape[1]
    weights, whole = torch.softmax(logits, dim=1, out=logits), size - size % TOKENS_PER_BLOCK
    blocks = weights[:, :whole].unflatten(1, (-1, TOKENS_PER_BLOCK)).sum(dim=2)
    block = _invert_cdf(torch.cat([blocks, weights[:, whole:].sum(dim=1, keepdim=True)], dim=1))
    tokens = block * TOKENS_PER_BLOCK + torch.arange(TOKENS_PER_BLOCK, device=logits.device)
    valid = tokens.clamp(max=size - 1)
    return valid.gather(1, _invert_cdf(weights.gather(1, valid) * (tokens < size)))[:, 0]


class Policy:
    """The decoder as a step function without dropout or gradients, for as long as its weights stay the same."""

    def __init__(self, generator: ActGenerator) -> None:
        weights = direction_weights(generator.decoder)
        self.embeddings, self.attended = generator.get_input_embeddings().weight, generator.attended
        self.read, self.recur = multiplier(*weights[:2]), multiplier(*weights[2:])
        self.narrow = multiplier(generator.head.weight) if generator.config.tie_word_embeddings else None
        self.output = multiplier(*generator.output_layer())

    def advance(self, state: State, tokens: Tensor) -> State:
        """Eq. 14: the [rows, hidden] state after it has read [rows] tokens."""
        hidden = hidden_of(state)
        sizes = [2 * hidden.shape[1], hidden.shape[1]]
        input_rz, input_n = self.read(self.embeddings.index_select(0, tokens)).float().split_with_sizes(sizes, dim=1)
        state_rz, state_n = self.recur(hidden).float().split_with_sizes(sizes, dim=1)
        r, z = (input_rz + state_rz).sigmoid_().chunk(2, dim=1)
        return moved_on(state, torch.addcmul(input_n, r, state_n).tanh_().lerp_(hidden.float(), z))

    def logits(self, state: State) -> Tensor:
        """Eq. 15."""
        features = self.attended(state)
        return self.output(features if self.narrow is None else self.narrow(features))


def _complete_by_backbone(generator: BackboneGenerator, state: Tensor, prefix_ids: Tensor, lengths: Tensor) -> Tensor:
    """By the backbone's own loop and cache, in which each row's prefix is forced."""
    steps = count()

    def force(_: Tensor, scores: Tensor) -> Tensor:
        if (step := next(steps)) >= prefix_ids.shape[1]:
            return scores
        only = torch.full_like(scores, -torch.inf).scatter_(1, prefix_ids[:, step, None], 0.0)
        return torch.where((step < lengths)[:, None], only, scores)

    return generator.continue_from(state, do_sample=True, top_k=0, logits_processor=[force])


def _up_to_the_end(ids: Tensor, config: ConditionalConfig) -> tuple[Tensor, Tensor]:
    mask = F.pad(ids == config.eos_token_id, (1, -1)).cumsum(dim=1) == 0
    width = int(mask.sum(dim=1).max())
    return ids[:, :width].masked_fill(~mask[:, :width], config.pad_token_id), mask[:, :width]


def token_states(generator: Generator, state: Any, ids: Tensor, mask: Tensor) -> State:
    """For each real token of the replies, the `state` with which `complete` goes on after it."""
    if isinstance(generator, BackboneGenerator):
        return state[mask.nonzero()[:, 0]]
    with no_dropout(generator):
        return generator.reply_states(state, ids, mask)


@torch.no_grad()
def complete(generator: Generator, state: Any, prefix_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Sample the rest of each reply.

    Args:
        state: [rows, hidden], the decoder's state before it reads the prefix's last token. For a backbone, its prompt.
        prefix_ids: [rows, time]; row r holds `lengths[r]` tokens, which may be none, and has not ended.

    Returns:
        The whole replies' ids and mask, [rows, time].
    """
    if isinstance(generator, BackboneGenerator):
        parts = zip(*(part.split(BACKBONE_ROWS) for part in (state, prefix_ids, lengths)), strict=True)
        drawn = [row for part in parts for row in _complete_by_backbone(generator, *part)]
        return _up_to_the_end(nn.utils.rnn.pad_sequence(drawn, batch_first=True), generator.config)
    config, policy, (interval, rows_at_once) = generator.config, Policy(generator), pace(state.device)
    limit, end = config.max_utterance_tokens, config.eos_token_id
    rows = torch.arange(len(state), device=state.device)
    tokens = F.pad(prefix_ids, (1, 0), value=config.decoder_start_token_id)[rows, lengths]
    # Twice the limit leaves room for the tokens that a finished row draws until it is dropped.
    ids, places = F.pad(prefix_ids, (0, 2 * limit - prefix_ids.shape[1])), lengths.clone()
    running = torch.ones_like(rows).bool()
    for step in range(1, limit + 1):
        state = policy.advance(state, tokens)
        tokens = torch.cat([draw_tokens(policy.logits(part)) for part in state.split(rows_at_once)])
        ids[rows, places] = tokens
        running &= (tokens != end) & (places.add_(1) < limit)
        if step % interval == 0 and len(kept := running.nonzero()[:, 0]) < len(rows):
            if not len(kept):
                break
            rows, state, tokens, places, running = (part[kept] for part in (rows, state, tokens, places, running))

    return _up_to_the_end(ids[:, :limit], config)


def sample(generator: Generator, state: State) -> tuple[Tensor, Tensor]:
    """One reply from each first decoder state: ids and mask, [batch, time]."""
    nothing = torch.zeros(len(state), 0, dtype=torch.long, device=state.device)
    return complete(generator, state, nothing, nothing.sum(dim=1))

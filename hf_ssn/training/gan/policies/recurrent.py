"""The policy of the papers' GRU generators, with a sampling loop of its own."""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from hf_ssn.modeling.kernels import direction_weights, multiplier
from hf_ssn.modeling.layers import no_dropout
from hf_ssn.modeling.modeling_generator import ActGenerator, State, hidden_of, moved_on
from hf_ssn.modeling.recurrences import gru_gates, gru_step
from hf_ssn.training.gan.policies.base import Policy, TokenizedExamples, pace
from hf_ssn.training.samplers import Order, by_dialogue

TOKENS_PER_BLOCK = 64


def _invert_cdf(weights: Tensor) -> Tensor:
    """A column [rows, 1] for each row, in proportion to its weights. One of weight zero is never drawn."""
    cdf = weights.cumsum(dim=1)
    draws = (1 - torch.rand_like(cdf[:, :1])) * cdf[:, -1:]
    return torch.searchsorted(cdf, draws).clamp_(max=cdf.shape[1] - 1)


def by_blocks(weights: Tensor) -> Tensor:
    """Draws a block of tokens, and then one within it. A running sum over the whole vocabulary cannot be vectorised."""
    size = weights.shape[1]
    whole = size - size % TOKENS_PER_BLOCK
    blocks = weights[:, :whole].unflatten(1, (-1, TOKENS_PER_BLOCK)).sum(dim=2)
    block = _invert_cdf(torch.cat([blocks, weights[:, whole:].sum(dim=1, keepdim=True)], dim=1))
    tokens = block * TOKENS_PER_BLOCK + torch.arange(TOKENS_PER_BLOCK, device=weights.device)
    valid = tokens.clamp(max=size - 1)
    return valid.gather(1, _invert_cdf(weights.gather(1, valid) * (tokens < size)))[:, 0]


def by_race(weights: Tensor) -> Tensor:
    """The first of exponential clocks. A GPU pays for each call, and has no deterministic running sum of floats."""
    return weights.div_(torch.empty_like(weights).exponential_()).argmax(dim=1)


def draw_tokens(logits: Tensor) -> Tensor:
    """One token for each row of [rows, vocabulary] logits, which are overwritten."""
    logits = logits.float()
    return (by_blocks if logits.is_cpu else by_race)(torch.softmax(logits, dim=1, out=logits))


class Decoder:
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
        inputs = gru_gates(self.read(self.embeddings.index_select(0, tokens)).float())
        return moved_on(state, gru_step(inputs, gru_gates(self.recur(hidden).float()), hidden.float()))

    def logits(self, state: State) -> Tensor:
        """Eq. 15."""
        features = self.attended(state)
        return self.output(features if self.narrow is None else self.narrow(features))


class RecurrentPolicy(Policy):
    """A state is the decoder's, before it reads the last token of a prefix."""

    model_class = ActGenerator
    description = "an ActGenerator"

    def order(self, rows: TokenizedExamples, step_size: int) -> Order:
        if self.model.config.context_encoder == "hierarchical":
            return partial(by_dialogue, torch.from_numpy(rows.examples.turns))
        return super().order(rows, step_size)

    def token_states(self, state: State, ids: Tensor, mask: Tensor) -> State:
        with no_dropout(self.model):
            return self.model.reply_states(state, ids, mask)

    @classmethod
    def feature_size(cls, model: ActGenerator) -> int:
        return model.config.decoder_hidden_size

    def features(self, state: State, ids: Tensor, mask: Tensor) -> Tensor:
        return self.model.attended(self.token_states(state, ids, mask))

    @torch.no_grad()
    def complete(self, state: State, prefix_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        config, decoder = self.model.config, Decoder(self.model)
        interval, rows_at_once = pace(state.device)
        limit, end = config.max_utterance_tokens, config.eos_token_id
        rows = torch.arange(len(state), device=state.device)
        tokens = F.pad(prefix_ids, (1, 0), value=config.decoder_start_token_id)[rows, lengths]
        # Twice the limit leaves room for the tokens that a finished row draws until it is dropped.
        ids, places = F.pad(prefix_ids, (0, 2 * limit - prefix_ids.shape[1])), lengths.clone()
        running = torch.ones_like(rows).bool()
        for step in range(1, limit + 1):
            state = decoder.advance(state, tokens)
            tokens = torch.cat([draw_tokens(decoder.logits(part)) for part in state.split(rows_at_once)])
            ids[rows, places] = tokens
            running &= (tokens != end) & (places.add_(1) < limit)
            if step % interval == 0 and len(kept := running.nonzero()[:, 0]) < len(rows):
                if not len(kept):
                    break
                state = state[kept]
                rows, tokens, places, running = (part[kept] for part in (rows, tokens, places, running))
        return self.up_to_the_end(ids[:, :limit])

"""The approximate embedding layer, AEL (Xu et al. 2017), a baseline of "Self-Supervised Dialogue Learning"."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.kernels import direction_weights
from hf_ssn.modeling.layers import no_dropout
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator
from hf_ssn.modeling.modeling_generator import ActGenerator, State, hidden_of, moved_on
from hf_ssn.modeling.recurrences import gru_gates, gru_step
from hf_ssn.training.gan.policies.base import pace
from hf_ssn.training.gan.policies.recurrent import draw_tokens
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import HumanReward

NOISE = 0.1


@contextmanager
def _frozen(model: nn.Module) -> Iterator[None]:
    """What is computed within gives this model's weights no gradient, though one still flows through it."""
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    model.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in trainable:
            parameter.requires_grad_(True)


def approximate_replies(generator: ActGenerator, state: State, embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """Decode with the softmax-weighted mean of the word embeddings in place of each word, keeping the gradient.

    A mean of words has no end, so a reply ends where a draw from its softmax is the end token.

    Returns:
        The same means of `embeddings` [vocabulary, width], as [batch, time, width], and their mask [batch, time].
    """
    config, own = generator.config, generator.get_input_embeddings().weight
    weight_ih, bias_ih, weight_hh, bias_hh = direction_weights(generator.decoder)
    batch, rows = len(state), torch.arange(len(state), device=state.device)
    inputs, probabilities, places = own[config.decoder_start_token_id].expand(batch, -1), [], []
    running, interval = torch.ones_like(rows).bool(), pace(state.device)[0]
    for step in range(config.max_utterance_tokens):
        before = hidden_of(state)
        shares = F.linear(inputs, weight_ih, bias_ih), F.linear(before, weight_hh, bias_hh)
        hidden = gru_step(gru_gates(shares[0].float()), gru_gates(shares[1].float()), before.float())
        logits = generator.project(moved_on(state, hidden + NOISE * torch.randn_like(hidden))).float()
        probabilities.append(logits.softmax(dim=1))
        places.append(torch.stack([rows, torch.full_like(rows, step), running]))
        running = running & (draw_tokens(logits.detach().clone()) != config.eos_token_id)
        kept = slice(None) if (step + 1) % interval else running.nonzero()[:, 0]
        if not len(rows := rows[kept]):
            break
        running, inputs, state = running[kept], probabilities[-1][kept] @ own, moved_on(state, hidden)[kept]
    *where, is_real = torch.cat(places, dim=1)
    means = (torch.cat(probabilities) @ embeddings) * is_real[:, None]
    mask = torch.zeros(batch, len(probabilities), dtype=torch.bool, device=rows.device)
    mask[tuple(where)] = is_real.bool()
    return means.new_zeros(*mask.shape, means.shape[1]).index_put(tuple(where), means), mask


class ApproximateEmbeddingReward(HumanReward):
    """A CNN that reads the reply alone, and whose gradient reaches the generator directly, with no REINFORCE.

    The discriminator shares the generator's tokenizer. It learns from approximate replies, as in the paper, and also
    from sampled ones, or it could not judge generated text.
    """

    name = "ael"
    model_class = TokenDiscriminator
    differentiable = True

    def _approximate_logits(self, replies: Replies, learning: bool) -> Tensor:
        """Only one network gets a gradient: the discriminator if it is `learning`, and else the generator."""
        generator = replies.generator
        if not isinstance(generator, ActGenerator) or replies.tokenizer.get_vocab() != self.tokenizer.get_vocab():
            raise InputError("AEL needs an ActGenerator that has the discriminator's tokenizer.")
        with no_dropout(generator), _frozen(generator if learning else self.model):
            embedded, mask = approximate_replies(generator, replies.state, self.model.get_input_embeddings().weight)
            return self.model(inputs_embeds=embedded, attention_mask=mask).logits.float()

    def score(self, replies: Replies) -> Tensor:
        return self.model(replies.ids, replies.mask).logits.float().sigmoid()

    def generator_loss(self, replies: Replies) -> Tensor:
        return -F.logsigmoid(self._approximate_logits(replies, learning=False)).mean()

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        people, sampled = (self.model(replies.ids, replies.mask).logits.float() for replies in (real, generated))
        return self.telling_apart(people, torch.cat([sampled, self._approximate_logits(generated, learning=True)]))

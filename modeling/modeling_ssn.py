"""The self-supervised network of "Self-Supervised Dialogue Learning", section 3.2."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel, PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration import SSNConfig
from .kernels import linear
from .layers import DialogueModel
from .matching import Head, PairComposer, ReplyMatcher, matching_losses
from .packing import direction_weights
from .pair_encoder import PairEncoder, WordGuesser
from .triples import NUM_PADDING_PAIRS
from .utterance_encoder import encode_utterances

MAX_FORGET_BIAS = 3.0


@dataclass
class SSNOutput(ModelOutput):
    """`logits` [samples] are the log-odds that each target is misordered.

    `matching_logits` say how well replies follow their contexts: [contexts] for `replies`, or with `labels`,
    [contexts, rows] for every row of the input.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    matching_logits: Tensor | None = None


def order_loss(logits: Tensor, misordered: Tensor) -> Tensor:
    """Eq. 2 over [samples], as the full binary cross-entropy: the paper prints only the term for label 1."""
    return F.binary_cross_entropy_with_logits(logits.float(), misordered.float())


def adversarial_loss(real_logits: Tensor, generated_logits: Tensor) -> Tensor:
    """Eq. 6 and 7, negated: -log p*(real) - log(1 - p*(generated)), where p* is Eq. 5 of [replies, samples] logits."""

    def log_mean_sigmoid(logits: Tensor) -> Tensor:
        return F.logsigmoid(logits).logsumexp(dim=-1) - math.log(logits.shape[-1])

    return -log_mean_sigmoid(real_logits).mean() - log_mean_sigmoid(-generated_logits).mean()


def prefix_states(lstm: nn.LSTM, reverse: bool, pairs: Tensor, triples: Tensor) -> list[Tensor]:
    """One direction's states [triples, hidden] after each step, over [triples, 3] rows of [pairs, width].

    A state depends only on the pairs read so far. So the input product is taken once a pair, and the recurrent one
    once for each distinct prefix, of which a dialogue has far fewer than it has triples.
    """
    weight_ih, bias_ih, weight_hh, bias_hh = direction_weights(lstm, reverse)
    pair_gates = linear(pairs, weight_ih, bias_ih + bias_hh)
    prefix_of = torch.zeros_like(triples[:, 0])
    h = c = pair_gates.new_zeros(1, lstm.hidden_size)
    states = []
    for step, column in enumerate((triples.flip(1) if reverse else triples).unbind(dim=1)):
        prefixes, prefix_of = (prefix_of * len(pairs) + column).unique(return_inverse=True)
        parents, gates = prefixes // len(pairs), pair_gates.index_select(0, prefixes % len(pairs))
        if step:
            gates += linear(h, weight_hh).index_select(0, parents)
        i, f, g, o = gates.chunk(4, dim=1)
        c = f.sigmoid() * c.index_select(0, parents) + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        states.append(h.index_select(0, prefix_of))
    return states


class SSNModel(DialogueModel):
    """Tells whether a triple of utterance pairs is out of order, given an ordered and a misordered reference.

    With a pretrained encoder, from `from_encoder`, it also tells how well a reply matches its context.
    """

    config_class = SSNConfig
    _supports_sdpa = True

    def __init__(self, config: SSNConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        if config.encoder_config is None:
            self.pair_encoder = PairEncoder(config)
        else:
            self.backbone = backbone or AutoModel.from_config(config.encoder_config, trust_remote_code=False)
            width = self.backbone.config.hidden_size
            # Many encoders put all texts in a narrow cone. `CoherenceTrainer` sets this to its axis, to be taken away.
            self.register_buffer("centre", torch.empty(width))
            self.matcher, self.composer = ReplyMatcher(config, width), PairComposer(config, width)
        # The paper runs a fixed string of padding words through the encoder, which also gives three learned vectors.
        self.padding_pairs = nn.Parameter(torch.empty(NUM_PADDING_PAIRS, 2 * config.pair_hidden_size))
        self.dropout = nn.Dropout(config.dropout)
        self.reasoning = nn.LSTM(
            2 * config.pair_hidden_size, config.reasoning_hidden_size, batch_first=True, bidirectional=True
        )
        self.mlp = nn.Sequential(
            nn.Linear(3 * 2 * config.reasoning_hidden_size, config.mlp_hidden_size),
            nn.ReLU(),
            nn.Linear(config.mlp_hidden_size, 1),
        )
        self.word_guesser = WordGuesser(config) if config.word_loss_weight and not config.matches_replies else None
        self.post_init()

    @classmethod
    def from_encoder(cls, backbone: PreTrainedModel, **settings: Any) -> Self:
        """A new SSN on any text model that `AutoModel` has loaded, to be used with that model's tokenizer.

        Args:
            settings: Fields of `SSNConfig`.
        """
        config = SSNConfig(**settings)
        config.encoder_config = backbone.config  # The constructor would unset the backbone's choice of attention.
        return cls(config, backbone)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.config.matches_replies:
            self.backbone.eval()  # On a CPU, its dropout would take a large share of each step.
        return self

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if self.config.matches_replies and isinstance(module, nn.Linear):
            init.uniform_(module.weight, -(module.in_features**-0.5), module.in_features**-0.5)
        if module is self and self.config.matches_replies:
            init.zeros_(self.centre)
        if isinstance(module, Head):
            for parameter in module[-1].parameters():
                init.zeros_(parameter)
        if isinstance(module, nn.LSTM) and module is not self.reasoning:
            # Only the final states are read, so some forget gates start nearly open, or early words never reach them.
            for parameter in map(module.get_parameter, ("bias_ih_l0", "bias_ih_l0_reverse")):
                biases = parameter.detach().clone()
                biases.chunk(4)[1].uniform_(0, MAX_FORGET_BIAS)
                init.copy_(parameter, biases)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings() if self.config.matches_replies else self.pair_encoder.embeddings

    def encode_triples(self, pairs: Tensor, triples: Tensor) -> Tensor:
        """Eq. 4: [pairs, width] and [triples, 3] rows of it, to [triples, 2 * hidden]."""
        onward = prefix_states(self.reasoning, False, pairs, triples)
        backward = prefix_states(self.reasoning, True, pairs, triples)
        return torch.cat([reduce(torch.maximum, states) for states in (onward, backward)], dim=1)

    def judge(self, pairs: Tensor, samples: Tensor) -> Tensor:
        """The logits [samples] of [samples, 3, 3] rows of `pairs`.

        The MLP's first layer is a sum over the three roles, so each distinct triple goes through it once a role.
        """
        place_values = len(pairs) ** torch.arange(3, device=samples.device)
        keys, triple_of = (samples * place_values).sum(dim=2).unique(return_inverse=True)
        encoded = self.encode_triples(pairs, keys[:, None] // place_values % len(pairs))
        weights, bias = self.mlp[0].parameters()
        hidden: Tensor = bias
        for weight, triples in zip(weights.chunk(3, dim=1), triple_of.unbind(dim=1), strict=True):
            distinct, places = triples.unique(return_inverse=True)
            hidden = hidden + linear(encoded.index_select(0, distinct), weight.contiguous()).index_select(0, places)
        return self.mlp[2](self.mlp[1](hidden))[:, 0]

    def _order_logits(self, pairs: Tensor, triples: Tensor) -> Tensor:
        return self.judge(torch.cat([self.padding_pairs, self.dropout(pairs)]), triples + NUM_PADDING_PAIRS)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        triples: Tensor | None = None,
        labels: Tensor | None = None,
        pairs: Tensor | None = None,
        contexts: Tensor | None = None,
        replies: Tensor | None = None,
    ) -> SSNOutput:
        """
        Args:
            input_ids: [rows, time], each distinct pair of the batch once. With a pretrained encoder, each distinct
                utterance.
            triples: [samples, 3, 3], the target and its two references as rows of `input_ids`, or of `pairs` if that is
                given. The padding pairs are -3, -2 and -1.
            labels: [samples], 1 where the target is misordered. The loss is Eq. 2, plus the matching loss if there are
                `contexts`. In training, it also holds the word loss, if `config.word_loss_weight` is set.
            pairs: With a pretrained encoder, [pairs, 2] rows of `input_ids`, where -1 is none.
            contexts: With a pretrained encoder, [contexts, utterances] rows of `input_ids`, newest first.
            replies: [contexts], the row of each context's reply.
        """
        logits, matching_logits, losses = None, None, []
        if self.config.matches_replies:
            vectors = F.normalize(encode_utterances(self.backbone, input_ids, attention_mask) - self.centre, dim=1)
            if triples is not None and pairs is not None:
                logits = self._order_logits(self.composer(vectors, pairs), triples)
                logits = logits + self.composer.link_logits(self.matcher, vectors, pairs, triples)
            if contexts is not None and replies is not None:
                matching_logits = self.matcher(vectors, contexts, replies if labels is None else None)
                losses += [] if labels is None else [matching_losses(matching_logits, replies).mean()]
        elif triples is not None:
            encoded, *hidden_tokens = self.pair_encoder(input_ids, attention_mask)
            logits = self._order_logits(encoded, triples)
            if labels is not None and self.training and self.word_guesser is not None:
                word_loss = self.word_guesser(*hidden_tokens, self.pair_encoder.embeddings.weight)
                losses.append(self.config.word_loss_weight * word_loss)
        if labels is not None and logits is not None:
            losses.append(order_loss(logits, labels))
        loss = torch.stack(losses).sum() if losses else None
        return SSNOutput(loss=loss, logits=logits, matching_logits=matching_logits)

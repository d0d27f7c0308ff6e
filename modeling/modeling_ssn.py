"""The self-supervised network of "Self-Supervised Dialogue Learning", section 3.2."""

from dataclasses import dataclass
from functools import reduce

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration import SSNConfig
from .layers import DialogueModel
from .packing import Packing, direction_weights, run
from .products import linear, target_logps
from .triples import NUM_PADDING_PAIRS

MAX_FORGET_BIAS = 3.0
MAX_GUESSES = 768


@dataclass
class SSNOutput(ModelOutput):
    """`logits` [samples] are the log-odds that each target is misordered."""

    loss: Tensor | None = None
    logits: Tensor | None = None


def order_loss(logits: Tensor, misordered: Tensor) -> Tensor:
    """Eq. 2 over [samples], as the full binary cross-entropy: the paper prints only the term for label 1."""
    return F.binary_cross_entropy_with_logits(logits.float(), misordered.float())


class PairEncoder(nn.Module):
    """Eq. 3: the two final states of a bi-LSTM over a pair's tokens."""

    def __init__(self, config: SSNConfig) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.token_dropout = nn.Dropout(config.token_dropout)
        self.lstm = nn.LSTM(config.embedding_size, config.pair_hidden_size, bidirectional=True)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Reads [pairs, time] tokens.

        Returns:
            The pairs' embeddings [pairs, 2 * hidden]. Then, for the tokens that dropout hid, the LSTM's states in
            their place [tokens, 2 * hidden], and their ids [tokens].
        """
        real = attention_mask.bool()
        packing = Packing(real.sum(dim=1))
        ids = input_ids[real][packing.places]
        kept = self.token_dropout(torch.ones_like(ids, dtype=self.embeddings.weight.dtype))
        states = run(self.lstm, self.embeddings(ids) * kept[:, None], packing)
        hidden = (kept == 0).nonzero()[:, 0]
        return packing.final_states(states), states.index_select(0, hidden), ids[hidden]


class WordGuesser(nn.Module):
    """Not in the paper: guessing hidden tokens teaches the encoder far more language than one order label does."""

    def __init__(self, config: SSNConfig) -> None:
        super().__init__()
        self.projection = nn.Linear(2 * config.pair_hidden_size, config.embedding_size)
        self.token_bias = nn.Parameter(torch.empty(config.vocab_size))

    def forward(self, states: Tensor, ids: Tensor, embeddings: Tensor) -> Tensor:
        """The mean cross-entropy of the [tokens] ids, from their [tokens, 2 * hidden] states."""
        stride = 1 + len(ids) // MAX_GUESSES  # A guess costs several times more than reading a token.
        logps = target_logps(self.projection(states[::stride]), embeddings, self.token_bias, ids[::stride])
        return -logps.sum() / max(len(logps), 1)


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
    """Tells whether a triple of utterance pairs is out of order, given an ordered and a misordered reference."""

    config_class = SSNConfig

    def __init__(self, config: SSNConfig) -> None:
        super().__init__(config)
        self.pair_encoder = PairEncoder(config)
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
        self.word_guesser = WordGuesser(config) if config.word_loss_weight else None
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.LSTM) and module is not self.reasoning:
            # Only the final states are read, so some forget gates start nearly open, or early words never reach them.
            for parameter in map(module.get_parameter, ("bias_ih_l0", "bias_ih_l0_reverse")):
                biases = parameter.detach().clone()
                biases.chunk(4)[1].uniform_(0, MAX_FORGET_BIAS)
                init.copy_(parameter, biases)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.pair_encoder.embeddings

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

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, triples: Tensor, labels: Tensor | None = None
    ) -> SSNOutput:
        """
        Args:
            input_ids: [pairs, time], each distinct pair of the batch once.
            triples: [samples, 3, 3], the target and its two references as rows of `input_ids`. The padding pairs are
                -3, -2 and -1.
            labels: [samples], 1 where the target is misordered. The loss is Eq. 2. In training, it also holds the
                word loss, if `config.word_loss_weight` is set.
        """
        pairs, *hidden_tokens = self.pair_encoder(input_ids, attention_mask)
        pairs = torch.cat([self.padding_pairs, self.dropout(pairs)])
        logits = self.judge(pairs, triples + NUM_PADDING_PAIRS)
        if labels is None:
            return SSNOutput(logits=logits)
        loss = order_loss(logits, labels)
        if self.training and self.word_guesser is not None:
            word_loss = self.word_guesser(*hidden_tokens, self.pair_encoder.embeddings.weight)
            loss = loss + self.config.word_loss_weight * word_loss
        return SSNOutput(loss=loss, logits=logits)

"""The self-supervised network of "Self-Supervised Dialogue Learning", section 3.2."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init
from transformers.utils import ModelOutput

from .configuration import SSNConfig
from .layers import Bidirectional, DialogueModel, final_states, real_steps_first
from .triples import NUM_PADDING_PAIRS

PAIRS_PER_BUCKET = 64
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
        self.lstm = Bidirectional(nn.LSTM, config.embedding_size, config.pair_hidden_size)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Reads [pairs, time] tokens in buckets of like length, so that little of the work is on padding.

        Returns:
            The pairs' embeddings [pairs, 2 * hidden]. Then, for the tokens that dropout hid, the LSTM's states in
            their place [tokens, 2 * hidden], and their ids [tokens].
        """
        input_ids, lengths = input_ids.gather(1, real_steps_first(attention_mask)), attention_mask.sum(dim=1)
        by_length = lengths.argsort(stable=True)
        buckets = []
        for rows in by_length.split(PAIRS_PER_BUCKET):
            ids = input_ids[rows, : int(lengths[rows[-1]])]
            kept = self.token_dropout(torch.ones_like(ids, dtype=self.embeddings.weight.dtype))
            states = self.lstm(self.embeddings(ids) * kept[..., None], lengths[rows])
            hidden = (kept == 0) & (torch.arange(ids.shape[1], device=ids.device) < lengths[rows, None])
            buckets.append((final_states(states, lengths[rows]), states[hidden], ids[hidden]))
        pairs, hidden_states, hidden_ids = map(torch.cat, zip(*buckets, strict=True))
        return pairs.index_select(0, by_length.argsort()), hidden_states, hidden_ids


class WordGuesser(nn.Module):
    """Not in the paper: guessing hidden tokens teaches the encoder far more language than one order label does."""

    def __init__(self, config: SSNConfig) -> None:
        super().__init__()
        self.projection = nn.Linear(2 * config.pair_hidden_size, config.embedding_size)
        self.token_bias = nn.Parameter(torch.empty(config.vocab_size))

    def forward(self, states: Tensor, ids: Tensor, embeddings: Tensor) -> Tensor:
        """The mean cross-entropy of the [tokens] ids, from their [tokens, 2 * hidden] states."""
        stride = 1 + len(ids) // MAX_GUESSES  # A guess costs several times more than reading a token.
        logits = F.linear(self.projection(states[::stride]), embeddings, self.token_bias)
        return F.cross_entropy(logits.float(), ids[::stride], reduction="sum") / max(len(logits), 1)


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
            biases = module.bias_ih_l0.detach().clone()
            biases.chunk(4)[1].uniform_(0, MAX_FORGET_BIAS)
            init.copy_(module.bias_ih_l0, biases)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.pair_encoder.embeddings

    def encode_triples(self, pairs: Tensor, triples: Tensor) -> Tensor:
        """Eq. 4: [pairs, width] and [triples, 3] rows of it, to [triples, 2 * hidden]. Repeats are computed once."""
        place_values = len(pairs) ** torch.arange(3, device=triples.device)
        keys, inverse = (triples * place_values).sum(dim=1).unique(return_inverse=True)
        distinct = keys[:, None] // place_values % len(pairs)
        states, _ = self.reasoning(F.embedding(distinct, pairs))
        return states.max(dim=1).values.index_select(0, inverse)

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
        encoded = self.encode_triples(pairs, triples.reshape(-1, 3) + NUM_PADDING_PAIRS)
        logits = self.mlp(encoded.view(len(triples), -1))[:, 0]
        if labels is None:
            return SSNOutput(logits=logits)
        loss = order_loss(logits, labels)
        if self.training and self.word_guesser is not None:
            word_loss = self.word_guesser(*hidden_tokens, self.pair_encoder.embeddings.weight)
            loss = loss + self.config.word_loss_weight * word_loss
        return SSNOutput(loss=loss, logits=logits)

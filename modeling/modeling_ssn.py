"""The self-supervised network of "Self-Supervised Dialogue Learning", section 3.2."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput

from .configuration import SSNConfig
from .layers import Bidirectional, DialogueModel, real_steps_first
from .triples import NUM_PADDING_PAIRS

PAIRS_PER_BUCKET = 96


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

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """[pairs, time] to [pairs, 2 * hidden], in buckets of like length so that little padding is read."""
        input_ids, lengths = input_ids.gather(1, real_steps_first(attention_mask)), attention_mask.sum(dim=1)
        by_length = lengths.argsort(stable=True)
        encoded = []
        for rows in by_length.split(PAIRS_PER_BUCKET):
            embedded = self.embeddings(input_ids[rows, : int(lengths[rows[-1]])])
            embedded = embedded * self.token_dropout(torch.ones_like(embedded[..., :1]))
            encoded.append(self.lstm.final_states(embedded, lengths[rows]))
        return torch.cat(encoded).index_select(0, by_length.argsort())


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
        self.post_init()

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
            labels: [samples], 1 where the target is misordered. The loss is Eq. 2.
        """
        pairs = torch.cat([self.padding_pairs, self.dropout(self.pair_encoder(input_ids, attention_mask))])
        encoded = self.encode_triples(pairs, triples.reshape(-1, 3) + NUM_PADDING_PAIRS)
        logits = self.mlp(encoded.view(len(triples), -1))[:, 0]
        return SSNOutput(loss=None if labels is None else order_loss(logits, labels), logits=logits)

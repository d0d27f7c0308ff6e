"""The SSN's own text encoder, which it has when it has no pretrained one."""

import torch
from torch import Tensor, nn

from .configuration import SSNConfig
from .kernels import target_logps
from .packing import Packing, run

MAX_GUESSES = 768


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

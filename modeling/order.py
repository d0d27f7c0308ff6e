"""The order task of "Self-Supervised Dialogue Learning", which both of its models learn: Eq. 2 and Eq. 4 to 7."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase
from transformers.utils import ModelOutput

from .configuration import TextConfig
from .errors import InputError
from .kernels import direction_weights, linear
from .scorer import Dialogues, ScoringModel
from .triples import DRAWS_PER_SAMPLE, FIRST_ORDERED_TURN, NUM_PADDING_PAIRS, sample_triples

SAMPLINGS = ("strict", "paper")

Pair = tuple[str | None, str]


class OrderConfig(TextConfig):
    """What the models that judge order share. LSTM sizes are for one direction.

    Args:
        sampling: "strict", or the "paper" sampling, under which padding and references give away much of the answer.
        score_samples: How many misordered targets, each with its two references, estimate the score of Eq. 5.
        one_speaker: A pair is its second utterance alone, so that only the replier's turns are read.
        initializer_range: The LSTMs' weights start uniform between minus and plus this.
    """

    context_window: int = 21  # The reply's partner and ten pairs of history.
    pair_hidden_size: int = 64
    reasoning_hidden_size: int = 64
    mlp_hidden_size: int = 128
    dropout: float = 0.1
    initializer_range: float = 0.08
    sampling: str = "strict"
    score_samples: int = 16
    one_speaker: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        if self.sampling not in SAMPLINGS:
            raise InputError(f"sampling must be one of {', '.join(SAMPLINGS)}, not {self.sampling!r}.")
        if self.context_window < 3:
            raise InputError(f"An SSN's context_window must be at least 3, not {self.context_window}.")
        super().__post_init__(**kwargs)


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


def coherence(logits: Tensor) -> Tensor:
    """Eq. 5: how surely the misorder is detected, on average. [dialogues, samples] to [dialogues], from 0 to 1."""
    return logits.sigmoid().mean(dim=-1)


@cache
def _fixed_draws(samples: int) -> Tensor:
    # Python promises the same `random()` sequence in every version, so a checkpoint's scores never change.
    rng = random.Random(0)
    draws = [[rng.random() for _ in range(DRAWS_PER_SAMPLE)] for _ in range(samples)]
    # One target from each equal slice of the possible ones: a much steadier mean than independent draws give.
    return torch.tensor([[(n + row[0]) / samples, *row[1:]] for n, row in enumerate(draws)], dtype=torch.float64)


def scoring_triples(config: OrderConfig, dialogues: Dialogues) -> tuple[Tensor, Tensor]:
    """The misordered targets of Eq. 5, for the last utterance of each dialogue whose history has a real pair.

    Every dialogue gets the same draws, so a score is the same on every call and in any batch.

    Returns:
        Each sample's index in `dialogues` [samples], and its triples [samples, 3, 3].
    """
    sizes = torch.tensor([len(dialogue) for dialogue in dialogues])
    judged = (sizes > FIRST_ORDERED_TURN).nonzero()[:, 0]
    dialogue_index = judged.repeat_interleave(config.score_samples)
    draws = _fixed_draws(config.score_samples).repeat(len(judged), 1)
    turns, misordered = sizes[dialogue_index] - 1, torch.ones_like(dialogue_index).bool()
    return dialogue_index, sample_triples(turns, misordered, draws, config.sampling, config.context_window)


def distinct_pairs(
    dialogues: Sequence[Sequence[str]], dialogue_index: Tensor, triples: Tensor, one_speaker: bool
) -> tuple[list[Pair], Tensor]:
    """Each distinct pair of texts that the triples use, and the triples as rows of that list.

    Args:
        dialogue_index: [samples], the index in `dialogues` that each sample comes from.
        triples: [samples, 3, 3], from `sample_triples`.
    """
    stride, is_text = max(map(len, dialogues)), triples >= 0
    places, place_of = (dialogue_index[:, None, None] * stride + triples)[is_text].unique(return_inverse=True)
    rows: dict[Pair, int] = {}
    row_of_place = []
    for place in places.tolist():
        dialogue, end = dialogues[place // stride], place % stride
        first = dialogue[end - 1] if end and not one_speaker else None
        row_of_place.append(rows.setdefault((first, dialogue[end]), len(rows)))
    return list(rows), triples.masked_scatter(is_text, torch.tensor(row_of_place, dtype=torch.long)[place_of])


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


class OrderModel(ScoringModel):
    """Tells whether a triple of utterance pairs is out of order, given an ordered and a misordered reference.

    A subclass embeds the pairs.
    """

    def add_order_layers(self, config: OrderConfig) -> None:
        """A subclass calls this after it has made its own layers: stored optimiser states follow that order."""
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

    def encode(
        self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues, dialogue_index: Tensor, triples: Tensor
    ) -> dict[str, Tensor]:
        """The inputs for judging `triples`, which `distinct_pairs` describes."""
        raise NotImplementedError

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

    def order_logits(self, pairs: Tensor, triples: Tensor) -> Tensor:
        """As `judge`, where the padding pairs are the rows -3, -2 and -1."""
        return self.judge(torch.cat([self.padding_pairs, self.dropout(pairs)]), triples + NUM_PADDING_PAIRS)

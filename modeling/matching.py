"""The heads over a pretrained encoder's utterance vectors: reply matching, pairs, and the links between pairs.

Utterances are named by their row in the batch's vectors, and -1 is none.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration import SSNConfig

RECENT = 3
"""How many of the newest context utterances the matcher reads one by one. It reads the mean of the rest."""
SCALE = 20.0
EVEN_FIT = 0.25
"""The cosine between the towers at which an untrained matcher is undecided."""
ECHO_LIKENESS = 0.7
"""From this cosine with a context utterance on, a reply is penalised, in full if it is the same."""
FEATURE_GAIN = 4.0
"""Cosines vary little, and small layers would take long to grow to them."""
JUDGE_WIDTH = 16
LINK_FEATURES = 5


class Head(nn.Sequential):
    """Two layers, of which the last starts at zero, so that training begins from the encoder's own similarity."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def rows_of(vectors: Tensor, rows: Tensor) -> Tensor:
    """`vectors[rows]`, with zeros for -1."""
    return F.embedding(rows + 1, F.pad(vectors, (0, 0, 1, 0)))


class ReplyMatcher(nn.Module):
    """How well a reply follows a context, as a logit: two towers, the reply's own quality, and a check for echoes."""

    def __init__(self, config: SSNConfig, width: int) -> None:
        super().__init__()
        self.gain = width**0.5  # Linear layers expect entries of about one, where unit vectors have a length of one.
        self.dropout = nn.Dropout(config.dropout)
        self.context_tower = Head((RECENT + 1) * width, config.matcher_hidden_size, width)
        self.reply_tower = Head(width, config.matcher_hidden_size, width + 1)
        self.judge = Head(4, JUDGE_WIDTH, 1)

    def contexts(self, vectors: Tensor, rows: Tensor) -> Tensor:
        """[contexts, any number] rows, newest first, to unit vectors [contexts, width]."""
        known = rows_of(vectors, F.pad(rows, (0, max(0, RECENT - rows.shape[1])), value=-1))
        parts = torch.cat([known[:, :RECENT].flatten(1), F.normalize(known[:, RECENT:].sum(dim=1), dim=1)], dim=1)
        start = known[:, 0] + known[:, 1] / 2 + known[:, 2] / 4
        return F.normalize(start + self.context_tower(self.dropout(parts * self.gain)) / self.gain, dim=1)

    def replies(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors [replies, width], and the part of each reply's logit that no context changes [replies]."""
        output = self.reply_tower(self.dropout(vectors * self.gain))
        return F.normalize(vectors + output[:, 1:] / self.gain, dim=1), output[:, 0]

    def forward(self, vectors: Tensor, contexts: Tensor, replies: Tensor | None = None) -> Tensor:
        """The logit [contexts] of each context's row in `replies`, or without it, of every row: [contexts, rows]."""
        answers, quality = self.replies(vectors)
        questions = self.contexts(vectors, contexts)
        if replies is None:
            fit, likeness = questions @ answers.t(), rows_of(vectors @ vectors.t(), contexts)
        else:
            fit, quality = (questions * answers[replies]).sum(dim=1), quality[replies]
            likeness = (rows_of(vectors, contexts) * vectors[replies, None]).sum(dim=2)
        # Two towers cannot tell a reply that is near the context from one that merely repeats it.
        likeness = torch.cat([likeness, torch.zeros_like(likeness[:, :1])], dim=1)
        features = torch.stack([fit, likeness[:, 0], likeness[:, 1], likeness.amax(dim=1)], dim=-1)
        echo = F.relu(features[..., 3] - ECHO_LIKENESS) / (1 - ECHO_LIKENESS)
        learned = self.judge(FEATURE_GAIN * features)[..., 0] + quality
        return SCALE * (fit - EVEN_FIT - echo**2) + FEATURE_GAIN * learned


class PairComposer(nn.Module):
    """In place of Eq. 3: a pair's embedding from the vectors of its two utterances."""

    def __init__(self, config: SSNConfig, width: int) -> None:
        super().__init__()
        self.gain, self.projection = width**0.5, nn.Linear(2 * width, 2 * config.pair_hidden_size)
        self.link_judge = Head(2 * LINK_FEATURES, 2 * JUDGE_WIDTH, 1)

    def forward(self, vectors: Tensor, pairs: Tensor) -> Tensor:
        """[pairs, 2] rows, to [pairs, 2 * hidden]."""
        return self.projection(rows_of(vectors, pairs).flatten(1) * self.gain).tanh()

    def link_logits(self, matcher: ReplyMatcher, vectors: Tensor, pairs: Tensor, samples: Tensor) -> Tensor:
        """Evidence [samples] of misorder, from how well one pair's first utterance answers another pair.

        An LSTM compares two vectors poorly, where the matcher is trained to. Each of the target's last two pairs is
        linked to the other, from the first, and to and from the references. The logit changes sign if they swap.
        """
        ends, starts = matcher.contexts(vectors, pairs.flip(1)), rows_of(matcher.replies(vectors)[0], pairs[:, 0])

        def link(before: Tensor, after: Tensor) -> Tensor:
            keys = torch.where((before >= 0) & (after >= 0), before * len(pairs) + after, -1)
            distinct, places = keys.unique(return_inverse=True)
            fits = (ends[distinct // len(pairs)] * starts[distinct % len(pairs)]).sum(dim=1) * (distinct >= 0)
            return FEATURE_GAIN * fits[places]

        first, moved, references = samples[:, 0, :1], samples[:, 0, 1:], samples[:, 1:].flatten(1)[:, None]
        onward, outward, inward = (
            link(moved, moved.flip(1)),
            link(moved[..., None], references),
            link(references, moved[..., None]),
        )
        features = torch.stack(
            [onward, link(first, moved), outward.amax(dim=2), inward.amax(dim=2), (first < 0).expand(-1, 2).float()],
            dim=2,
        )
        return (self.link_judge(features.flatten(1)) - self.link_judge(features.flip(1).flatten(1)))[:, 0]


def matching_losses(logits: Tensor, replies: Tensor) -> Tensor:
    """Each context's loss [contexts], from its logits [contexts, rows] and its true reply's row [contexts].

    The softmax ranks one context's replies. The binary term makes the logits of different contexts comparable.
    """
    logits = logits.float()
    is_true = F.one_hot(replies, logits.shape[1]).bool()
    wrong = F.softplus(logits).masked_fill(is_true, 0).sum(dim=1) / max(1, logits.shape[1] - 1)
    return F.cross_entropy(logits, replies, reduction="none") + F.softplus(-logits[is_true]) + wrong

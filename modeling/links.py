"""How well a reply links to a context: by its topic, and by being what comes next.

Messages are named by their row in `Texts`, and -1 is none. A context lists its newest message first.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .utterance_encoder import rows_of

RECENT = 3
"""How many of a context's newest messages are read one by one. The rest are read together."""
SCALE = 20.0
EVEN_FIT = 0.25
"""The cosine between the towers at which an untrained model is undecided."""
GAIN = 4.0
"""Cosines vary little, and small layers would take long to grow to them."""
KINDS_OF_LIKENESS = 4
ORDER_WIDTH = 128
MIXER_WIDTH = 48


class Texts(NamedTuple):
    """What the encoder makes of a batch's messages.

    Attributes:
        whole: [texts, width] unit vectors. So are `first` and `last`, of the opening and the closing sentence.
        likeness: [texts, texts, 4]: the cosines of the wholes and of the weighted words, and the share and the amount
            of the first text's weighted words that the second has.
        flaws: [texts, 2], the mean and the highest of the sentences' logits of being garbled.
    """

    whole: Tensor
    first: Tensor
    last: Tensor
    likeness: Tensor
    flaws: Tensor


Link = tuple[Sequence[str], Sequence[str]]
"""Messages, oldest first, of which the last is the reply, and their speakers."""


def encode_links(links: Sequence[Link], row_of: Mapping[str, int]) -> dict[str, Tensor]:
    """The `contexts` and `floor` of `Linker.forward`, and the rows of the `replies`."""
    width = max(RECENT + 1, *(len(texts) - 1 for texts, _ in links))
    contexts, floor = [], []
    for texts, speakers in links:
        missing = width + 1 - len(texts)
        contexts.append([row_of[text] for text in texts[-2::-1]] + [-1] * missing)
        floor.append([1 if speaker == speakers[-1] else -1 for speaker in speakers[-2::-1]] + [0] * missing)
    replies = [row_of[texts[-1]] for texts, _ in links]
    return {"contexts": torch.tensor(contexts), "floor": torch.tensor(floor), "replies": torch.tensor(replies)}


class Head(nn.Sequential):
    """Two layers, of which the last starts at zero, so that training begins from the encoder's own similarity."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def by_age(values: Tensor) -> Tensor:
    """[..., messages, kinds] to [..., RECENT + 1, kinds]: the recent ones, and the highest of the rest."""
    return torch.cat([values[..., :RECENT, :], values[..., RECENT:, :].amax(-2, keepdim=True).relu()], dim=-2)


class Linker(nn.Module):
    """Two towers, and a small layer that weighs their fit with what the reply has in common with each message."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.width, self.gain = width, width**0.5  # Linear layers expect entries of about one.
        self.dropout = nn.Dropout(dropout)
        self.context_tower = Head((RECENT + 2) * width + RECENT, hidden, width + ORDER_WIDTH)
        self.reply_tower = Head(2 * width, hidden, width + ORDER_WIDTH)
        self.order_starts = nn.ModuleList(nn.Linear(width, ORDER_WIDTH) for _ in range(2))
        self.mixer = Head(2 + (RECENT + 1) * KINDS_OF_LIKENESS + RECENT, MIXER_WIDTH, 2)

    def _sides(self, tower: Head, inputs: Tensor, topic: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
        changes = tower(self.dropout(inputs))
        topic, order = topic + changes[:, : self.width] / self.gain, order + changes[:, self.width :]
        return F.normalize(topic, dim=1), F.normalize(order, dim=1)

    def forward(self, texts: Texts, contexts: Tensor, floor: Tensor, pairs: Tensor | None = None) -> Tensor:
        """The logits of topic and of order: [pairs, 2], or without those, [contexts, texts, 2].

        Args:
            contexts: [contexts, more than RECENT] rows.
            floor: Of the same shape: 1 for a message of the replier's own, -1 for another's, and 0 for none.
            pairs: [pairs, 2], the place of a context and the row of a reply.
        """
        known, ending = rows_of(texts.whole, contexts), rows_of(texts.last, contexts[:, 0])
        parts = torch.cat([known[:, :RECENT].flatten(1), F.normalize(known[:, RECENT:].sum(dim=1), dim=1), ending], 1)
        floor = floor[:, :RECENT].to(parts.dtype)
        asked = self._sides(
            self.context_tower,
            torch.cat([self.gain * parts, GAIN * floor], dim=1),
            known[:, 0] + known[:, 1] / 2 + known[:, 2] / 4,
            self.order_starts[0](self.gain * ending),
        )
        given = self._sides(
            self.reply_tower,
            self.gain * torch.cat([texts.whole, texts.first], dim=1),
            texts.whole,
            self.order_starts[1](self.gain * texts.first),
        )
        if pairs is None:
            fits = torch.stack([one @ other.t() for one, other in zip(asked, given, strict=True)], dim=2)
            likeness = texts.likeness[:, contexts].transpose(0, 1)
        else:
            places, replies = pairs.unbind(dim=1)
            contexts, floor, sides = contexts[places], floor[places], zip(asked, given, strict=True)
            fits = torch.stack([(one[places] * other[replies]).sum(dim=1) for one, other in sides], dim=1)
            fits, likeness = fits[:, None], texts.likeness[replies[:, None], contexts][:, None]
        likeness = by_age(likeness * (contexts >= 0)[:, None, :, None]).flatten(2)
        features = torch.cat([GAIN * fits, GAIN * likeness, floor[:, None].expand(-1, fits.shape[1], -1)], dim=2)
        topic, order = SCALE * (fits[..., 0] - EVEN_FIT), SCALE / 2 * fits[..., 1]
        logits = torch.stack([topic + order / 2, topic / 2 + order], dim=2) + GAIN * self.mixer(features)
        return logits if pairs is None else logits[:, 0]


def contrast_losses(logits: Tensor, replies: Tensor, rivals: Tensor) -> Tensor:
    """Each context's loss [contexts], from logits [contexts, texts], its reply's row, and which texts are wrong for it.

    The softmax ranks one context's replies. The binary term makes the logits of different contexts comparable.
    """
    logits = logits.float()
    true = logits.gather(1, replies[:, None])
    ranking = torch.cat([true, logits.masked_fill(~rivals, -torch.inf)], dim=1).logsumexp(dim=1) - true[:, 0]
    wrong = (F.softplus(logits) * rivals).sum(dim=1) / rivals.sum(dim=1).clamp(min=1)
    return ranking + (F.softplus(-true[:, 0]) + wrong) * rivals.any(dim=1)

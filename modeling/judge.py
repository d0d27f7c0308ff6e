"""The judge, which weighs a reply's links and its wording, and names its fault."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from .encoding import pad
from .links import KINDS_OF_LIKENESS, RECENT, Link, Linker, Texts
from .sentences import encode_texts, prose, sentences
from .speakers import speakers_of
from .utterance_encoder import rows_of
from .wording import (
    ASKED_SIGNS,
    ASKING_SIGN,
    DENIAL_SIGN,
    ECHO_SIGN,
    FURTHER_REQUEST_SIGN,
    SIZE_SIGN,
    WORDING_SIGNS,
    wording_signs,
)

LINKS = 10
LINK_UNIT = 4.0
SIGNS = 2 * LINKS + 2 + 4 * KINDS_OF_LIKENESS + WORDING_SIGNS
GISTS, GIST_WIDTH = 4, 12
JUDGE_WIDTH = 128


class Evidence(NamedTuple):
    """What the judge reads of replies.

    Attributes:
        signs: [replies, SIGNS], which begin with the logits of topic and of order of each link.
        gists: [replies, GISTS, width]: the reply's vector, its last sentence's, and those of the first and the last
            sentence of the message that it answers.
    """

    signs: Tensor
    gists: Tensor

    @property
    def fit(self) -> Tensor:
        """[replies, 2], the logits of topic and of order of the reply after its context."""
        return LINK_UNIT * self.signs[:, :2]

    @property
    def order_after_last(self) -> Tensor:
        """The logit of order, with the last message as the only context."""
        return LINK_UNIT * self.signs[:, 3]

    @property
    def order_two_earlier(self) -> Tensor:
        return LINK_UNIT * self.signs[:, 7]

    @property
    def flaw(self) -> Tensor:
        """The mean of the sentences' logits of being garbled."""
        return LINK_UNIT * self.signs[:, 2 * LINKS]

    @property
    def follows_a_further_request(self) -> Tensor:
        return self.signs[:, FURTHER_REQUEST_SIGN] > 0

    @property
    def answers_briefly(self) -> Tensor:
        """Whether a question of yes or no gets up to three words, which are neither its own nor a question."""
        ends_asking, asks_yes_or_no, asks_what = (self.signs[:, ASKED_SIGNS] > 0).unbind(dim=1)
        is_brief = (4 * self.signs[:, SIZE_SIGN]).expm1() < 3.5
        is_answer = (self.signs[:, ASKING_SIGN] == 0) & (self.signs[:, ECHO_SIGN] < 0.3)
        return (ends_asking | asks_yes_or_no) & ~asks_what & is_brief & is_answer

    @property
    def denies(self) -> Tensor:
        """Whether the reply `contradicts` its speaker."""
        return self.signs[:, DENIAL_SIGN] > 0


def _patterns(width: int) -> np.ndarray:
    """[LINKS, 1 + width]: the columns of each link's reply and context, in a row of `_newest_first`, or -1.

    They have the reply in its place, and in the places that would tell where it belongs, or that another turn is to
    blame. The last two have its first and its last sentence in its place.
    """
    first, final, reply, last, *earlier = range(3 + width)
    orders = [
        [reply, last, *earlier],
        [reply, last],
        [reply, *earlier],
        [reply, *earlier[1:]],
        [reply],
        [last, *earlier],
        earlier,
        [last, reply, *earlier],
        [first, last, *earlier],
        [final, last, *earlier],
    ]
    return pad(orders, -1)[0].numpy()


def _newest_first(texts: Sequence[str], speakers: Sequence[str], row_of: Mapping[str, int]) -> list[list[int]]:
    """The rows of the reply's first and last sentence and then of every message, and a number for who said each."""
    parts, voices = sentences(texts[-1]), [speakers.index(speaker) for speaker in reversed(speakers)]
    return [[row_of[text] for text in (parts[0], parts[-1], *reversed(texts))], 2 * voices[:1] + voices]


def _links(cases: Sequence[Link], row_of: Mapping[str, int]) -> dict[str, Tensor]:
    """The inputs of `Linker.forward` for `LINKS` links of each case. A context that recurs is read once."""
    width = max(RECENT + 1, *(len(texts) - 1 for texts, _ in cases))
    rows, voices = (
        F.pad(pad(own, -1)[0], (0, width), value=-1).numpy()[:, _patterns(width)].reshape(-1, 1 + width)
        for own in zip(*(_newest_first(*case, row_of) for case in cases), strict=True)
    )
    # Where no message comes before the last, that one stands in, with no context.
    replies = np.where(rows[:, 0] >= 0, rows[:, 0], np.roll(rows[:, 0], 1))
    floor = np.where(voices[:, 1:] == voices[:, :1], 1, -1) * (rows[:, 1:] >= 0)
    distinct, places = np.unique(np.hstack([rows[:, 1:], floor]), axis=0, return_inverse=True)
    contexts, floors = torch.from_numpy(distinct).chunk(2, dim=1)
    return {"contexts": contexts, "floor": floors, "pairs": torch.from_numpy(np.stack([places.ravel(), replies], 1))}


def encode_cases(
    tokenizer: PreTrainedTokenizerBase, dialogues: Sequence[Sequence[str]]
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The inputs of `DiagnosingSSN.read` and of `evidence`, for each dialogue's last utterance."""
    cases = [(texts, speakers_of(texts)) for texts in dialogues]
    signs, twins = zip(*(wording_signs(*case) for case in cases), strict=True)
    ends = (sentences(texts[-1])[end] for texts in dialogues for end in (0, -1))
    proses = [prose(texts[-1]) for texts in dialogues]
    inputs, row_of = encode_texts(tokenizer, dict.fromkeys(chain(*dialogues, ends, proses)))
    marks = [
        [row_of[own], *(row_of[texts[turn]] if turn >= 0 else -1 for turn in (twin, twin - 1))]
        for texts, own, twin in zip(dialogues, proses, twins, strict=True)
    ]
    return inputs, _links(cases, row_of) | {"wording": torch.tensor(signs), "marks": torch.tensor(marks)}


def evidence(
    linker: Linker, texts: Texts, contexts: Tensor, floor: Tensor, pairs: Tensor, wording: Tensor, marks: Tensor
) -> Evidence:
    """
    Args:
        marks: [replies, 3] rows: the reply's prose, its speaker's likest earlier turn, and what that one answered.
    """
    links = linker(texts, contexts, floor, pairs).view(-1, 2 * LINKS) / LINK_UNIT
    places, reply = pairs[::LINKS].unbind(dim=1)
    contexts, floor = contexts[places], floor[places]
    spoken, twin, answered = marks.unbind(dim=1)
    last = contexts[:, 0]
    around = texts.likeness[reply[:, None], contexts]
    likeness = [
        texts.likeness[reply, last],
        texts.likeness[reply, twin] * (twin >= 0)[:, None],
        texts.likeness[last, answered] * (answered >= 0)[:, None],
        (around * (floor > 0)[..., None]).amax(dim=1),
    ]
    signs = [links, texts.flaws[spoken] / LINK_UNIT, *likeness, wording]
    gists = [texts.whole[reply], texts.last[reply], rows_of(texts.first, last), rows_of(texts.last, last)]
    return Evidence(torch.cat([part.float() for part in signs], dim=1), torch.stack(gists, dim=1).float())


class Judge(nn.Module):
    """It sees what is said only through a few numbers, so that it cannot learn its training's topics."""

    def __init__(self, width: int, faults: int) -> None:
        super().__init__()
        self.gain = width**0.5
        self.gists = nn.ModuleList(nn.Linear(width, GIST_WIDTH) for _ in range(GISTS))
        self.layers = nn.Sequential(
            nn.Linear(SIGNS + GISTS * GIST_WIDTH, JUDGE_WIDTH),
            nn.GELU(),
            nn.Linear(JUDGE_WIDTH, JUDGE_WIDTH),
            nn.GELU(),
            nn.Linear(JUDGE_WIDTH, 1 + faults),
        )

    def forward(self, evidence: Evidence) -> Tensor:
        """The logits [replies, 1 + faults] of being sound, and of each fault."""
        signs, gists = (part.to(next(self.parameters()).dtype) for part in evidence)
        gists = F.dropout(self.gain * gists, 0.3, self.training)
        seen = [layer(gist).tanh() for layer, gist in zip(self.gists, gists.unbind(dim=1), strict=True)]
        return self.layers(torch.cat([2 * signs, *seen], dim=1)).float()

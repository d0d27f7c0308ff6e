"""The decoder's attention over the context's tokens (Luong et al. 2015), and the state that it needs."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration import ActGeneratorConfig


@dataclass(frozen=True)
class AttendingState:
    """Decoder states, each with the context that it reads. It has the methods of a tensor of rows that callers use.

    Attributes:
        hidden: [rows, hidden].
        owners: [rows], each one's place in `memory`, which thousands of rollouts share.
        memory: [contexts, time, width], zero on padding.
    """

    hidden: Tensor
    owners: Tensor
    memory: Tensor

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return replace(self, hidden=self.hidden[rows], owners=self.owners[rows])

    @property
    def device(self) -> torch.device:
        return self.hidden.device

    def detach(self) -> Self:
        return replace(self, hidden=self.hidden.detach(), memory=self.memory.detach())

    def split(self, size: int) -> list[Self]:
        return [self[start : start + size] for start in range(0, len(self), size)]


State = Tensor | AttendingState


def hidden_of(state: State) -> Tensor:
    return state.hidden if isinstance(state, AttendingState) else state


def moved_on(state: State, hidden: Tensor, rows: Tensor | slice = slice(None)) -> State:
    """New [n, hidden] states, which go on from these [n] `rows` of `state`."""
    return replace(state, hidden=hidden, owners=state.owners[rows]) if isinstance(state, AttendingState) else hidden


class Attention(nn.Module):
    """Global attention with the "general" score. Its output is not fed back, so the recurrence stays one fused call."""

    def __init__(self, config: ActGeneratorConfig) -> None:
        super().__init__()
        hidden, width = config.decoder_hidden_size, config.encoder_hidden_size
        self.query = nn.Linear(hidden, width, bias=False)
        self.output = nn.Linear(width + hidden, hidden)

    def forward(self, state: AttendingState) -> Tensor:
        """[rows, hidden]. The rows of one context attend together, so that no context is copied for each row."""
        contexts, owners, counts = state.owners.unique(return_inverse=True, return_counts=True)
        places = owners.argsort(stable=True).argsort() - (counts.cumsum(dim=0) - counts)[owners]
        asked, memory = self.query(state.hidden), state.memory.index_select(0, contexts)
        queries = asked.new_zeros(len(contexts), int(counts.max()), asked.shape[1]).index_put((owners, places), asked)
        scores = (queries @ memory.mT).masked_fill(~memory.any(dim=2)[:, None], -torch.inf)
        read = (F.softmax(scores, dim=2) @ memory)[owners, places]
        return self.output(torch.cat([read, state.hidden], dim=1)).tanh()

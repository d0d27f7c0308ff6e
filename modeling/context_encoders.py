"""The generator's ways to read a context. They have the same weights and the same inputs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_outputs import BaseModelOutput

from .configuration import ActGeneratorConfig
from .packing import Packing, run


def alternating_floor(input_ids: Tensor, eos_token_id: int) -> Tensor:
    """The floor [batch, time] of two speakers who take turns: every second utterance back is the replier's."""
    ends_from_here = (input_ids == eos_token_id).flip(1).cumsum(1).flip(1)
    return (ends_from_here % 2 == 0).long()


def distinct_spans(ids: Tensor, starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Of spans in a stream of ids: one span for each different content, and each span's place among those."""
    steps = torch.arange(int(lengths.max()), device=ids.device)
    contents = ids[(starts[:, None] + steps).clamp(max=len(ids) - 1)].masked_fill(steps >= lengths[:, None], -1)
    distinct, places = contents.unique(dim=0, return_inverse=True)
    spans = torch.arange(len(starts), device=ids.device)
    return places.new_empty(len(distinct)).scatter_(0, places, spans), places


class ContextEncoder(nn.Module):
    """A BiGRU over tokens, then a GRU over its outputs and the conversational floor."""

    main_input_name = "input_ids"

    def __init__(self, config: ActGeneratorConfig) -> None:
        super().__init__()
        self.eos_token_id = config.eos_token_id
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.context_gru = nn.GRU(config.embedding_size, config.context_hidden_size, bidirectional=True)
        self.gru = nn.GRU(2 * config.context_hidden_size + 2, config.encoder_hidden_size)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        floor_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> BaseModelOutput:
        """The paper's h_e, as a `last_hidden_state` of [batch, 1, hidden]."""
        if input_ids is None:
            if inputs_embeds is None:
                raise ValueError("Pass input_ids or inputs_embeds.")
            input_ids = torch.full(inputs_embeds.shape[:2], -1, device=inputs_embeds.device)
        real = torch.ones_like(input_ids).bool() if attention_mask is None else attention_mask.bool()
        if floor_ids is None:
            floor_ids = alternating_floor(input_ids.masked_fill(~real, -1), self.eos_token_id)
        embeds = None if inputs_embeds is None else inputs_embeds[real]
        inputs, floor, packing = self.read(input_ids[real], embeds, floor_ids[real], real.sum(dim=1))
        states = run(self.gru, torch.cat([inputs, F.one_hot(floor, 2).to(inputs.dtype)], dim=1), packing)
        return BaseModelOutput(last_hidden_state=self.outputs(states, packing, real))

    def outputs(self, states: Tensor, packing: Packing, real: Tensor) -> Tensor:
        return states.index_select(0, packing.lasts)[:, None]

    def read(
        self, ids: Tensor, embeds: Tensor | None, floor: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor, Packing]:
        """From the stream of all the contexts' tokens, the second GRU's packed inputs and floor, and their packing."""
        raise NotImplementedError

    def token_states(self, ids: Tensor, embeds: Tensor | None, packing: Packing) -> Tensor:
        embedded = self.embeddings(ids[packing.places]) if embeds is None else embeds[packing.places]
        return run(self.context_gru, embedded, packing)


class FlatEncoder(ContextEncoder):
    """Eq. 8 to 13: both layers run over every token of the context."""

    def read(
        self, ids: Tensor, embeds: Tensor | None, floor: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor, Packing]:
        packing = Packing(lengths)
        return self.token_states(ids, embeds, packing), floor[packing.places], packing


class AttentionEncoder(FlatEncoder):
    """After h_e, its output has the state at each of the context's places, which is zero on padding."""

    def outputs(self, states: Tensor, packing: Packing, real: Tensor) -> Tensor:
        places = tuple(real.nonzero()[packing.places].t())
        memory = states.new_zeros(*real.shape, states.shape[1]).index_put(places, states)
        return torch.cat([super().outputs(states, packing, real), memory], dim=1)


class HierarchicalEncoder(ContextEncoder):
    """The BiGRU reads each utterance by itself, and the GRU reads the utterances' final states.

    An utterance that several contexts in a batch hold is read once, so a dialogue's examples share their history.
    """

    def read(
        self, ids: Tensor, embeds: Tensor | None, floor: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor, Packing]:
        context_ends = lengths.cumsum(dim=0) - 1
        closes = (ids == self.eos_token_id).index_fill(0, context_ends, True)
        ends = closes.nonzero()[:, 0]
        starts = F.pad(ends[:-1] + 1, (1, 0))
        sizes = ends + 1 - starts
        # Given embeddings may differ where the ids are alike.
        distinct, places = distinct_spans(ids if embeds is None else torch.arange(len(ids)).to(ids), starts, sizes)
        tokens = Packing(sizes[distinct], starts[distinct])
        utterances = tokens.final_states(self.token_states(ids, embeds, tokens))

        turns = Packing(F.pad(closes.cumsum(dim=0)[context_ends], (1, 0)).diff())
        return utterances.index_select(0, places[turns.places]), floor[ends[turns.places]], turns


ENCODERS = {"hierarchical": HierarchicalEncoder, "flat": FlatEncoder, "attention": AttentionEncoder}

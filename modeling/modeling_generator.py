"""The generator of "An Efficient Policy Gradient Method for Conditional Dialogue Generation", section III-F."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationMixin
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import ModelOutput

from .auto import register
from .configuration import ConditionalConfig
from .encoding import IGNORED_LABEL, alternating_floor
from .errors import InputError
from .kernels import linear, target_logps
from .layers import Generator, LabelEmbedding, meta_embedding
from .packing import Packing, own_precision, run, run_on_tokens
from .replying import GENERATOR_CARD, ReplyPipeline


class ActGeneratorConfig(ConditionalConfig):
    """Config of `ActGenerator`.

    Args:
        context_encoder: "hierarchical" reads each utterance once for all the contexts that hold it. "flat" is the
            paper's, and reads every context whole. "attention" is "flat" with a decoder that attends to its tokens: the
            seq2seq model of "Self-Supervised Dialogue Learning".
        context_hidden_size: The width of each direction of the BiGRU over the context's tokens.
        encoder_hidden_size: The width of the GRU that reads the BiGRU's output and the conversational floor.
        tie_word_embeddings: Project the decoder's state to `embedding_size` and score it against the embeddings. The
            paper has a separate output matrix, which is slower and needs more data.
    """

    model_type = "act-generator"
    card = GENERATOR_CARD

    is_encoder_decoder: bool = True
    decoder_start_token_id: int = 1
    context_encoder: str = "hierarchical"
    context_hidden_size: int = 64
    encoder_hidden_size: int = 128
    decoder_hidden_size: int = 256
    tie_word_embeddings: bool = True
    dropout: float = 0.1

    def __post_init__(self, **kwargs: Any) -> None:
        if self.context_encoder not in ENCODERS:
            raise InputError(f"context_encoder must be one of {', '.join(ENCODERS)}, not {self.context_encoder!r}.")
        super().__post_init__(**kwargs)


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
        if embeds is None:
            return run_on_tokens(self.context_gru, self.embeddings, ids[packing.places], packing)
        return run(self.context_gru, embeds[packing.places], packing)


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


@dataclass(frozen=True)
class AttendingState:
    """Decoder states, each with the context that it reads. It has the methods of a tensor of rows that callers use.

    Attributes:
        hidden: [rows, hidden].
        context_index: [rows], each one's place in `memory`, which thousands of rollouts share.
        memory: [contexts, time, width], zero on padding.
    """

    hidden: Tensor
    context_index: Tensor
    memory: Tensor

    def __len__(self) -> int:
        return len(self.context_index)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return replace(self, hidden=self.hidden[rows], context_index=self.context_index[rows])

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
    return (
        replace(state, hidden=hidden, context_index=state.context_index[rows])
        if isinstance(state, AttendingState)
        else hidden
    )


class Attention(nn.Module):
    """Global attention with the "general" score. Its output is not fed back, so the recurrence stays one fused call."""

    def __init__(self, config: ActGeneratorConfig) -> None:
        super().__init__()
        hidden, width = config.decoder_hidden_size, config.encoder_hidden_size
        self.query = nn.Linear(hidden, width, bias=False)
        self.output = nn.Linear(width + hidden, hidden)

    def forward(self, state: AttendingState) -> Tensor:
        """[rows, hidden]. With few rows, as in sampling, each reads its own context, and a GPU is not waited for."""
        asked = self.query(state.hidden)
        if len(state) <= len(state.memory):
            read = self.read(asked[:, None], state.memory.index_select(0, state.context_index))[:, 0]
        else:
            read = self.read_together(asked, state)
        return self.output(torch.cat([read, state.hidden], dim=1)).tanh()

    @staticmethod
    def read(queries: Tensor, memory: Tensor) -> Tensor:
        scores = (queries @ memory.mT).masked_fill(~memory.any(dim=2)[:, None], -torch.inf)
        return F.softmax(scores, dim=2) @ memory

    def read_together(self, asked: Tensor, state: AttendingState) -> Tensor:
        """The rows of one context attend together, so that no context is copied for each row."""
        contexts, context_index, counts = state.context_index.unique(return_inverse=True, return_counts=True)
        places = context_index.argsort(stable=True).argsort() - (counts.cumsum(dim=0) - counts)[context_index]
        queries = asked.new_zeros(len(contexts), int(counts.max()), asked.shape[1]).index_put(
            (context_index, places), asked
        )
        return self.read(queries, state.memory.index_select(0, contexts))[context_index, places]


@dataclass
class DecoderCache:
    """The decoder's state [batch, hidden] between the steps of `generate()`."""

    state: State

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.state = self.state[beam_idx]


@dataclass
class ActGeneratorOutput(ModelOutput):
    """`logits` is [batch, time, vocabulary]. With `labels` it is zero where they are -100, and None in training."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: DecoderCache | None = None


class ActGenerator(Generator, GenerationMixin):
    """Replies to a context with a requested dialogue act."""

    config_class = ActGeneratorConfig
    pipeline_class = ReplyPipeline

    def __init__(self, config: ActGeneratorConfig) -> None:
        super().__init__(config)
        self.encoder = ENCODERS[config.context_encoder](config)
        self.meta_embedding = meta_embedding(config)
        self.act_embedding = LabelEmbedding(len(config.acts), config.condition_size, config.condition_dropout)
        self.bridge = nn.Linear(config.encoder_hidden_size + 2 * config.condition_size, config.decoder_hidden_size)
        self.decoder = nn.GRU(config.embedding_size, config.decoder_hidden_size, batch_first=True)
        if config.context_encoder == "attention":
            self.attention = Attention(config)
        self.dropout = nn.Dropout(config.dropout)
        head_size = config.embedding_size if config.tie_word_embeddings else config.vocab_size
        self.head = nn.Linear(config.decoder_hidden_size, head_size, bias=False)
        self.token_bias = nn.Parameter(torch.empty(config.vocab_size))
        self.post_init()
        self.generation_config.max_new_tokens = config.max_utterance_tokens

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False  # Or `generate()` would hand `forward` a cache of attention keys and values.

    def _update_model_kwargs_for_generation(
        self, outputs: ActGeneratorOutput, model_kwargs: dict[str, Any], *args: Any, **kwargs: Any
    ) -> dict[str, Any]:
        """Under the name "state", every supported transformers reorders a cache with its beams."""
        updated = super()._update_model_kwargs_for_generation(outputs, model_kwargs, *args, **kwargs)
        return updated | ({} if outputs.cache is None else dict.fromkeys(("cache", "state"), outputs.cache))

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embeddings

    def read_context(self, **inputs: Any) -> Tensor:
        return self.encoder(**inputs).last_hidden_state

    def initial_state(self, context: Tensor, act_ids: Tensor | None, meta_ids: Tensor | None) -> State:
        """h_0 = W_0 [h_e, m, l] + b_0: the encoder's [batch, 1, hidden] to the decoder's [batch, hidden]."""
        conditions = [self.meta_embedding(meta_ids, len(context)), self.act_embedding(act_ids, len(context))]
        first = self.bridge(torch.cat([context[:, 0], *conditions], dim=-1))
        if self.config.context_encoder != "attention":
            return first
        return AttendingState(first, torch.arange(len(first), device=first.device), context[:, 1:])

    def output_layer(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of Eq. 15, which apply to `output_features`."""
        tied = self.config.tie_word_embeddings
        return (self.encoder.embeddings.weight if tied else self.head.weight), self.token_bias

    def attended(self, states: State) -> Tensor:
        return self.attention(states) if isinstance(states, AttendingState) else states

    def output_features(self, states: State) -> Tensor:
        features = self.dropout(self.attended(states))
        return self.head(features) if self.config.tie_word_embeddings else features

    def project(self, states: State) -> Tensor:
        """Eq. 15, before the softmax: [..., hidden] to [..., vocabulary]."""
        return linear(self.output_features(states), *self.output_layer())

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        shifted = F.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        return shifted.masked_fill(shifted == IGNORED_LABEL, self.config.pad_token_id)

    def decode(self, embedded: Tensor, state: State, needed: Tensor) -> State:
        """Eq. 14: the states [tokens, hidden] where [batch, time] is `needed`. A row stops after its last one."""
        batch, time = needed.shape
        lengths = (needed * torch.arange(time, device=needed.device)).amax(dim=1) + 1
        packing = Packing(lengths, time * torch.arange(batch, device=needed.device))
        inputs = self.dropout(embedded.flatten(end_dim=1).index_select(0, packing.places))
        places, positions = packing.places.sort()
        kept = needed.flatten()[places].nonzero()[:, 0]
        states = run(self.decoder, inputs, packing, hidden_of(state)).index_select(0, positions[kept])
        return moved_on(state, states, places[kept] // time)

    def reply_states(self, state: State, reply_ids: Tensor, reply_mask: Tensor) -> State:
        """The state [tokens, hidden] from which each real token of the replies is predicted."""
        embedded = self.encoder.embeddings(self.prepare_decoder_input_ids_from_labels(reply_ids))
        return self.decode(embedded, state, reply_mask.bool())

    def per_token_logps(self, state: State, reply_ids: Tensor, reply_mask: Tensor) -> Tensor:
        """The terms of Eq. 16: each reply token's log-probability [batch, time] in float32, and zero on padding."""
        real = reply_mask.bool()
        features = self.output_features(self.reply_states(state, reply_ids, real))
        logps = target_logps(features, *self.output_layer(), reply_ids[real])
        return logps.new_zeros(real.shape).masked_scatter(real, logps)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        floor_ids: Tensor | None = None,
        act_ids: Tensor | None = None,
        meta_ids: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: BaseModelOutput | None = None,
        cache: DecoderCache | None = None,
        inputs_embeds: Tensor | None = None,
        decoder_inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> ActGeneratorOutput:
        """
        Args:
            input_ids: [batch, time], the context's utterances in a row, each closed by the end token.
                The hierarchical encoder finds the utterances by it, so `inputs_embeds` alone are one utterance.
            floor_ids: [batch, time], 1 on the replier's own utterances. By default speakers alternate.
            act_ids: [batch], places in `config.acts`, or -1 for no act.
            meta_ids: [batch, features], places in the joined lists of `config.meta_values`, or -1 for unknown.
            labels: [batch, reply time], -100 on padding. The loss is their mean negative log-likelihood.
        """
        if cache is not None:
            state = cache.state
        else:
            if encoder_outputs is None:
                encoder_outputs = self.encoder(input_ids, attention_mask, floor_ids, inputs_embeds)
            state = self.initial_state(encoder_outputs[0], act_ids, meta_ids)

        if decoder_inputs_embeds is None:
            if decoder_input_ids is None:
                if labels is None:
                    raise ValueError("Pass labels, decoder_input_ids or decoder_inputs_embeds, or call generate().")
                decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
            decoder_inputs_embeds = self.encoder.embeddings(decoder_input_ids)

        if labels is None:
            dtype = self.dtype
            first = hidden_of(state)[None].to(dtype).contiguous()
            with own_precision(self.decoder):
                hidden = self.decoder(self.dropout(decoder_inputs_embeds).to(dtype), first)[0]
            rows = torch.arange(len(hidden), device=hidden.device).repeat_interleave(hidden.shape[1])
            every = self.project(moved_on(state, hidden.flatten(end_dim=1), rows)).unflatten(0, hidden.shape[:2])
            cache = DecoderCache(moved_on(state, hidden[:, -1])) if use_cache else None
            return ActGeneratorOutput(logits=every, cache=cache)

        # The projection is the decoder's largest cost, and most of a batch of replies is padding.
        real = labels != IGNORED_LABEL
        states, logits = self.decode(decoder_inputs_embeds, state, real), None
        if self.training:
            total = -target_logps(self.output_features(states), *self.output_layer(), labels[real]).sum()
        else:
            projected = self.project(states)
            total = F.cross_entropy(projected.float(), labels[real], reduction="sum")
            logits = projected.new_zeros(*real.shape, projected.shape[-1]).index_put((real,), projected)
        loss = total / (len(states) if num_items_in_batch is None else num_items_in_batch)
        return ActGeneratorOutput(loss=loss, logits=logits)


register(ActGenerator)

"""The generator of "An Efficient Policy Gradient Method for Conditional Dialogue Generation", section III-F."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationMixin
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import ModelOutput

from .attention import AttendingState, Attention, State, hidden_of, moved_on
from .configuration import ActGeneratorConfig
from .context_encoders import ENCODERS
from .kernels import linear, target_logps
from .layers import DialogueModel, LabelEmbedding, meta_embedding
from .packing import Packing, run

IGNORED_LABEL = -100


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


class ActGenerator(DialogueModel, GenerationMixin):
    """Replies to a context with a requested dialogue act."""

    config_class = ActGeneratorConfig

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

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embeddings

    def read_context(self, **inputs: Any) -> Tensor:
        return self.encoder(**inputs).last_hidden_state

    def initial_state(self, encoded: Tensor, act_ids: Tensor | None, meta_ids: Tensor | None) -> State:
        """h_0 = W_0 [h_e, m, l] + b_0: the encoder's [batch, 1, hidden] to the decoder's [batch, hidden]."""
        conditions = [self.meta_embedding(meta_ids, len(encoded)), self.act_embedding(act_ids, len(encoded))]
        first = self.bridge(torch.cat([encoded[:, 0], *conditions], dim=-1))
        if self.config.context_encoder != "attention":
            return first
        return AttendingState(first, torch.arange(len(first), device=first.device), encoded[:, 1:])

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
            first = hidden_of(state)[None].to(decoder_inputs_embeds.dtype).contiguous()
            hidden = self.decoder(self.dropout(decoder_inputs_embeds), first)[0]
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

"""The generator of "An Efficient Policy Gradient Method for Conditional Dialogue Generation", section III-F."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationMixin
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import ModelOutput

from .configuration import ActGeneratorConfig
from .layers import Bidirectional, DialogueModel, LabelEmbedding, meta_embedding, real_steps_first, take_steps

IGNORED_LABEL = -100
STEPS_PER_SEGMENT = 8


@dataclass
class DecoderCache:
    """The decoder's state [batch, hidden] between the steps of `generate()`."""

    state: Tensor

    def reorder_cache(self, beam_idx: Tensor) -> None:
        self.state = self.state[beam_idx]


@dataclass
class ActGeneratorOutput(ModelOutput):
    """`logits` is [batch, time, vocabulary]. With `labels` it is zero where they are -100, and None in training."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    cache: DecoderCache | None = None


def alternating_floor(input_ids: Tensor, eos_token_id: int) -> Tensor:
    """The floor [batch, time] of two speakers who take turns: every second utterance back is the replier's."""
    ends_from_here = (input_ids == eos_token_id).flip(1).cumsum(1).flip(1)
    return (ends_from_here % 2 == 0).long()


class ContextEncoder(nn.Module):
    """Eq. 8 to 13: a BiGRU over the context's tokens, then a GRU over its outputs and the conversational floor."""

    main_input_name = "input_ids"

    def __init__(self, config: ActGeneratorConfig) -> None:
        super().__init__()
        self.eos_token_id = config.eos_token_id
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.context_gru = Bidirectional(nn.GRU, config.embedding_size, config.context_hidden_size)
        self.gru = nn.GRU(2 * config.context_hidden_size + 2, config.encoder_hidden_size, batch_first=True)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        floor_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        **kwargs: Any,
    ) -> BaseModelOutput:
        """The paper's h_e, as a `last_hidden_state` of [batch, 1, hidden]."""
        embedded = self.embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        if attention_mask is None:
            attention_mask = torch.ones_like(embedded[..., 0], dtype=torch.long)
        if floor_ids is None:
            unmarked = torch.zeros_like(attention_mask, dtype=torch.long)
            floor_ids = unmarked if input_ids is None else alternating_floor(input_ids, self.eos_token_id)

        steps, lengths = real_steps_first(attention_mask), attention_mask.sum(dim=1)
        tokens = self.context_gru(take_steps(embedded, steps), lengths)
        floor = F.one_hot(floor_ids.gather(1, steps), 2).to(tokens.dtype)
        states, _ = self.gru(torch.cat([tokens, floor], dim=-1))
        return BaseModelOutput(last_hidden_state=take_steps(states, lengths[:, None] - 1))


class ActGenerator(DialogueModel, GenerationMixin):
    """Replies to a context with a requested dialogue act."""

    config_class = ActGeneratorConfig

    def __init__(self, config: ActGeneratorConfig) -> None:
        super().__init__(config)
        self.encoder = ContextEncoder(config)
        self.meta_embedding = meta_embedding(config)
        self.act_embedding = LabelEmbedding(len(config.acts), config.condition_size, config.condition_dropout)
        self.bridge = nn.Linear(config.encoder_hidden_size + 2 * config.condition_size, config.decoder_hidden_size)
        self.decoder = nn.GRU(config.embedding_size, config.decoder_hidden_size, batch_first=True)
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

    def initial_state(self, encoded: Tensor, act_ids: Tensor | None, meta_ids: Tensor | None) -> Tensor:
        """h_0 = W_0 [h_e, m, l] + b_0: the encoder's [batch, 1, hidden] to the decoder's [batch, hidden]."""
        conditions = [self.meta_embedding(meta_ids, len(encoded)), self.act_embedding(act_ids, len(encoded))]
        return self.bridge(torch.cat([encoded[:, 0], *conditions], dim=-1))

    def decode(self, embedded: Tensor, state: Tensor, needed: Tensor | None = None) -> Tensor:
        """Eq. 14: the decoder's states [batch, time, hidden] after each embedded token, from `state`.

        Given the mask of the states that are `needed`, a row stops soon after its last one.
        """
        if needed is None:
            return self.decoder(self.dropout(embedded), state[None].contiguous())[0]
        segments = []
        for number, inputs in enumerate(embedded.split(STEPS_PER_SEGMENT, dim=1)):
            rows = needed[:, number * STEPS_PER_SEGMENT :].any(dim=1).nonzero()[:, 0]
            states = self.decode(inputs.index_select(0, rows), state.index_select(0, rows))
            segments.append(states.new_zeros(len(inputs), *states.shape[1:]).index_copy(0, rows, states))
            state = segments[-1][:, -1]
        return torch.cat(segments, dim=1)

    def project(self, states: Tensor) -> Tensor:
        """Eq. 15, before the softmax: [..., hidden] to [..., vocabulary]."""
        projected = self.head(self.dropout(states))
        if self.config.tie_word_embeddings:
            return F.linear(projected, self.encoder.embeddings.weight, self.token_bias)
        return projected + self.token_bias

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        shifted = F.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        return shifted.masked_fill(shifted == IGNORED_LABEL, self.config.pad_token_id)

    def reply_states(self, state: Tensor, reply_ids: Tensor, reply_mask: Tensor) -> Tensor:
        """The state [batch, time, hidden] from which each token of a reply is predicted."""
        embedded = self.encoder.embeddings(self.prepare_decoder_input_ids_from_labels(reply_ids))
        return self.decode(embedded, state, reply_mask.bool())

    def per_token_logps(self, state: Tensor, reply_ids: Tensor, reply_mask: Tensor) -> Tensor:
        """The terms of Eq. 16: each reply token's log-probability [batch, time], and zero on padding."""
        real = reply_mask.bool()
        logits = self.project(self.reply_states(state, reply_ids, real)[real])
        logps = -F.cross_entropy(logits.float(), reply_ids[real], reduction="none")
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
            states = self.decode(decoder_inputs_embeds, state)
            cache = DecoderCache(states[:, -1]) if use_cache else None
            return ActGeneratorOutput(logits=self.project(states), cache=cache)

        # The projection is the decoder's largest cost, and most of a batch of replies is padding.
        real = labels != IGNORED_LABEL
        logits = self.project(self.decode(decoder_inputs_embeds, state, real)[real])
        total = F.cross_entropy(logits.float(), labels[real], reduction="sum")
        loss = total / (len(logits) if num_items_in_batch is None else num_items_in_batch)
        if self.training:
            return ActGeneratorOutput(loss=loss)
        padded = logits.new_zeros(*real.shape, logits.shape[-1]).index_put((real,), logits)
        return ActGeneratorOutput(loss=loss, logits=padded)

"""The discriminator of "An Efficient Policy Gradient Method for Conditional Dialogue Generation", section III-E."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.utils import ModelOutput

from .configuration import TokenDiscriminatorConfig
from .layers import DialogueModel, LabelEmbedding, meta_embedding


@dataclass
class TokenDiscriminatorOutput(ModelOutput):
    """`logits` [batch] and `token_logits` [batch, time] are log-odds of "human"; `act_logits` is [batch, acts]."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    act_logits: Tensor | None = None
    token_logits: Tensor | None = None


def discriminator_loss(
    logits: Tensor, act_logits: Tensor, token_logits: Tensor, mask: Tensor, is_human: Tensor, act_ids: Tensor
) -> Tensor:
    """Eq. 7: the global loss (Eq. 1), the act loss (Eq. 2) and the local loss (Eq. 6), each a mean cross-entropy.

    Only people's replies teach the act head: a generated reply may well lack the act that was requested. The local
    loss is a mean over tokens where the paper writes a sum, which would outweigh the others by a reply's length.

    Shapes: `logits`, `is_human` and `act_ids` [batch]; `act_logits` [batch, acts]; the others [batch, time].
    """
    human = is_human.float()
    global_loss = F.binary_cross_entropy_with_logits(logits.float(), human)
    labelled = is_human.bool() & (act_ids >= 0)
    act_loss = F.cross_entropy(act_logits[labelled].float(), act_ids[labelled], reduction="sum")
    local_loss = F.binary_cross_entropy_with_logits(token_logits[mask].float(), human[:, None].expand_as(mask)[mask])
    return global_loss + act_loss / labelled.sum().clamp(min=1) + local_loss


class ContextSummary(nn.Module):
    """The mean embedding of the whole context, of its last utterance, and the meta features, projected."""

    def __init__(self, config: TokenDiscriminatorConfig, output_size: int) -> None:
        super().__init__()
        self.eos_token_id = config.eos_token_id
        self.meta_embedding = meta_embedding(config)
        self.projection = nn.Linear(2 * config.embedding_size + config.condition_size, output_size)

    def forward(self, context_ids: Tensor, embedded: Tensor, mask: Tensor, meta_ids: Tensor | None) -> Tensor:
        ends_from_here = ((context_ids == self.eos_token_id) & mask).flip(1).cumsum(1).flip(1)
        spans = torch.stack([mask, mask & (ends_from_here <= 1)], dim=1).to(embedded.dtype)
        means = spans @ embedded / spans.sum(dim=2, keepdim=True).clamp(min=1)
        return self.projection(torch.cat([means.flatten(1), self.meta_embedding(meta_ids, len(mask))], dim=-1))


class TokenDiscriminator(DialogueModel):
    """Judges in one pass whether a reply is human, which act it has, and whether each of its tokens is human."""

    config_class = TokenDiscriminatorConfig

    def __init__(self, config: TokenDiscriminatorConfig) -> None:
        super().__init__(config)
        width = len(config.kernel_sizes) * config.channels
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.context_summary = ContextSummary(config, width)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(config.embedding_size, config.channels, size) for size in config.kernel_sizes
        )
        self.dropout = nn.Dropout(config.dropout)
        self.global_head = nn.Linear(width, 1)
        self.act_head = nn.Linear(width, max(len(config.acts), 1))
        self.requested_act = LabelEmbedding(len(config.acts), config.channels, dropout=0.0)
        self.token_hidden = nn.Linear(width, config.channels)
        self.token_head = nn.Linear(config.channels, 1)
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        context_ids: Tensor | None = None,
        context_mask: Tensor | None = None,
        meta_ids: Tensor | None = None,
        act_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> TokenDiscriminatorOutput:
        """
        Args:
            input_ids: [batch, time], the reply and its end token.
            context_ids: [batch, context time], as the generator's `input_ids`. By default the context is empty.
            meta_ids: [batch, features], as the generator's.
            act_ids: [batch], the requested act or -1. Only the per-token head reads it.
            labels: [batch], 1 for a person's reply and 0 for a generated one. The loss is Eq. 7.
        """
        embedded = self.embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        mask = torch.ones_like(embedded[..., 0]).bool() if attention_mask is None else attention_mask.bool()
        if context_ids is None:
            context_ids = torch.full((len(mask), 1), self.config.eos_token_id, device=mask.device)
        if context_mask is None:
            context_mask = torch.ones_like(context_ids)
        if act_ids is None:
            act_ids = torch.full((len(mask),), -1, device=mask.device)

        # Zeroed padding is what the convolutions pad with, so a row's features do not depend on its batch.
        reply = (embedded * mask[..., None]).transpose(1, 2)
        convolved = [
            convolution(F.pad(reply, (size // 2, (size - 1) // 2)))
            for size, convolution in zip(self.config.kernel_sizes, self.convolutions, strict=True)
        ]
        context = self.context_summary(context_ids, self.embeddings(context_ids), context_mask.bool(), meta_ids)
        features = F.relu(torch.cat(convolved, dim=1).transpose(1, 2) + context[:, None]) * mask[..., None]

        pooled = self.dropout(features.max(dim=1).values)
        logits, act_logits = self.global_head(pooled)[:, 0], self.act_head(pooled)
        hidden = F.relu(self.token_hidden(features) + self.requested_act(act_ids, len(mask))[:, None])
        token_logits = self.token_head(hidden)[..., 0] * mask

        loss = None if labels is None else discriminator_loss(logits, act_logits, token_logits, mask, labels, act_ids)
        return TokenDiscriminatorOutput(loss=loss, logits=logits, act_logits=act_logits, token_logits=token_logits)

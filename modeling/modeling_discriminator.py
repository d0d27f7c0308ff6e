"""The discriminator of "An Efficient Policy Gradient Method for Conditional Dialogue Generation", section III-E."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase
from transformers.utils import ModelOutput

from .auto import register
from .cards import Card, model_snippet
from .configuration import ConditionalConfig
from .encoding import Turn, act_id, encode_prompts, encode_replies, to_device
from .kernels import linear
from .layers import DialogueModel, LabelEmbedding, meta_embedding
from .prompts import Prompt


class TokenDiscriminatorConfig(ConditionalConfig):
    """Config of `TokenDiscriminator`.

    Args:
        kernel_sizes: The width of each convolution over the reply.
        channels: The output channels of each convolution.
        reads_context: Without the context and the meta features, it judges the reply alone.
    """

    model_type = "token-discriminator"
    card = Card(
        "Token-level discriminator",
        "It judges whether a reply, and each of its tokens, is human, and which act the reply has.",
        "It learned against one generator, and does not detect other machine-written text.",
        model_snippet('print(model(**tokenizer("Good idea.", return_tensors="pt")).token_logits.sigmoid())'),
    )

    embedding_size: int = 64
    kernel_sizes: list[int] = field(default_factory=lambda: [2, 3, 4, 5])
    channels: int = 64
    reads_context: bool = True
    dropout: float = 0.4


def encode_conditions(
    tokenizer: PreTrainedTokenizerBase, config: ConditionalConfig, prompts: Sequence[Prompt]
) -> dict[str, Tensor]:
    """The discriminator's inputs, apart from the reply."""
    inputs = encode_prompts(tokenizer, config, prompts)
    return {
        "context_ids": inputs["input_ids"],
        "context_mask": inputs["attention_mask"],
        "act_ids": inputs["act_ids"],
        "meta_ids": inputs["meta_ids"],
    }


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
    loss is a mean over a reply's tokens where the paper writes a sum, which would outweigh the others by its length.

    Shapes: `logits`, `is_human` and `act_ids` [batch]; `act_logits` [batch, acts]; the others [batch, time].
    """
    human = is_human.float()
    global_loss = F.binary_cross_entropy_with_logits(logits.float(), human)
    taught = act_ids.masked_fill(human == 0, -1)
    act_loss = F.cross_entropy(act_logits.float(), taught, ignore_index=-1, reduction="sum")
    token_losses = F.binary_cross_entropy_with_logits(
        token_logits.float(), human[:, None].expand_as(mask), reduction="none"
    )
    local_loss = ((token_losses * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)).mean()
    return global_loss + act_loss / (taught >= 0).sum().clamp(min=1) + local_loss


def _starts(mask: Tensor) -> Tensor:
    """Where each row of a [rows, time] mask begins among all the true places."""
    return F.pad(mask.sum(dim=1).cumsum(dim=0), (1, -1))


def max_on_cpu(features: Tensor, mask: Tensor) -> Tensor:
    """The largest [rows, width] of each row's [tokens, width]. On CUDA, this has no backward pass in bfloat16, and no
    deterministic one."""
    return F.embedding_bag(torch.arange(len(features)), features.float(), _starts(mask), mode="max").to(features.dtype)


def max_anywhere(features: Tensor, mask: Tensor) -> Tensor:
    padded = features.new_full((*mask.shape, features.shape[1]), -torch.inf).masked_scatter(mask[..., None], features)
    return padded.amax(dim=1).masked_fill(~mask.any(dim=1, keepdim=True), 0)


class ContextSummary(nn.Module):
    """The mean embedding of the whole context, of its last utterance, and the meta features, projected."""

    def __init__(self, config: TokenDiscriminatorConfig, output_size: int) -> None:
        super().__init__()
        self.eos_token_id = config.eos_token_id
        self.meta_embedding = meta_embedding(config)
        self.projection = nn.Linear(2 * config.embedding_size + config.condition_size, output_size)

    def forward(self, context_ids: Tensor, embeddings: Tensor, mask: Tensor, meta_ids: Tensor | None) -> Tensor:
        ends_from_here = ((context_ids == self.eos_token_id) & mask).flip(1).cumsum(1).flip(1)
        spans = torch.stack([mask, mask & (ends_from_here <= 1)], dim=1)
        ids = context_ids[:, None].expand_as(spans)[spans]
        means = F.embedding_bag(ids, embeddings, _starts(spans.flatten(end_dim=1)), mode="mean").view(len(mask), -1)
        return self.projection(torch.cat([means, self.meta_embedding(meta_ids, len(mask))], dim=-1))


class TokenDiscriminator(DialogueModel):
    """Judges in one pass whether a reply is human, which act it has, and whether each of its tokens is human."""

    config_class = TokenDiscriminatorConfig
    description = "a token-level discriminator"

    def __init__(self, config: TokenDiscriminatorConfig) -> None:
        super().__init__(config)
        width = len(config.kernel_sizes) * config.channels
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.context_summary = ContextSummary(config, width) if config.reads_context else None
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

    def convolve(self, embedded: Tensor, mask: Tensor) -> Tensor:
        """The convolutions at the real tokens only: [batch, time, embedding] to [tokens, kernels * channels]."""
        widest = max(self.config.kernel_sizes)
        margins = (widest // 2, (widest - 1) // 2)
        # Padding is zeroed like the margins, so a row's features do not depend on its batch.
        stream = F.pad(embedded * mask[..., None], (0, 0, *margins)).flatten(end_dim=1)
        centres = F.pad(mask, margins).flatten().nonzero()
        outputs = []
        for convolution in cast(list[nn.Conv1d], self.convolutions):
            size = convolution.kernel_size[0]
            places = centres + torch.arange(size, device=mask.device) - size // 2
            windows = stream.index_select(0, places.flatten()).view(len(centres), -1)
            outputs.append(linear(windows, convolution.weight.transpose(1, 2).flatten(1), convolution.bias))
        return torch.cat(outputs, dim=1)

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

        rows = mask.nonzero()[:, 0]
        features = self.convolve(embedded, mask)
        pooled = (max_on_cpu if mask.is_cpu else max_anywhere)(features, mask)
        # Given the context, this head would credit the act that usually comes next, whatever the reply says.
        act_logits = self.act_head(self.dropout(pooled.relu()))
        if self.context_summary is not None:
            context = self.context_summary(context_ids, self.embeddings.weight, context_mask.bool(), meta_ids)
            features, pooled = features + context.index_select(0, rows), pooled + context

        logits = self.global_head(self.dropout(pooled.relu()))[:, 0]
        hidden = linear(features.relu(), self.token_hidden.weight, self.token_hidden.bias)
        judged = self.token_head(F.relu(hidden + self.requested_act(act_ids, len(mask)).index_select(0, rows)))
        token_logits = judged.new_zeros(mask.shape).masked_scatter(mask, judged)

        loss = None if labels is None else discriminator_loss(logits, act_logits, token_logits, mask, labels, act_ids)
        return TokenDiscriminatorOutput(loss=loss, logits=logits, act_logits=act_logits, token_logits=token_logits)

    @torch.no_grad()
    def discriminate(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> TokenDiscriminatorOutput:
        """The output for the text of replies."""
        prompts, replies = zip(*turns, strict=True)
        inputs = encode_conditions(tokenizer, self.config, prompts)
        inputs["input_ids"], inputs["attention_mask"] = encode_replies(tokenizer, self.config, replies)
        return self(**to_device(inputs, self.device))

    def merits(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
        """For reranking, [turns]: the probability of the requested act, or with none, that of a human."""
        output = self.discriminate(tokenizer, turns)
        human = output["logits"].float().sigmoid().cpu()
        if not self.config.acts:
            return human
        acts = torch.tensor([act_id(self.config, prompt.act) for prompt, _ in turns])
        probabilities = output["act_logits"].float().softmax(dim=1).cpu()
        return probabilities.gather(1, acts.clamp(min=0)[:, None])[:, 0].where(acts >= 0, human)


register(TokenDiscriminator)

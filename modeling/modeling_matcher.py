"""The SSN on a pretrained encoder, which learns reply matching beside order.

Utterances are named by their row in the batch's vectors, and -1 is none.
"""

from collections.abc import Sequence
from dataclasses import field
from itertools import chain
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init

from .auto import register
from .cards import Card, pipeline_snippet
from .encoding import pad, to_device
from .kernels import use_plain_gelu
from .links import Head
from .order import OrderConfig, OrderModel, SSNOutput, coherence, distinct_pairs, order_loss, scoring_triples
from .scorer import Dialogues
from .triples import FIRST_ORDERED_TURN
from .utterance_encoder import encode_utterances, rows_of, utterance_rows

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


class MatchingSSNConfig(OrderConfig):
    """Config of `MatchingSSN`.

    Args:
        encoder_config: That of the pretrained encoder.
        matching_window: How many of the newest context utterances the matcher reads.
        score_weights: The score is the sigmoid of these times: 1, the matching logit, 1 if the history has an order,
            and the logit of Eq. 5.
    """

    model_type = "matching-ssn"
    card = Card(
        "Dialogue coherence scorer",
        "It scores how well a reply follows its context, from 0 to 1.",
        "It does not check facts, logic or safety.",
        pipeline_snippet("dialogue-coherence", "Good idea."),
    )
    sub_configs: ClassVar = {"encoder_config": AutoConfig}

    format_version: int = 2
    encoder_config: dict | PreTrainedConfig | None = None
    matcher_hidden_size: int = 512
    matching_window: int = 10
    score_weights: list[float] = field(default_factory=lambda: [0.0, 1.0, 0.0, 0.0])

    @classmethod
    def get_config_dict(cls, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        config_dict, rest = super().get_config_dict(*args, **kwargs)
        return cls._migrated(config_dict), rest  # Before transformers warns of the other type.

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        return super().from_dict(cls._migrated(config_dict), **kwargs)

    @classmethod
    def _migrated(cls, config_dict: dict[str, Any]) -> dict[str, Any]:
        """Format 1 stored this model under the type of the paper's, with that one's fields too."""
        if config_dict.get("model_type") != "ssn" or not config_dict.get("encoder_config"):
            return config_dict
        inert = ("vocab_size", "embedding_size", "token_dropout", "word_loss_weight", "auto_map")
        kept = {name: value for name, value in config_dict.items() if name not in inert}
        return kept | {"model_type": cls.model_type, "format_version": max(2, config_dict["format_version"])}


def encode_exchanges(
    tokenizer: PreTrainedTokenizerBase,
    config: MatchingSSNConfig,
    dialogues: Dialogues,
    dialogue_index: Tensor,
    triples: Tensor,
    exchanges: Dialogues = (),
    negatives: Sequence[str] = (),
) -> dict[str, Tensor]:
    """The inputs for judging `triples` and matching replies. Each distinct utterance is there once.

    Args:
        exchanges: Each context with its reply, to be matched.
        negatives: More texts for the matching loss to tell from the true replies.
    """
    pairs, triples = distinct_pairs(dialogues, dialogue_index, triples, config.one_speaker)
    exchanges = [exchange[-config.matching_window - 1 :] for exchange in exchanges]
    texts = (text for text in chain(*pairs, *exchanges, negatives) if text is not None)
    inputs, row_of = utterance_rows(tokenizer, texts, config.max_utterance_tokens)
    if pairs:
        inputs |= {
            "triples": triples,
            "pairs": torch.tensor([[-1 if text is None else row_of[text] for text in pair] for pair in pairs]),
        }
    if exchanges:
        newest_first = pad([[row_of[text] for text in reversed(exchange)] for exchange in exchanges], -1)[0]
        inputs |= {"replies": newest_first[:, 0], "contexts": newest_first[:, 1:]}
    return inputs


class ReplyMatcher(nn.Module):
    """How well a reply follows a context, as a logit: two towers, the reply's own quality, and a check for echoes."""

    def __init__(self, config: MatchingSSNConfig, width: int) -> None:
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

    def __init__(self, config: MatchingSSNConfig, width: int) -> None:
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


class MatchingSSN(OrderModel):
    """Tells how well a reply matches its context, and whether pairs are in order, from a pretrained encoder's vectors.

    Its order logit alone prefers random replies to true ones, and so is not among its `parts`.
    """

    config_class = MatchingSSNConfig
    min_context = 1
    parts = ("score", "matching")
    _supports_sdpa = True
    centre: Tensor

    def __init__(self, config: MatchingSSNConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = backbone or AutoModel.from_config(config.encoder_config, trust_remote_code=False)
        width = self.backbone.config.hidden_size
        # Many encoders put all texts in a narrow cone. `CoherenceTrainer` sets this to its axis, to be taken away.
        self.register_buffer("centre", torch.empty(width))
        self.matcher, self.composer = ReplyMatcher(config, width), PairComposer(config, width)
        self.add_order_layers(config)
        use_plain_gelu(self)
        self.post_init()

    @classmethod
    def from_encoder(cls, backbone: PreTrainedModel, **settings: Any) -> Self:
        """A new model on any text model that `AutoModel` has loaded, to be used with that model's tokenizer.

        Args:
            settings: Fields of `MatchingSSNConfig`.
        """
        config = MatchingSSNConfig(**settings)
        config.encoder_config = backbone.config  # The constructor would unset the backbone's choice of attention.
        return cls(config, backbone)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()  # On a CPU, its dropout would take a large share of each step.
        return self

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.Linear):
            init.uniform_(module.weight, -(module.in_features**-0.5), module.in_features**-0.5)
        if module is self:
            init.zeros_(self.centre)
        if isinstance(module, Head):
            for parameter in module[-1].parameters():
                init.zeros_(parameter)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    @property
    def max_context(self) -> int:
        return max(self.config.context_window, self.config.matching_window)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        triples: Tensor | None = None,
        labels: Tensor | None = None,
        pairs: Tensor | None = None,
        contexts: Tensor | None = None,
        replies: Tensor | None = None,
    ) -> SSNOutput:
        """
        Args:
            input_ids: [rows, time], each distinct utterance of the batch once.
            triples: [samples, 3, 3], the target and its two references as rows of `pairs`. The padding pairs are -3,
                -2 and -1.
            labels: [samples], 1 where the target is misordered. The loss is Eq. 2 plus the matching loss.
            pairs: [pairs, 2] rows of `input_ids`.
            contexts: [contexts, utterances] rows of `input_ids`, newest first.
            replies: [contexts], the row of each context's reply.
        """
        vectors = F.normalize(encode_utterances(self.backbone, input_ids, attention_mask) - self.centre, dim=1)
        logits, matching_logits, losses = None, None, []
        if triples is not None and pairs is not None:
            logits = self.order_logits(self.composer(vectors, pairs), triples)
            logits = logits + self.composer.link_logits(self.matcher, vectors, pairs, triples)
            if labels is not None:
                losses.append(order_loss(logits, labels))
        if contexts is not None and replies is not None:
            matching_logits = self.matcher(vectors, contexts, replies if labels is None else None)
            if labels is not None:
                losses.append(matching_losses(matching_logits, replies).mean())
        loss = torch.stack(losses).sum() if losses else None
        return SSNOutput(loss=loss, logits=logits, matching_logits=matching_logits)

    def encode(
        self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues, dialogue_index: Tensor, triples: Tensor
    ) -> dict[str, Tensor]:
        return encode_exchanges(tokenizer, self.config, dialogues, dialogue_index, triples)

    @torch.no_grad()
    def score_features(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Tensor:
        """What `config.score_weights` weighs: [dialogues, 4], on the CPU. Each dialogue has a context."""
        dialogue_index, triples = scoring_triples(self.config, dialogues)
        inputs = encode_exchanges(tokenizer, self.config, dialogues, dialogue_index, triples, exchanges=dialogues)
        output = self(**to_device(inputs, self.device))
        match, order = output.matching_logits.float().cpu(), torch.zeros(len(dialogues))
        has_order = torch.tensor([len(dialogue) > FIRST_ORDERED_TURN for dialogue in dialogues])
        if len(triples):
            order[has_order] = coherence(output.logits.float().cpu().view(-1, self.config.score_samples)).logit(1e-6)
        return torch.stack([torch.ones_like(match), match, has_order, order], dim=1)

    def score_parts(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Tensor:
        features = self.score_features(tokenizer, dialogues).double()
        combined = features @ torch.tensor(self.config.score_weights).double()
        return torch.stack([combined, features[:, 1]], dim=1).sigmoid()


register(MatchingSSN)

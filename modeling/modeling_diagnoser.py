"""The ready scorer of 0.2.0: an encoder of sentences, the links between messages, and a judge that names faults."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init
from transformers.utils import ModelOutput

from .adapter import AdapterTokenizer, is_adapter, whole_weights
from .auto import register
from .cards import Card, pipeline_snippet
from .configuration import VersionedConfig
from .encoding import to_device
from .judge import Evidence, Judge, encode_cases, evidence
from .kernels import use_plain_gelu
from .links import Head, Linker, Texts, contrast_losses
from .messages import NOTHING, is_blank
from .scorer import Dialogues, ScoringModel
from .speakers import speakers_of, spoken_by
from .utterance_encoder import hidden_states
from .verdicts import FAULTY_BELOW, NO_REPLY, Score, Verdict, soft_minimum
from .weighing import FAULTS, SCORE_TERMS, likeliest_faults, score_logits

FLAW_LOSS_WEIGHT = 3


class DiagnosingSSNConfig(VersionedConfig):
    """Config of `DiagnosingSSN`.

    Args:
        encoder_config: That of the pretrained encoder, which is a BERT.
        backbone: Its `name` and `revision` on the Hub, which an adapter needs.
        context_window: How many of the newest context utterances it reads.
        score_weights: Those of `weighing.following`.
        dialogue_temperature: That of the soft minimum of a dialogue's turns. A high one gives their mean.
    """

    model_type = "diagnosing-ssn"
    card = Card(
        "Dialogue coherence scorer",
        "It scores how well each turn of an English chat follows, from 0 to 1, and names the fault of a weak one.",
        "It does not judge facts, tool calls, safety, or whether a task got done.",
        pipeline_snippet("dialogue-coherence", "Good idea."),
    )
    sub_configs: ClassVar = {"encoder_config": AutoConfig}

    format_version: int = 2
    encoder_config: dict | PreTrainedConfig | None = None
    backbone: dict = field(default_factory=dict)
    context_window: int = 10
    link_hidden_size: int = 512
    dropout: float = 0.1
    score_weights: list[float] = field(default_factory=lambda: [0.0, 1.0] + [0.0] * (SCORE_TERMS - 2))
    dialogue_temperature: float = 0.3


@dataclass
class LinkOutput(ModelOutput):
    """`logits` [contexts, texts, 2] are those of topic and of order. `losses` [contexts] have `loss` as their mean."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    losses: Tensor | None = None


class DiagnosingSSN(ScoringModel):
    """Scores a reply and names its fault. `forward` trains its links, and `verdicts` judges."""

    config_class = DiagnosingSSNConfig
    description = "the ready scorer of 0.2.0, or one adapted from it"
    min_context = 1
    parts = ("score", "matching")
    knows_speakers = reads_only_english = True
    may_round = False
    """Whether a CPU's products are in bfloat16. That flips a few near ties, so it must be asked for."""
    _supports_sdpa = True

    def __init__(self, config: DiagnosingSSNConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = backbone or AutoModel.from_config(config.encoder_config, trust_remote_code=False)
        width = self.backbone.config.hidden_size
        self.token_head = Head(width, 64, 2)
        self.linker = Linker(width, config.link_hidden_size, config.dropout)
        self.judge = Judge(width, len(FAULTS))
        use_plain_gelu(self)
        self.post_init()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_adapter(folder := pretrained_model_name_or_path):
            return super().from_pretrained(folder, *args, **kwargs)
        kwargs["config"] = kwargs.get("config") or DiagnosingSSNConfig.from_pretrained(folder)
        return super().from_pretrained(None, *args, state_dict=whole_weights(folder), **kwargs)

    @classmethod
    def from_encoder(cls, backbone: PreTrainedModel, **settings: Any) -> Self:
        config = DiagnosingSSNConfig(**settings)
        config.encoder_config = backbone.config  # The constructor would unset the backbone's choice of attention.
        return cls(config, backbone)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()  # On a CPU, its dropout would take a large share of each step.
        return self

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            init.uniform_(module.weight, -(module.in_features**-0.5), module.in_features**-0.5)
            init.zeros_(module.bias)
        if isinstance(module, Head):
            init.zeros_(module[-1].weight)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    def read_sentences(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Unit vectors [sentences, width], and [sentences, time, 2]: the logits of a token's weight and of its flaw."""
        order = attention_mask.sum(dim=1).argsort(descending=True, stable=True)
        sums, tokens = [], []
        for states, mask in hidden_states(self.backbone, input_ids[order], attention_mask[order], self.may_round):
            sums.append((states.float() * mask[..., None]).sum(dim=1))
            tokens.append(F.pad(self.token_head(states).float(), (0, 0, 0, input_ids.shape[1] - mask.shape[1])))
        back = order.argsort()
        return F.normalize(torch.cat(sums)[back], dim=1), torch.cat(tokens)[back]

    def read(self, input_ids: Tensor, attention_mask: Tensor, members: Tensor, offsets: Tensor) -> Texts:
        vectors, tokens = self.read_sentences(input_ids, attention_mask)
        mask, lengths = attention_mask.bool(), attention_mask.sum(dim=1, keepdim=True)
        places = torch.arange(mask.shape[1], device=mask.device)
        is_word = (places > 0) & (places < lengths - 1)
        weights = F.softplus(2 * tokens[..., 0]) * is_word
        flaws = (tokens[..., 1] * mask).sum(dim=1, keepdim=True) / lengths
        flaws = 2 * (flaws + tokens[..., 1].masked_fill(~mask, -torch.inf).amax(dim=1, keepdim=True))

        def over_texts(values: Tensor, mode: str = "sum") -> Tensor:
            return F.embedding_bag(members, values.float(), offsets, mode=mode, include_last_offset=True)

        vocabulary, words = input_ids.unique(return_inverse=True)
        cells = torch.repeat_interleave(offsets.diff())[:, None] * len(vocabulary) + words[members]
        bags = weights.new_zeros((len(offsets) - 1) * len(vocabulary))
        bags = bags.index_add(0, cells.flatten(), weights[members].flatten()).view(-1, len(vocabulary))
        whole = F.normalize(over_texts(vectors * lengths), dim=1)
        spelt = F.normalize(bags @ self.get_input_embeddings()(vocabulary).float(), dim=1)
        shared = bags @ (bags > 0).float().t()
        likeness = [whole @ whole.t(), spelt @ spelt.t(), shared / (1 + bags.sum(1, keepdim=True)), shared.log1p() / 4]
        worst = over_texts(flaws.detach(), "max")  # No loss reads it, and CUDA has no deterministic gradient of it.
        return Texts(
            whole=whole,
            first=vectors[members[offsets[:-1]]],
            last=vectors[members[offsets[1:] - 1]],
            likeness=torch.stack(likeness, dim=2),
            flaws=torch.cat([over_texts(flaws * lengths) / over_texts(lengths), worst], dim=1),
        )

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        members: Tensor,
        offsets: Tensor,
        contexts: Tensor,
        floor: Tensor,
        replies: Tensor,
        rivals: Tensor,
        garbled: Tensor,
    ) -> LinkOutput:
        """The first four are from `encode_texts`, and the next three from `encode_links`.

        Args:
            rivals: [contexts, texts, 2], whether a text is wrong for a context in topic, and in order.
            garbled: [texts].
        """
        texts = self.read(input_ids, attention_mask, members, offsets)
        logits = self.linker(texts, contexts, floor)
        losses = FLAW_LOSS_WEIGHT * F.binary_cross_entropy_with_logits(texts.flaws[:, 0], garbled.float())
        for kind in range(2):
            losses = losses + contrast_losses(logits[..., kind], replies, rivals[..., kind])
        return LinkOutput(loss=losses.mean(), logits=logits, losses=losses)

    @torch.no_grad()
    def gather_evidence(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Evidence:
        """On each dialogue's last utterance. Each has a context."""
        spoken = (spoken_by(texts, speakers_of(texts))[-1 - self.max_context :] for texts in dialogues)
        inputs, cases = encode_cases(tokenizer, [[text for text in texts if not is_blank(text)] for texts in spoken])
        return evidence(self.linker, self.read(**to_device(inputs, self.device)), **to_device(cases, self.device))

    def round_to_bfloat16(self) -> None:
        self.may_round = True

    def can_judge(self, texts: Sequence[str]) -> bool:
        return not all(map(is_blank, texts[-1 - self.max_context : -1]))

    def dialogue_score(self, scores: Iterable[Score]) -> Score:
        return soft_minimum(scores, self.config.dialogue_temperature)

    def verdicts(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> list[Verdict]:
        silence = Verdict(dict.fromkeys(self.parts, 0.0), NO_REPLY)
        ruled = [silence if NOTHING.fullmatch(texts[-1]) else None for texts in dialogues]
        judged = []
        if rest := [texts for texts, verdict in zip(dialogues, ruled, strict=True) if not verdict]:
            found = self.gather_evidence(tokenizer, rest)
            logits = self.judge(found)
            parts = [score_logits(found, logits, logits.new_tensor(self.config.score_weights)), found.fit[:, 0]]
            scores, faults = torch.stack(parts, dim=1).cpu().double().sigmoid(), likeliest_faults(found, logits)
            for (score, matching), fault in zip(scores.tolist(), faults.tolist(), strict=True):
                name = FAULTS[fault] if score < FAULTY_BELOW else None
                judged.append(Verdict({"score": score, "matching": matching}, name))
        judged.reverse()
        return [verdict or judged.pop() for verdict in ruled]


register(DiagnosingSSN, AdapterTokenizer)

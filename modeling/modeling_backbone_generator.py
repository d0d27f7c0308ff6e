"""A pretrained language model, causal or encoder-decoder, behind the interface of `ActGenerator`."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from itertools import chain
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import (
    AutoConfig,
    GenerationConfig,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.modeling_outputs import CausalLMOutput

from .auto import register
from .configuration import ConditionalConfig
from .encoding import IGNORED_LABEL, alternating_floor
from .errors import InputError
from .layers import Generator
from .loading import language_model_class
from .replying import GENERATOR_CARD, ReplyPipeline, as_keywords


class BackboneGeneratorConfig(ConditionalConfig):
    """Config of `BackboneGenerator`. `from_backbone` fills it in.

    Args:
        language_config: That of the pretrained model.
        speaker_words, meta_words, act_words: The ids that spell out, in a prompt, the other speaker and the replier,
            each meta value, and no act and then each act.
    """

    model_type = "act-backbone-generator"
    card = GENERATOR_CARD
    sub_configs: ClassVar = {"language_config": AutoConfig}

    language_config: dict | PreTrainedConfig | None = None
    max_context_tokens: int = 96
    speaker_words: list[list[int]] = field(default_factory=list)
    meta_words: list[list[int]] = field(default_factory=list)
    act_words: list[list[int]] = field(default_factory=list)


class BackboneGenerator(Generator):
    """Takes the same tensors as `ActGenerator`, and spells the speakers, the meta and the act out in the prompt.

    It adds no weights, so LoRA can train it whole. Its decoder's "first state" is the prompt's ids, with -1 as padding.
    """

    config_class = BackboneGeneratorConfig
    pipeline_class = ReplyPipeline
    _supports_sdpa = True

    def __init__(self, config: BackboneGeneratorConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        inner = config.language_config
        self.backbone = backbone or language_model_class(inner).from_config(inner, trust_remote_code=False)
        self.condition_dropout = nn.Dropout(config.condition_dropout)
        self.post_init()

    @classmethod
    def from_backbone(
        cls,
        backbone: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        acts: Sequence[str],
        meta_values: Mapping[str, list[str]] | None = None,
        **settings: Any,
    ) -> Self:
        """A new generator on a model from `AutoModelForSeq2SeqLM`. A causal one is better served by `add_acts`.

        Args:
            settings: Other fields of `BackboneGeneratorConfig`.
        """
        if tokenizer.eos_token_id is None:
            raise InputError("A backbone's tokenizer needs an end token, with which a reply can stop.")

        def ids(texts: Sequence[str]) -> list[list[int]]:
            return [tokenizer(text, add_special_tokens=False, split_special_tokens=True)["input_ids"] for text in texts]

        features = sorted((meta_values or {}).items())
        config = BackboneGeneratorConfig(
            vocab_size=len(tokenizer),
            acts=list(acts),
            meta_values=dict(features),
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id,
            speaker_words=ids(["\nThey:\n", "\nYou:\n"]),  # A space would belong to the next word's token.
            meta_words=ids([f"\n{name}: {value}" for name, values in features for value in values]),
            act_words=ids(["\nYour reply:\n", *(f"\nYour reply, as {act}:\n" for act in acts)]),
            **settings,
        )
        config.language_config = backbone.config  # The constructor would unset the backbone's choice of attention.
        backbone.generation_config = GenerationConfig.from_model_config(backbone.config)  # As it is after reloading.
        return cls(config, backbone)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()  # Its dropout would make the policy that is trained differ from the one that was sampled.
        return self

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    def read_context(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, floor_ids: Tensor | None = None, **_: Any
    ) -> list[list[int]]:
        """Each context's ids, with its speaker's words before each utterance in place of the end token after it."""
        real = torch.ones_like(input_ids).bool() if attention_mask is None else attention_mask.bool()
        end = self.config.eos_token_id
        if floor_ids is None:
            floor_ids = alternating_floor(input_ids.masked_fill(~real, -1), end)
        contexts = []
        for ids, floor, mask in zip(input_ids.cpu(), floor_ids.cpu(), real.cpu(), strict=True):
            context: list[int] = []
            opens = True
            for token, own in zip(ids[mask].tolist(), floor[mask].tolist(), strict=True):
                context += (self.config.speaker_words[own] if opens else []) + ([] if token == end else [token])
                opens = token == end
            contexts.append(context)
        return contexts

    def initial_state(self, contexts: list[list[int]], act_ids: Tensor | None, meta_ids: Tensor | None) -> Tensor:
        """The prompts [batch, time]. Those of a causal model are padded on the left, so that replies start together."""
        config, size = self.config, len(contexts)
        shown = (self.condition_dropout(torch.ones(size, 2)) > 0).tolist()
        acts = [-1] * size if act_ids is None else act_ids.tolist()
        metas = [[]] * size if meta_ids is None else meta_ids.tolist()
        prompts = []
        for context, act, meta, (show_act, show_meta) in zip(contexts, acts, metas, shown, strict=True):
            known = chain.from_iterable(config.meta_words[value] for value in meta if value >= 0 and show_meta)
            prompts.append(torch.tensor([*known, *context, *config.act_words[act + 1 if show_act else 0]]))
        side = "right" if self.backbone.config.is_encoder_decoder else "left"
        return nn.utils.rnn.pad_sequence(prompts, batch_first=True, padding_value=-1, padding_side=side).to(self.device)

    def _inputs(self, state: Tensor) -> dict[str, Tensor]:
        return {
            "input_ids": state.masked_fill(state < 0, self.config.pad_token_id),
            "attention_mask": (state >= 0).long(),
        }

    def _logits(self, state: Tensor, reply_ids: Tensor) -> Tensor:
        """[batch, time, vocabulary]: what predicts each token of the replies."""
        earlier = reply_ids[:, :-1].masked_fill(reply_ids[:, :-1] < 0, self.config.pad_token_id)
        if self.backbone.config.is_encoder_decoder:
            started = F.pad(earlier, (1, 0), value=self.backbone.config.decoder_start_token_id)
            return self.backbone(**self._inputs(state), decoder_input_ids=started, use_cache=False).logits
        inputs, time = self._inputs(torch.cat([state, earlier], dim=1)), reply_ids.shape[1]
        positions = (inputs["attention_mask"].cumsum(dim=1) - 1).clamp(min=0)
        return self.backbone(**inputs, position_ids=positions, logits_to_keep=time, use_cache=False).logits[:, -time:]

    def per_token_logps(self, state: Tensor, reply_ids: Tensor, reply_mask: Tensor) -> Tensor:
        """Each reply token's log-probability [batch, time] in float32, and zero on padding."""
        real = reply_mask.bool()
        logits = self._logits(state, reply_ids)[real][:, : self.config.vocab_size]
        logps = -F.cross_entropy(logits.float(), reply_ids[real], reduction="none")
        return logps.new_zeros(real.shape).masked_scatter(real, logps)

    def forward(
        self,
        input_ids: Tensor,
        labels: Tensor,
        attention_mask: Tensor | None = None,
        floor_ids: Tensor | None = None,
        act_ids: Tensor | None = None,
        meta_ids: Tensor | None = None,
    ) -> CausalLMOutput:
        """The mean negative log-likelihood of `labels`. The arguments are those of `ActGenerator.forward`."""
        state = self.initial_state(self.read_context(input_ids, attention_mask, floor_ids), act_ids, meta_ids)
        real = labels != IGNORED_LABEL
        return CausalLMOutput(loss=-self.per_token_logps(state, labels, real).sum() / real.sum())

    def continue_from(self, state: Tensor, **options: Any) -> Any:
        """The replies' ids [batch, time], by the backbone's own `generate()` with these options."""
        config, outputs = self.config, self.backbone.get_output_embeddings().weight.shape[0]
        defaults = {
            "eos_token_id": config.eos_token_id,
            "pad_token_id": config.pad_token_id,
            "max_new_tokens": config.max_utterance_tokens,
            "suppress_tokens": list(range(config.vocab_size, outputs)) or None,  # Spare rows, which spell no text.
        }
        output = self.backbone.generate(**self._inputs(state), **defaults | as_keywords(options))
        start = 1 if self.backbone.config.is_encoder_decoder else state.shape[1]
        if isinstance(output, Tensor):
            return output[:, start:]
        output.sequences = output.sequences[:, start:]
        return output

    def generate(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        floor_ids: Tensor | None = None,
        act_ids: Tensor | None = None,
        meta_ids: Tensor | None = None,
        **options: Any,
    ) -> Any:
        """As `ActGenerator.generate`: the replies' ids, without the prompt."""
        contexts = self.read_context(input_ids, attention_mask, floor_ids)
        return self.continue_from(self.initial_state(contexts, act_ids, meta_ids), **options)


register(BackboneGenerator)

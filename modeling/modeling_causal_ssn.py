"""The model of the ready scorer: a causal transformer that reads a chat once, with heads at each turn's end."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init
from transformers.utils import ModelOutput

from .adapter import AdapterTokenizer, is_adapter, merged_weights
from .auto import register
from .block_attention import BLOCKWISE
from .cards import Card, pipeline_snippet
from .certain_faults import certain_fault
from .configuration import VersionedConfig
from .encoding import to_device
from .messages import is_blank
from .prefix_tree import TOKENS_TO_READ, trees_of
from .scorer import TURNS_PER_BATCH, Dialogues, ScoringModel
from .speakers import side_of, speakers_of
from .transcripts import Transcriber, Window, tree_inputs, turn_ranges, window_ids
from .verdicts import FAULTY_BELOW, Score, Verdict, soft_minimum

FAULTS = (
    *("off_topic", "ignored_request", "forgetting", "contradiction", "repetition", "generic"),
    *("garbled", "cut_off", "leak"),
)
SPEAKER_LABELS = {"system": "System", "user": "User", "bot": "AI", "call": "Call", "result": "Result"}


class CausalSSNConfig(VersionedConfig):
    """Config of `CausalSSN`.

    Args:
        backbone_config: That of the causal transformer, with only the layers that are used.
        backbone: Its `name` and `revision` on the Hub, which an adapter needs.
        faults: The names that the model can give to a fault.
        speaker_labels: What opens each kind of line in a transcript.
        gap_mark: What stands for the middle of a text that is too long.
        max_turn_tokens: Of a longer turn, the first two thirds of this many tokens are read, and the last third.
        max_system_tokens: The same, for a system message.
        max_tool_tokens: The same, for a tool's call or result.
        max_tool_uses: How many of the newest calls and results before a turn are read.
        max_window_tokens: How much of a long chat is read to judge a turn.
        max_opening_tokens: How much of that is the chat's opening. The rest is its newest turns.
        context_window: How many of the newest utterances a generator's trainer gives it before a reply.
        pointer_size: The width in which a turn is matched with the earlier one that its fault is about.
        pushback_cost: The share of its score that a turn loses, within a dialogue's, if pushback surely follows it.
        dialogue_temperature: That of the soft minimum of a dialogue's turns. A high one gives their mean.
    """

    model_type = "causal-ssn"
    card = Card(
        "Dialogue coherence scorer",
        "It scores each turn of an English chat from 0 to 1, names the fault of a weak one, and finds users' pushback.",
        "It does not judge facts, safety, or whether a task got done.",
        pipeline_snippet("dialogue-coherence", "Good idea."),
    )
    sub_configs: ClassVar = {"backbone_config": AutoConfig}

    format_version: int = 2
    backbone_config: dict | PreTrainedConfig | None = None
    backbone: dict = field(default_factory=dict)
    faults: list[str] = field(default_factory=lambda: list(FAULTS))
    speaker_labels: dict[str, str] = field(default_factory=SPEAKER_LABELS.copy)
    gap_mark: str = " [...]"
    max_turn_tokens: int = 192
    max_system_tokens: int = 256
    max_tool_tokens: int = 96
    max_tool_uses: int = 6
    max_window_tokens: int = 2048
    max_opening_tokens: int = 512
    context_window: int = 20
    pointer_size: int = 64
    pushback_cost: float = 0.5
    dialogue_temperature: float = 0.1


@dataclass
class TurnOutput(ModelOutput):
    """The heads' logits, with a row for each turn.

    Attributes:
        sound_logits: [turns], of having no fault.
        fault_logits: [turns, faults], of each name if there is a fault.
        pushback_logits: [turns], of being a user's pushback.
        because_logits: [turns, turns], of a fault's being about that turn. Only a turn's own window counts.
    """

    sound_logits: Tensor | None = None
    fault_logits: Tensor | None = None
    pushback_logits: Tensor | None = None
    because_logits: Tensor | None = None


class TurnHeads(nn.Module):
    """Reads each turn's last state, and a weighted mean of its states, since a fault may lie in a few words."""

    def __init__(self, config: CausalSSNConfig, width: int) -> None:
        super().__init__()
        self.token_weight = nn.Linear(width, 1)
        self.sound = nn.Linear(2 * width, 1)
        self.fault = nn.Linear(2 * width, len(config.faults))
        self.pushback = nn.Linear(2 * width, 1)
        self.because = nn.Linear(2 * width, 2 * config.pointer_size)

    def forward(self, hidden_states: Tensor, turn_mask: Tensor, turn_ends: Tensor) -> TurnOutput:
        states = F.layer_norm(hidden_states.to(self.sound.weight.dtype), hidden_states.shape[1:])
        weights = self.token_weight(states).t().masked_fill(~turn_mask, -torch.inf).softmax(dim=1)
        features = torch.cat([weights @ states, states[turn_ends]], dim=1)
        queries, keys = self.because(features).chunk(2, dim=1)
        return TurnOutput(
            sound_logits=self.sound(features)[:, 0],
            fault_logits=self.fault(features),
            pushback_logits=self.pushback(features)[:, 0],
            because_logits=queries @ keys.t() / keys.shape[1],
        )


class CausalSSN(ScoringModel):
    """Judges each turn of a chat by what comes before it."""

    config_class = CausalSSNConfig
    description = "the ready scorer, or one of its kind"
    base_model_prefix = "model"
    min_context = 1
    parts = ("score",)
    knows_speakers = reads_only_english = finds_pushback = True
    _supports_sdpa = _supports_attention_backend = True

    def __init__(self, config: CausalSSNConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.model = backbone or AutoModel.from_config(config.backbone_config, trust_remote_code=False)
        self.heads = TurnHeads(config, self.model.get_input_embeddings().embedding_dim)
        self.post_init()
        self.model.set_attn_implementation(BLOCKWISE)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_adapter(folder := pretrained_model_name_or_path):
            return super().from_pretrained(folder, *args, **kwargs)
        kwargs.pop("adapter_kwargs", None)  # transformers would add the adapter a second time.
        config = kwargs["config"] = kwargs.get("config") or CausalSSNConfig.from_pretrained(folder)
        weights = merged_weights(folder, config.backbone_config.num_hidden_layers)
        return super().from_pretrained(None, *args, state_dict=weights, **kwargs)

    @classmethod
    def from_backbone(cls, backbone: PreTrainedModel, **settings: Any) -> Self:
        """Put new heads on a causal transformer. The `settings` are those of `CausalSSNConfig`."""
        config = CausalSSNConfig(**settings)
        config.max_window_tokens = min(config.max_window_tokens, _positions(backbone.config))
        config.max_opening_tokens = min(config.max_opening_tokens, config.max_window_tokens // 2)
        config.backbone_config = backbone.config  # The constructor would unset the backbone's choice of attention.
        return cls(config, backbone)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            init.normal_(module.weight, std=0.01 if module is self.heads.because else 0.0)
            init.zeros_(module.bias)

    def hidden_states(self, input_ids: Tensor, position_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """The backbone's last states, [tokens, width]. The arguments are those of `forward`."""
        dtype = self.model.get_input_embeddings().weight.dtype
        mask = torch.zeros_like(attention_mask, dtype=dtype).masked_fill_(~attention_mask, torch.finfo(dtype).min)
        # The opening and two turns are always read, and with many tools' results they may outgrow a small backbone.
        positions = position_ids.clamp(max=_positions(self.model.config) - 1)
        output = self.model(
            input_ids[None], attention_mask=mask[None, None], position_ids=positions[None], use_cache=False
        )
        return output.last_hidden_state[0]

    def forward(
        self, input_ids: Tensor, position_ids: Tensor, attention_mask: Tensor, turn_mask: Tensor, turn_ends: Tensor
    ) -> TurnOutput:
        """Read one prefix tree, as `tree_inputs` makes it.

        Args:
            input_ids, position_ids: [tokens].
            attention_mask: [tokens, tokens], true where the first token sees the second.
            turn_mask: [turns, tokens], true on each turn's own tokens.
            turn_ends: [turns], the index of each turn's last token.
        """
        hidden_states = self.hidden_states(input_ids, position_ids, attention_mask)
        with torch.autocast(hidden_states.device.type, enabled=False):
            return self.heads(hidden_states, turn_mask, turn_ends)

    def round_to_bfloat16(self) -> None:
        for weight in self.model.parameters():  # The rotary frequencies, which are a buffer, must stay exact.
            weight.data = weight.data.bfloat16()

    def can_judge(self, texts: Sequence[str]) -> bool:
        return not all(map(is_blank, texts[:-1]))

    def judge_windows(self, windows: Sequence[Window]) -> Iterator[Verdict]:
        """Judge each window's last turn."""
        remaining = iter(windows)
        for tree in trees_of(list(map(window_ids, windows)), TOKENS_TO_READ[self.device.type != "cpu"]):
            inputs, rows = tree_inputs(list(islice(remaining, len(tree.paths))))
            output, last = self(**to_device(inputs, self.device)), [own[-1] for own in rows]
            scores = output.sound_logits[last].cpu().double().sigmoid().tolist()
            pushbacks = output.pushback_logits[last].float().sigmoid().tolist()
            names = [self.config.faults[fault] for fault in output.fault_logits[last].argmax(dim=1).tolist()]
            for score, name, pushback in zip(scores, names, pushbacks, strict=True):
                yield Verdict({"score": score}, name if score < FAULTY_BELOW else None, pushback=pushback)

    def verdicts_at(
        self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues, wanted: Sequence[Sequence[int]]
    ) -> list[Verdict]:
        """The messages of one turn share its verdict. The first turn answers nothing, and has none."""
        transcriber, windows, found = Transcriber(tokenizer, self.config), list[Window](), list[Verdict | int]()
        for texts, indexes in zip(dialogues, wanted, strict=True):
            by_utterance = {
                index: own for own in (transcriber.windows(texts) if indexes else ()) for index in own[-1].utterances
            }
            speakers = speakers_of(texts)
            for index in indexes:
                window = by_utterance[index]
                if fault := side_of(speakers[index]) != "user" and certain_fault(
                    texts, speakers, window[-1].utterances
                ):
                    found.append(Verdict({"score": 0.0}, fault))
                elif len(window) == 1:
                    found.append(Verdict())
                else:
                    windows += [] if windows and windows[-1] is window else [window]
                    found.append(len(windows) - 1)
        batches = (windows[start : start + TURNS_PER_BATCH] for start in range(0, len(windows), TURNS_PER_BATCH))
        judged = [verdict for batch in batches for verdict in self.judge_windows(batch)]
        return [judged[own] if isinstance(own, int) else own for own in found]

    def counted_scores(
        self, texts: Sequence[str], verdicts: Sequence[Verdict], turns: Sequence[int], part: str
    ) -> list[Score]:
        """Each turn counts once, however many messages it has, and the less if pushback follows it."""
        counted, scores = set(turns), list[Score]()
        for turn, following in pairwise([*turn_ranges(texts), range(0)]):
            own = [verdicts[index].parts[part] for index in turn if index in counted and verdicts[index].parts]
            pushback = max((verdicts[index].pushback or 0.0 for index in following), default=0.0)
            scores += [min(own) * (1 - self.config.pushback_cost * pushback)] if own else []
        return scores

    def dialogue_score(self, scores: Iterable[Score]) -> Score:
        return soft_minimum(scores, self.config.dialogue_temperature)


def _positions(backbone: PreTrainedConfig) -> int:
    return getattr(backbone, "max_position_embeddings", sys.maxsize)


register(CausalSSN, AdapterTokenizer)

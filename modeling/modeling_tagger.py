"""A classifier of dialogue acts that sees the context, on a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import field
from itertools import chain
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init
from transformers.modeling_outputs import SequenceClassifierOutput

from .auto import register
from .cards import Card, pipeline_snippet
from .configuration import TextConfig
from .encoding import Turn, act_id, pad, to_device
from .errors import InputError
from .layers import DialogueModel
from .messages import checked_text, is_blank
from .pipelines import DialoguePipeline
from .prompts import Prompt, utterances_of
from .speakers import speakers_of
from .utterance_encoder import encode_utterances, rows_of, utterance_rows

TURNS_PER_BATCH = 512


class ActTaggerConfig(TextConfig):
    """Config of `ActTagger`. An act's id is its place in `acts`."""

    model_type = "act-tagger"
    card = Card(
        "Dialogue act tagger",
        "It names the act of an utterance, given those before it.",
        "It knows only the acts below. Call its labels model-labelled: they are no substitute for people's.",
        pipeline_snippet("dialogue-act", "Good idea."),
    )
    sub_configs: ClassVar = {"encoder_config": AutoConfig}

    encoder_config: dict | PreTrainedConfig | None = None
    acts: list[str] = field(default_factory=list)
    context_window: int = 3
    mlp_hidden_size: int = 256
    dropout: float = 0.1


def encode_turns(
    tokenizer: PreTrainedTokenizerBase, config: ActTaggerConfig, turns: Sequence[Turn]
) -> dict[str, Tensor]:
    window = config.context_window
    texts = [[text, *prompt.context[::-1][:window]] for prompt, text in turns]
    inputs, row_of = utterance_rows(tokenizer, chain.from_iterable(texts), config.max_utterance_tokens)
    rows = pad([[row_of[text] for text in row] for row in texts], -1)[0]
    floor = pad([[0, *map(int, prompt.floor[::-1][:window])] for prompt, _ in turns], 0)[0]
    missing = (0, 1 + window - rows.shape[1])
    return {**inputs, "turns": F.pad(rows, missing, value=-1), "floor": F.pad(floor, missing)[:, 1:]}


class ActPipeline(DialoguePipeline):
    """`{"context": [...], "reply": "..."}` to the reply's likeliest `{"act": "...", "score": ...}`.

    With an `act`, the result has that act and its probability, and the `likeliest` one beside them. `scores` has every
    act's. With `candidates` in place of `reply`, it gives a result for each, with its `reply` and `index`, best first.
    """

    task_name = "dialogue-act"
    required_keys = ("context",)
    optional_keys = ("reply", "candidates", "speakers", "act", "meta")  # With `meta`, one record serves every pipeline.

    def _of_chat(self, /, messages: Any, **others: Any) -> dict[str, Any]:
        """Unless a reply to it is given, its last utterance is the one to tag."""
        if others.keys() & {"reply", "candidates"}:
            return {"context": messages, **others}
        if not (texts := [text for text in utterances_of(messages) if text is not None]):
            raise InputError("The chat has no utterance to tag.")
        return {"context": texts[:-1], "reply": texts[-1], "speakers": speakers_of(texts), **others}

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := kwargs.keys() - {"act"}:
            raise InputError(f"The dialogue-act pipeline has no option {', '.join(unknown)}.")
        return kwargs, {}, {}

    def preprocess(self, record: Any, act: str | None = None) -> dict[str, Any]:
        prompt, ranks = self._prompt(record, act), "candidates" in record
        if ranks == ("reply" in record):
            raise InputError('Expected a dictionary with context, and either "reply" or "candidates".')
        if ranks and (prompt.act is None or not isinstance(record["candidates"], list | tuple)):
            raise InputError('"candidates" must be a list of replies, and needs the "act" to rank them by.')
        texts = record["candidates"] if ranks else [record["reply"]]
        return {"item": (prompt, [checked_text(text, "A candidate" if ranks else '"reply"') for text in texts], ranks)}

    def _result(self, prompt: Prompt, probabilities: Tensor) -> dict[str, Any]:
        acts = self.model.config.acts
        scores = dict(sorted(zip(acts, probabilities.tolist(), strict=True), key=lambda item: -item[1]))
        likeliest = next(iter(scores))
        act = likeliest if prompt.act is None else acts[act_id(self.model.config, prompt.act)]
        return {"act": act, "score": scores[act], **({"likeliest": likeliest} if prompt.act else {}), "scores": scores}

    def _run_batch(self, items: list[tuple[Prompt, list[str], bool]], **kwargs: Any) -> list[Any]:
        turns = [(prompt, text) for prompt, texts, _ in items for text in texts]
        rows, results = iter(self.model.act_probabilities(self.tokenizer, turns)), list[Any]()
        for prompt, texts, ranks in items:
            found = [self._result(prompt, next(rows)) for _ in texts]
            named = ({"reply": texts[index], "index": index, **own} for index, own in enumerate(found))
            ranked = sorted(named, key=lambda own: (is_blank(own["reply"]), -own["score"]))
            results.append(ranked if ranks else found[0])
        return results


class ActTagger(DialogueModel):
    """An MLP over the vectors of an utterance and of those before it, and over who spoke them."""

    config_class = ActTaggerConfig
    description = "a tagger"
    pipeline_class = ActPipeline
    _supports_sdpa = True

    def __init__(self, config: ActTaggerConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.backbone = backbone or AutoModel.from_config(config.encoder_config, trust_remote_code=False)
        width, hidden = self.backbone.config.hidden_size, config.mlp_hidden_size
        self.dropout = nn.Dropout(config.dropout)
        # What the replier said before means something else than what they were told, so each has its own weights.
        self.mlp = nn.Sequential(
            nn.Linear((1 + 2 * config.context_window) * width, hidden), nn.GELU(), nn.Linear(hidden, len(config.acts))
        )
        self.post_init()

    @classmethod
    def from_encoder(cls, backbone: PreTrainedModel, acts: Sequence[str], **settings: Any) -> Self:
        """A new tagger on any text model that `AutoModel` has loaded, to be used with that model's tokenizer."""
        config = ActTaggerConfig(acts=list(acts), **settings)
        config.encoder_config = backbone.config  # The constructor would unset the backbone's choice of attention.
        return cls(config, backbone)

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear):
            for parameter in module.parameters():
                init.uniform_(parameter, -(module.in_features**-0.5), module.in_features**-0.5)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.backbone.get_input_embeddings()

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, turns: Tensor, floor: Tensor, labels: Tensor | None = None
    ) -> SequenceClassifierOutput:
        """
        Args:
            input_ids: [rows, time], each distinct utterance of the batch once.
            turns: [turns, 1 + context window], the rows of an utterance and its context, newest first. -1 is none.
            floor: [turns, context window], 1 where a context utterance has the same speaker.
            labels: [turns], places in `config.acts`, or -1 where unknown.
        """
        vectors = encode_utterances(self.backbone, input_ids, attention_mask)
        own, context = rows_of(vectors * vectors.shape[1] ** 0.5, turns).tensor_split([1], dim=1)
        features = torch.cat([own, context * floor[..., None], context * (1 - floor[..., None])], dim=1)
        logits = self.mlp(self.dropout(features.flatten(1)))
        if labels is None:
            return SequenceClassifierOutput(logits=logits)
        total = F.cross_entropy(logits.float(), labels, ignore_index=-1, reduction="sum")
        return SequenceClassifierOutput(loss=total / (labels >= 0).sum().clamp(min=1), logits=logits)

    @torch.no_grad()
    def act_probabilities(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
        """[turns, acts], on the CPU."""
        parts = [torch.zeros(0, len(self.config.acts))]
        for start in range(0, len(turns), TURNS_PER_BATCH):
            inputs = encode_turns(tokenizer, self.config, turns[start : start + TURNS_PER_BATCH])
            parts.append(self(**to_device(inputs, self.device)).logits.float().softmax(dim=1).cpu())
        return torch.cat(parts)

    def merits(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
        """For reranking, [turns]: the probability of the requested act, or with none, 1."""
        acts = torch.tensor([act_id(self.config, prompt.act) for prompt, _ in turns])
        probabilities = self.act_probabilities(tokenizer, turns)
        return probabilities.gather(1, acts.clamp(min=0)[:, None])[:, 0].masked_fill(acts < 0, 1.0)


register(ActTagger)

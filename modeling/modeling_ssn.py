"""The self-supervised network of "Self-Supervised Dialogue Learning", section 3.2."""

from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase
from transformers import initialization as init

from .auto import register
from .cards import Card, pipeline_snippet
from .encoding import Tokens, pad, to_device, tokenize
from .kernels import target_logps
from .order import OrderConfig, OrderModel, SSNOutput, coherence, distinct_pairs, order_loss, scoring_triples
from .packing import Packing, run
from .scorer import Dialogues
from .triples import FIRST_ORDERED_TURN

MAX_FORGET_BIAS = 3.0
MAX_GUESSES = 768


def _matcher_class() -> Any:
    """By name, so that an SSN's checkpoint need not carry that model's code."""
    return import_module(".modeling_matcher", __package__).MatchingSSN


class SSNConfig(OrderConfig):
    """Config of `SSNModel`.

    Args:
        token_dropout: The share of tokens whose embedding is zeroed in training.
        word_loss_weight: The weight, beside Eq. 2, of a training loss for guessing those tokens. The paper has none.
    """

    model_type = "ssn"
    card = Card(
        "Dialogue order scorer",
        "It scores how well a reply keeps the order of a dialogue, from 0 to 1.",
        "It judges order alone, which says little of a single reply, and gives no score with under three context "
        "utterances. It does not check facts, logic or safety.",
        pipeline_snippet("dialogue-coherence", "Good idea."),
    )

    vocab_size: int = 4000
    embedding_size: int = 64
    token_dropout: float = 0.1
    word_loss_weight: float = 0.0
    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if config_dict.get("encoder_config"):  # Format 1 stored a `MatchingSSN` under this model's type.
            return _matcher_class().config_class.from_dict(config_dict, **kwargs)
        return super().from_dict(config_dict, **kwargs)


def encode_pairs(
    tokenizer: PreTrainedTokenizerBase,
    config: SSNConfig,
    dialogues: Dialogues,
    dialogue_index: Tensor,
    triples: Tensor,
    known: Tokens | None = None,
) -> dict[str, Tensor]:
    """The inputs for judging `triples`. A pair that is too long keeps the ends at which its utterances meet."""
    pairs, triples = distinct_pairs(dialogues, dialogue_index, triples, config.one_speaker)
    limit = config.max_utterance_tokens
    seconds = tokenize(tokenizer, (text for pair in pairs for text in pair if text is not None), limit, known=known)
    cut = (first for first, _ in pairs if first is not None and len(seconds[first]) == limit)
    firsts = seconds | tokenize(tokenizer, cut, limit, keep_end=True)
    padding = [config.pad_token_id, config.eos_token_id]
    rows = [(padding if first is None else firsts[first]) + seconds[second] for first, second in pairs]
    input_ids, attention_mask = pad(rows, config.pad_token_id)
    return {"input_ids": input_ids, "attention_mask": attention_mask, "triples": triples}


class PairEncoder(nn.Module):
    """Eq. 3: the two final states of a bi-LSTM over a pair's tokens."""

    def __init__(self, config: SSNConfig) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.token_dropout = nn.Dropout(config.token_dropout)
        self.lstm = nn.LSTM(config.embedding_size, config.pair_hidden_size, bidirectional=True)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Reads [pairs, time] tokens.

        Returns:
            The pairs' embeddings [pairs, 2 * hidden]. Then, for the tokens that dropout hid, the LSTM's states in
            their place [tokens, 2 * hidden], and their ids [tokens].
        """
        real = attention_mask.bool()
        packing = Packing(real.sum(dim=1))
        ids = input_ids[real][packing.places]
        kept = self.token_dropout(torch.ones_like(ids, dtype=self.embeddings.weight.dtype))
        states = run(self.lstm, self.embeddings(ids) * kept[:, None], packing)
        hidden = (kept == 0).nonzero()[:, 0]
        return packing.final_states(states), states.index_select(0, hidden), ids[hidden]


class WordGuesser(nn.Module):
    """Not in the paper: guessing hidden tokens teaches the encoder far more language than one order label does."""

    def __init__(self, config: SSNConfig) -> None:
        super().__init__()
        self.projection = nn.Linear(2 * config.pair_hidden_size, config.embedding_size)
        self.token_bias = nn.Parameter(torch.empty(config.vocab_size))

    def forward(self, states: Tensor, ids: Tensor, embeddings: Tensor) -> Tensor:
        """The mean cross-entropy of the [tokens] ids, from their [tokens, 2 * hidden] states."""
        stride = 1 + len(ids) // MAX_GUESSES  # A guess costs several times more than reading a token.
        logps = target_logps(self.projection(states[::stride]), embeddings, self.token_bias, ids[::stride])
        return -logps.sum() / max(len(logps), 1)


class SSNModel(OrderModel):
    """The paper's SSN: LSTMs that learn from scratch whether a triple of utterance pairs is out of order."""

    config_class = SSNConfig
    min_context = FIRST_ORDERED_TURN
    parts = ("score", "order")

    def __init__(self, config: SSNConfig) -> None:
        super().__init__(config)
        self.pair_encoder = PairEncoder(config)
        self.add_order_layers(config)
        self.word_guesser = WordGuesser(config) if config.word_loss_weight else None
        self.post_init()

    @classmethod
    def from_encoder(cls, backbone: PreTrainedModel, **settings: Any) -> Any:
        """The SSN on a pretrained encoder: see `MatchingSSN.from_encoder`."""
        return _matcher_class().from_encoder(backbone, **settings)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        """The checkpoint of a model that `from_encoder` made gives a `MatchingSSN`."""
        path = pretrained_model_name_or_path
        if "config" not in kwargs and PreTrainedConfig.get_config_dict(path, **kwargs)[0].get("encoder_config"):
            return _matcher_class().from_pretrained(path, *args, **kwargs)
        return super().from_pretrained(path, *args, **kwargs)

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if module is self.pair_encoder.lstm:
            # Only the final states are read, so some forget gates start nearly open, or early words never reach them.
            for parameter in map(module.get_parameter, ("bias_ih_l0", "bias_ih_l0_reverse")):
                biases = parameter.detach().clone()
                biases.chunk(4)[1].uniform_(0, MAX_FORGET_BIAS)
                init.copy_(parameter, biases)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.pair_encoder.embeddings

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, triples: Tensor, labels: Tensor | None = None
    ) -> SSNOutput:
        """
        Args:
            input_ids: [rows, time], each distinct pair of the batch once.
            triples: [samples, 3, 3], the target and its two references as rows of `input_ids`. The padding pairs are
                -3, -2 and -1.
            labels: [samples], 1 where the target is misordered. The loss is Eq. 2. In training, it also holds the word
                loss, if `config.word_loss_weight` is set.
        """
        pairs, hidden_states, hidden_ids = self.pair_encoder(input_ids, attention_mask)
        logits = self.order_logits(pairs, triples)
        if labels is None:
            return SSNOutput(logits=logits)
        loss = order_loss(logits, labels)
        if self.training and self.word_guesser is not None:
            word_loss = self.word_guesser(hidden_states, hidden_ids, self.pair_encoder.embeddings.weight)
            loss = loss + self.config.word_loss_weight * word_loss
        return SSNOutput(loss=loss, logits=logits)

    def encode(
        self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues, dialogue_index: Tensor, triples: Tensor
    ) -> dict[str, Tensor]:
        return encode_pairs(tokenizer, self.config, dialogues, dialogue_index, triples)

    def reply_logits(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Tensor:
        """The logits [dialogues, samples] of Eq. 5 for each last utterance, or zeros where the history has no order."""
        logits = torch.zeros(len(dialogues), self.config.score_samples, device=self.device)
        dialogue_index, triples = scoring_triples(self.config, dialogues)
        if len(triples):
            inputs = to_device(self.encode(tokenizer, dialogues, dialogue_index, triples), self.device)
            logits[dialogue_index.unique().tolist()] = self(**inputs).logits.float().view(-1, logits.shape[1])
        return logits

    def score_parts(self, tokenizer: PreTrainedTokenizerBase, dialogues: Dialogues) -> Tensor:
        return coherence(self.reply_logits(tokenizer, dialogues))[:, None].expand(-1, len(self.parts))


register(SSNModel)

"""The discriminator of REGS (Li et al. 2017), a baseline of "Self-Supervised Dialogue Learning"."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence
from transformers import PreTrainedTokenizerBase
from transformers.modeling_outputs import SequenceClassifierOutput

from .auto import register
from .cards import Card, model_snippet
from .configuration import DialogueConfig
from .encoding import Turn, pad, to_device, tokenize
from .layers import DialogueModel
from .packing import Packing, own_precision, run

COSINE_SCALE = 8


class HistoryDiscriminatorConfig(DialogueConfig):
    """Config of `HistoryDiscriminator`. Both of its LSTMs have `hidden_size`.

    Args:
        matches: Add a term for how well the reply's words fit those of the last utterances. The LSTMs alone learn
            next to nothing of that from a small corpus.
    """

    model_type = "history-discriminator"
    card = Card(
        "History discriminator",
        "It judges whether a reply is human, given the whole dialogue.",
        "It learned against one generator, and does not detect other machine-written text.",
        model_snippet(
            'inputs = tokenizer(["Shall we swim?", "Good idea."], padding=True, return_tensors="pt")',
            "print(model(**inputs, histories=torch.tensor([[0]]), replies=torch.tensor([[0, 1]])).logits.sigmoid())",
        ),
    )

    context_window: int = 21  # As the SSN's.
    embedding_size: int = 64
    hidden_size: int = 128
    initializer_range: float = 0.15
    dropout: float = 0.1
    matches: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        self.format_version = max(self.format_version, 2 if self.matches else 1)
        super().__post_init__(**kwargs)


def encode_histories(
    tokenizer: PreTrainedTokenizerBase, config: HistoryDiscriminatorConfig, dialogues: Sequence[Sequence[str]]
) -> dict[str, Tensor]:
    """The inputs for judging each dialogue's last utterance. Each distinct utterance and history is there once."""
    histories: dict[tuple[str, ...], int] = {}
    history_index = [
        histories.setdefault(tuple(texts[-config.context_window - 1 : -1]) or ("",), len(histories))
        for texts in dialogues
    ]
    tokens = tokenize(tokenizer, chain(*histories, (texts[-1] for texts in dialogues)), config.max_utterance_tokens)
    row_of = {text: row for row, text in enumerate(tokens)}
    input_ids, attention_mask = pad(list(tokens.values()), config.pad_token_id)
    return {
        "input_ids": input_ids,
        "attention_mask": attention_mask,
        "histories": pad([[row_of[text] for text in history] for history in histories], -1)[0],
        "replies": torch.tensor(
            [[index, row_of[texts[-1]]] for index, texts in zip(history_index, dialogues, strict=True)]
        ),
    }


class WordMatcher(nn.Module):
    """The cosine of a reply's words with those of each of the last utterances, and a product of their states."""

    def __init__(self, config: HistoryDiscriminatorConfig) -> None:
        super().__init__()
        self.words = nn.Embedding(config.vocab_size, config.hidden_size)
        self.expected = nn.Linear(config.hidden_size, config.hidden_size)

    def forward(self, ids: Tensor, real: Tensor, states: Tensor, histories: Tensor, replies: Tensor) -> Tensor:
        lengths = real.sum(dim=1)
        bags = F.normalize(F.embedding_bag(ids[real], self.words.weight, lengths.cumsum(0) - lengths, mode="sum"))
        age = (histories >= 0).sum(dim=1, keepdim=True) - 1 - torch.arange(histories.shape[1], device=ids.device)
        recent = F.normalize((bags[histories] * ((age >= 0) * 0.5 ** age.clamp(min=0))[:, :, None]).sum(dim=1))
        expected = self.expected(states[histories[age == 0]])
        contexts, own = replies.unbind(dim=1)
        return COSINE_SCALE * (recent[contexts] * bags[own]).sum(dim=1) + (expected[contexts] * states[own]).sum(dim=1)


class HistoryDiscriminator(DialogueModel):
    """Tells whether a reply is human. One LSTM reads each utterance, and another the history and then the reply."""

    config_class = HistoryDiscriminatorConfig
    description = "a history discriminator"

    def __init__(self, config: HistoryDiscriminatorConfig) -> None:
        super().__init__(config)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.word_lstm = nn.LSTM(config.embedding_size, config.hidden_size)
        self.turn_lstm = nn.LSTM(config.hidden_size, config.hidden_size, batch_first=True)
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Linear(config.hidden_size, 1)
        self.matcher = WordMatcher(config) if config.matches else None
        self.post_init()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        histories: Tensor,
        replies: Tensor,
        labels: Tensor | None = None,
    ) -> SequenceClassifierOutput:
        """`logits` [batch] are the log-odds of "human".

        Args:
            input_ids: [utterances, time].
            histories: [histories, turns], rows of `input_ids`, oldest first, and then -1.
            replies: [batch, 2], each one's row of `histories` and its row of `input_ids`.
            labels: [batch], 1 for a person's reply and 0 for a generated one.
        """
        real = attention_mask.bool()
        packing = Packing(real.sum(dim=1))
        states = run(self.word_lstm, self.embeddings(input_ids[real][packing.places]), packing)
        vectors = self.dropout(states.index_select(0, packing.lasts)).to(self.dtype)
        turns = pack_padded_sequence(vectors[histories], (histories >= 0).sum(dim=1).cpu(), True, enforce_sorted=False)
        with own_precision(self.turn_lstm):
            before = tuple(part.index_select(1, replies[:, 0]) for part in self.turn_lstm(turns)[1])
            after = self.turn_lstm(vectors[replies[:, 1:]], before)[0][:, 0]
        logits = self.head(after)[:, 0]
        if self.matcher:
            logits = logits + self.matcher(input_ids, real, vectors, histories, replies)
        loss = None if labels is None else F.binary_cross_entropy_with_logits(logits.float(), labels.float())
        return SequenceClassifierOutput(loss=loss, logits=logits)

    @torch.no_grad()
    def discriminate(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> SequenceClassifierOutput:
        """The output for the text of replies."""
        inputs = encode_histories(tokenizer, self.config, [[*prompt.context, reply] for prompt, reply in turns])
        return self(**to_device(inputs, self.device))

    def merits(self, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
        """For reranking, [turns]: the probability of a human."""
        return self.discriminate(tokenizer, turns).logits.float().sigmoid().cpu()


register(HistoryDiscriminator)

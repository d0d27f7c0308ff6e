"""From rows of text to the tensors of a batch. Loader workers can do this while the model trains.

A batch of windows has the model's `inputs`, and for each window the number of `terms` that it adds to the loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.corruptions import CORRUPTIONS
from hf_ssn.data_scripts.corruptions.base import Corpus
from hf_ssn.data_scripts.corruptions.keyword import Keyword
from hf_ssn.data_scripts.examples import Example, turns_of
from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.data_scripts.windows import Window
from hf_ssn.modeling.configuration import ConditionalConfig
from hf_ssn.modeling.encoding import IGNORED_LABEL, Tokens, act_id, encode_prompts, encode_replies
from hf_ssn.modeling.modeling_matcher import MatchingSSNConfig, encode_exchanges
from hf_ssn.modeling.modeling_ssn import SSNConfig, encode_pairs
from hf_ssn.modeling.modeling_tagger import ActTaggerConfig, encode_turns
from hf_ssn.modeling.order import OrderConfig

GENERIC_A_BATCH = 12
SHORTENED_SHARE = 0.3

Batch = dict[str, Any]
TokenizedExample = tuple[Example, Tokens]


@dataclass
class ExampleCollator:
    """Act examples to a generator's inputs and `labels`. The `prompts` stay text, for rewards to encode their way."""

    tokenizer: PreTrainedTokenizerBase
    config: ConditionalConfig

    def __call__(self, rows: Sequence[TokenizedExample]) -> Batch:
        prompts, replies = zip(*(example for example, _ in rows), strict=True)
        known = {text: ids for _, tokens in rows for text, ids in tokens.items()}
        inputs = encode_prompts(self.tokenizer, self.config, prompts, known)
        reply_ids, reply_mask = encode_replies(self.tokenizer, self.config, replies, known)
        return {**inputs, "labels": reply_ids.masked_fill(reply_mask == 0, IGNORED_LABEL), "prompts": list(prompts)}


def _triples(rows: Sequence[Window], config: OrderConfig, samples: int) -> tuple[Tensor, Tensor, Tensor]:
    dialogues, seeds = [row.utterances for row in rows], [row.seed for row in rows]
    return order_triples(dialogues, config.sampling, config.context_window, samples, seeds)


@dataclass
class OrderCollator:
    """Windows to the SSN's inputs. A term is a triple."""

    tokenizer: PreTrainedTokenizerBase
    config: SSNConfig
    samples: int

    def __call__(self, rows: Sequence[Window]) -> Batch:
        dialogue_index, triples, labels = _triples(rows, self.config, self.samples)
        dialogues, known = [row.utterances for row in rows], {t: ids for row in rows for t, ids in row.known.items()}
        inputs = encode_pairs(self.tokenizer, self.config, dialogues, dialogue_index, triples, known)
        return {"terms": dialogue_index.bincount(), "inputs": {**inputs, "labels": labels}}


class MatchingCollator:
    """Windows to `MatchingSSN`'s inputs, with wrong replies. A term is a reply. `CoherenceTrainer` has the options."""

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        config: MatchingSSNConfig,
        corpus: Corpus,
        *,
        samples: int,
        damaged_share: float,
        keyword_share: float,
    ) -> None:
        self.tokenizer, self.config, self.samples = tokenizer, config, samples
        self.damaged_share, self.keyword_share = damaged_share, keyword_share
        self.generic, self.keyword = corpus.generic, Keyword(corpus)
        self.damages = [kind(corpus) for kind in CORRUPTIONS for _ in range(kind.damage_weight)]

    def __call__(self, rows: Sequence[Window]) -> Batch:
        rng, dialogues = Random(rows[0].seed), [row.utterances for row in rows]
        exchanges, wrong = [], ["", *rng.sample(self.generic, min(GENERIC_A_BATCH, len(self.generic)))]
        for dialogue in dialogues:
            for turn in range(1, len(dialogue)):
                # Callers often have only the last utterance or two, from the middle of a dialogue.
                start = max(0, turn - rng.randint(1, 2)) if rng.random() < SHORTENED_SHARE else 0
                exchanges.append(dialogue[start : turn + 1])
                if rng.random() < self.damaged_share:
                    wrong.append(rng.choice(self.damages)(dialogue, turn, rng) or "")
                if rng.random() < self.keyword_share:
                    wrong.append(self.keyword(dialogue, turn, rng) or "")
        dialogue_index, triples, labels = _triples(rows, self.config, self.samples)
        inputs = encode_exchanges(self.tokenizer, self.config, dialogues, dialogue_index, triples, exchanges, wrong)
        terms = torch.tensor([len(dialogue) - 1 for dialogue in dialogues])
        return {"terms": terms, "inputs": {**inputs, "labels": labels}, "dialogue_index": dialogue_index}


@dataclass
class TaggingCollator:
    """Windows to the tagger's inputs. A term is an utterance that has an act, and `sizes` counts them all."""

    tokenizer: PreTrainedTokenizerBase
    config: ActTaggerConfig

    def __call__(self, rows: Sequence[Window]) -> Batch:
        window = self.config.context_window
        turns = [turn for row in rows for turn in turns_of(row.utterances, row.speakers, window)]
        labels = torch.tensor([act_id(self.config, act) for row in rows for act in row.acts])
        return {
            "terms": torch.tensor([len(row.acts) - row.acts.count(None) for row in rows]),
            "inputs": {**encode_turns(self.tokenizer, self.config, turns), "labels": labels},
            "sizes": [len(row.acts) for row in rows],
        }

"""A cost for stock phrases."""

import zlib
from collections.abc import Sequence

import torch
from datasets import Dataset
from torch import Tensor

from hf_ssn.data_scripts.acts import all_acts
from hf_ssn.data_scripts.schema import act_names, all_utterances
from hf_ssn.metrics.distinct import words
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward
from hf_ssn.training.processes import summed

BUCKETS = 4096
MEMORY = 200
"""The generator's shares are of about this many of its latest replies with each act."""
FREE_SHARE = 0.01


def _buckets(texts: Sequence[str]) -> Tensor:
    """Equal for replies with the same words. A checkpoint holds counts of these, and so no text."""
    return torch.tensor([zlib.crc32(" ".join(words(text)).encode()) % BUCKETS for text in texts], dtype=torch.long)


class StockPhraseReward(Reward):
    """A reply loses the log of how many times more often the generator gives it for its act than people do.

    An act's classifier is surest of one phrase, so a generator that it rewards comes to say nothing else. People's own
    share is the measure, since they too answer some acts with "Yes." most of the time. Up to 1% is always free,
    and so is a sample that was cut before its end.

    Example:
        reward = LocalReward(discriminator, tokenizer) + StockPhraseReward(data["train"])
    """

    name = "stock"
    allowed: Tensor
    counts: Tensor

    def __init__(self, dialogues: Dataset) -> None:
        super().__init__()
        self.rows = {name: row for row, name in enumerate(act_names(dialogues), start=1)}
        people = torch.zeros(1 + len(self.rows), BUCKETS)
        places = torch.from_numpy(all_acts(dialogues) + 1), _buckets(list(all_utterances(dialogues)))
        people.index_put_(places, torch.ones(()), accumulate=True)
        people[0] = people.sum(dim=0)
        shares = people / people.sum(dim=1, keepdim=True).clamp(min=1)
        self.register_buffer("allowed", shares.clamp(min=FREE_SHARE), persistent=False)
        self.register_buffer("counts", torch.zeros_like(people))

    def _places(self, prompts: Sequence[Prompt], texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        rows = torch.tensor([self.rows.get(prompt.act or "", 0) for prompt in prompts])
        return rows.to(self.counts.device), _buckets(texts).to(self.counts.device)

    def _worth(self, places: tuple[Tensor, Tensor]) -> Tensor:
        shares = self.counts[places] / self.counts.sum(dim=1).clamp(min=MEMORY / 2)[places[0]]
        return -(shares / self.allowed[places]).clamp(min=1).log()

    def lookahead(self, replies: Replies, candidates: Tensor) -> Tensor:
        """Only ending has a cost: that of the reply so far."""
        ids, (rows, steps) = replies.ids.tolist(), replies.mask.nonzero().t().tolist()
        so_far = [ids[row][:step] for row, step in zip(rows, steps, strict=True)]
        texts = replies.tokenizer.decode(so_far, skip_special_tokens=True)
        worths = self._worth(self._places([replies.prompts[row] for row in rows], texts))
        return worths[:, None] * (candidates == replies.tokenizer.eos_token_id)

    def score(self, replies: Replies) -> Tensor:
        worths = self._worth(places := self._places(replies.prompts, replies.texts))
        new = summed(torch.zeros_like(self.counts).index_put_(places, self.counts.new_ones(()), accumulate=True))
        self.counts.mul_((-new.sum(dim=1, keepdim=True) / MEMORY).exp()).add_(new)
        return worths * (replies.mask & (replies.ids == replies.tokenizer.eos_token_id)).any(dim=1)

"""A batch of replies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.modeling.encoding import decode_replies
from hf_ssn.modeling.messages import without_reasoning
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.training.gan.policies import policy_for
from hf_ssn.training.gan.policies.base import Policy


@dataclass
class Replies:
    """What a reward judges. People's replies and generated ones have the same form.

    Attributes:
        prompts: For each reply, its `context`, `act` and `meta`.
        ids: [batch, time], in the generator's vocabulary. There is no start token.
        mask: [batch, time], true up to and including the end token.
        state: The generator's `initial_state` for each reply, from which rollouts continue.
    """

    prompts: Sequence[Prompt]
    ids: Tensor
    mask: Tensor
    tokenizer: PreTrainedTokenizerBase
    generator: PreTrainedModel
    state: Any

    @property
    def policy(self) -> Policy:
        return policy_for(self.generator, self.tokenizer)

    @cached_property
    def texts(self) -> list[str]:
        return decode_replies(self.tokenizer, self.ids.masked_fill(~self.mask, self.tokenizer.eos_token_id))

    @property
    def dialogues(self) -> list[list[str]]:
        """Each reply after its context. The replier's utterances are the assistant's, and the rest the user's."""
        return [prompt.as_chat(without_reasoning(text)) for prompt, text in zip(self.prompts, self.texts, strict=True)]

    def select(self, rows: Tensor) -> Self:
        """The replies at these places."""
        prompts = [self.prompts[row] for row in rows.tolist()]
        return replace(self, prompts=prompts, ids=self.ids[rows], mask=self.mask[rows], state=self.state[rows])

    def cut(self, tokens: int | None) -> Self:
        """Each reply's first tokens."""
        return replace(self, ids=self.ids[:, :tokens], mask=self.mask[:, :tokens])

    def mean(self, per_token: Tensor) -> Tensor:
        """The mean of each reply's tokens: [batch, time] to [batch]."""
        return (per_token * self.mask).sum(dim=1) / self.mask.sum(dim=1)

"""The hierarchical discriminator of REGS as a reward."""

import torch
from torch import Tensor

from hf_ssn.modeling.encoding import to_device
from hf_ssn.modeling.modeling_history_discriminator import HistoryDiscriminator, encode_histories
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import HumanReward


class HistoryReward(HumanReward):
    """P(the reply is human), given the history. REGS (Li et al. 2017) is `RolloutReward(HistoryReward(...), 5)`."""

    name = "history"
    model_class = HistoryDiscriminator

    def _logits(self, dialogues: list[list[str]]) -> Tensor:
        inputs = encode_histories(self.tokenizer, self.model.config, dialogues)
        return self.model(**to_device(inputs, self.model.device)).logits.float()

    def score(self, replies: Replies) -> Tensor:
        return torch.sigmoid(self._logits(replies.dialogues))

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        return self.telling_apart(*self._logits(real.dialogues + generated.dialogues).chunk(2))

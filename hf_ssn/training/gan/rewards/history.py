"""The hierarchical discriminator of REGS as a reward."""

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.encoding import to_device
from hf_ssn.modeling.modeling_history_discriminator import HistoryDiscriminator, encode_histories
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import HumanReward
from hf_ssn.training.gan.rewards.evidence import Evidence

MISPLACED = 7


class HistoryReward(HumanReward):
    """P(the reply is human), given the history. REGS (Li et al. 2017) is `RolloutReward(HistoryReward(...), 5)`.

    Generated replies alone teach a discriminator to ignore the history. So one that has a matching term also learns
    to pick each person's reply from among seven of the batch's others.
    """

    name = "history"
    model_class = HistoryDiscriminator
    evidence: Evidence

    def __init__(self, model: HistoryDiscriminator, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(model, tokenizer)
        self.evidence = Evidence()

    def _logits(self, dialogues: list[list[str]]) -> Tensor:
        inputs = encode_histories(self.tokenizer, self.model.config, dialogues)
        return self.model(**to_device(inputs, self.model.device)).logits.float()

    def score(self, replies: Replies) -> Tensor:
        return torch.sigmoid(self._logits(replies.dialogues))

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        size, texts = len(real.texts), real.texts
        others = min(MISPLACED, size - 1) if self.model.config.matches else 0
        shifts = [number * size // (others + 1) for number in range(1, others + 1)]
        misplaced = [[*own.context, texts[row - shift]] for shift in shifts for row, own in enumerate(real.prompts)]
        people, machines, *wrong = self._logits(real.dialogues + generated.dialogues + misplaced).split(size)
        self.evidence.see(people, machines)
        loss = self.telling_apart(people, machines)
        if not wrong:
            return loss
        self.logs["discriminator/matching_accuracy"] = (people > torch.stack(wrong)).float().mean()
        return loss - F.log_softmax(torch.stack([people, *wrong]), dim=0)[0].mean()

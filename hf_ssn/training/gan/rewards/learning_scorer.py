"""The ready scorer of 0.2.0 as a discriminator that goes on learning against the generator."""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.modeling_diagnoser import DiagnosingSSN
from hf_ssn.modeling.weighing import score_logits
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.ssn import SSNReward


class LearningScorerReward(SSNReward):
    """As `SSNReward`, but the scorer's judge learns to put people's replies above the generator's, as in Eq. 6.

    In the place of the paper's order loss, it is held to its first verdicts on people's replies, in their own contexts
    and in others'. The encoder and the links stay as they are.
    """

    model_class = DiagnosingSSN

    def __init__(self, model: DiagnosingSSN, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(model, tokenizer)
        self.first_judge = deepcopy(model.judge)
        model.judge.requires_grad_(True)

    def train(self, mode: bool = True) -> "LearningScorerReward":
        return super().train(False)  # With dropout, the two judges would differ before either had learned.

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        model, pairs = self.model, zip(real.dialogues, generated.dialogues, strict=True)
        judged = [(own, other) for own, other in pairs if model.can_judge(own) and other[-1].strip()]
        if not judged:
            return 0 * torch.stack([weight.sum() for weight in model.judge.parameters()]).sum()
        people, machines = zip(*judged, strict=True)
        misplaced = [[*own[:-1], people[row - len(people) // 2][-1]] for row, own in enumerate(people)]
        found = model.gather_evidence(self.tokenizer, [*machines, *people, *misplaced])
        logits, count = model.judge(found), len(people)
        theirs, ours, _ = score_logits(found, logits, logits.new_tensor(model.config.score_weights)).chunk(3)
        with torch.no_grad():
            first = self.first_judge(found)[count:].softmax(dim=1)
        adversarial = F.softplus(theirs - ours).mean()
        drift = F.kl_div(logits[count:].log_softmax(dim=1), first, reduction="batchmean")
        self.logs |= {
            "ssn/adversarial_loss": adversarial.detach(),
            "ssn/accuracy": (ours > theirs).float().mean(),
            "ssn/drift": drift.detach(),
        }
        return adversarial + drift

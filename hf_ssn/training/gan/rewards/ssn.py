"""The SSN's coherence score as a reward."""

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.triples import order_triples
from hf_ssn.modeling.encoding import to_device
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.order import adversarial_loss, coherence, order_loss
from hf_ssn.modeling.scorer import Scorer, ScoringModel
from hf_ssn.modeling.triples import FIRST_ORDERED_TURN
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import ModelReward
from hf_ssn.training.gan.rewards.evidence import Evidence

UNJUDGED = 0.5
"""The reward of each reply with text to a context that is too short. Being the same for them all, it favours none."""


class SSNReward(ModelReward):
    """Section 3.3 of "Self-Supervised Dialogue Learning": a reply's reward is the score of Eq. 5.

    The loss is Eq. 6 plus the order loss of Eq. 2 on people's dialogues. Eq. 6 sees only misordered targets, so by
    itself it would let the SSN forget order. The SSN reads text, with its own tokenizer. One with a pretrained encoder
    is frozen, as Eq. 6 would undo its reply matching and its calibration.

    Example:
        reward = LocalReward(discriminator, tokenizer) + 0.5 * SSNReward(ssn, ssn_tokenizer)
    """

    name = "ssn"
    model_class = ScoringModel
    folder = "ssn"

    def __init__(self, model: ScoringModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__(model, tokenizer)
        self.scorer = Scorer(model, tokenizer)
        if isinstance(model, SSNModel):
            self.evidence = Evidence()
        else:
            self.requires_grad_(False)

    def score(self, replies: Replies) -> Tensor:
        scores = self.scorer.score_replies(replies.dialogues)
        return torch.tensor([UNJUDGED if score is None else score for score in scores], device=replies.ids.device)

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        people, machines = (
            [dialogue for dialogue in replies.dialogues if len(dialogue) > FIRST_ORDERED_TURN]
            for replies in (real, generated)
        )
        if not people:  # A batch may hold only contexts too short to have an order.
            return 0 * self.model.padding_pairs.sum()
        logits = self.model.reply_logits(self.tokenizer, people + machines)
        adversarial = adversarial_loss(*logits.chunk(2))
        if self.evidence:
            self.evidence.see(*coherence(logits).chunk(2))

        config = self.model.config
        dialogue_index, triples, labels = order_triples(people, config.sampling, config.context_window, samples=1)
        inputs = to_device(
            self.model.encode(self.tokenizer, people, dialogue_index, triples) | {"labels": labels}, real.ids.device
        )
        order = self.model(**inputs)
        self.logs |= {
            "ssn/adversarial_loss": adversarial.detach(),
            "ssn/order_loss": order_loss(order.logits.detach(), inputs["labels"]),
            "ssn/order_accuracy": ((order.logits > 0) == inputs["labels"]).float().mean(),
        }
        return adversarial + order.loss

"""Best-of-n: choosing among sampled replies by their act and their coherence."""

from collections.abc import Sequence

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .coherence import reply_scores
from .encoding import act_id, encode_conditions, encode_replies, to_device
from .modeling_discriminator import TokenDiscriminator
from .modeling_ssn import SSNModel
from .modeling_tagger import ActTagger, Turn, act_probabilities

Reranker = tuple[PreTrainedModel, PreTrainedTokenizerBase]
RERANKERS = (TokenDiscriminator, ActTagger, SSNModel)
FLOOR = 1e-9


@torch.no_grad()
def _merits(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
    """From 0 to 1, [turns]: an SSN's score, or else the probability of the requested act."""
    if isinstance(model, SSNModel):
        return torch.tensor(reply_scores(model, tokenizer, [[*prompt.context, reply] for prompt, reply in turns]))
    prompts, replies = zip(*turns, strict=True)
    if isinstance(model, ActTagger):
        probabilities = act_probabilities(model, tokenizer, turns)
    else:
        inputs = encode_conditions(tokenizer, model.config, prompts)
        inputs["input_ids"], inputs["attention_mask"] = encode_replies(tokenizer, model.config, replies)
        probabilities = model(**to_device(inputs, model.device)).act_logits.float().softmax(dim=1).cpu()
    acts = torch.tensor([act_id(model.config, prompt.act) for prompt in prompts])
    return probabilities.gather(1, acts.clamp(min=0)[:, None])[:, 0].masked_fill(acts < 0, 1.0)


def best_replies(rerankers: Sequence[Reranker], turns: Sequence[Turn], count: int) -> list[str]:
    """Of each `count` candidates in a row, the one whose merits have the largest product."""
    totals = sum(_merits(*reranker, turns).clamp(min=FLOOR).log() for reranker in rerankers)
    places = torch.as_tensor(totals).view(-1, count).argmax(dim=1).tolist()
    return [turns[row * count + place][1] for row, place in enumerate(places)]

"""Best-of-n: choosing among sampled replies by their act and their coherence."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .encoding import act_id, encode_conditions, encode_replies, to_device
from .messages import is_blank
from .modeling_discriminator import TokenDiscriminator
from .modeling_history_discriminator import HistoryDiscriminator, encode_histories
from .modeling_ssn import SSNModel
from .modeling_tagger import ActTagger, Turn, act_probabilities
from .prompts import Prompt
from .scorer import Scorer

Reranker = tuple[PreTrainedModel, PreTrainedTokenizerBase]
RERANKERS = (TokenDiscriminator, HistoryDiscriminator, ActTagger, SSNModel)
FLOOR = 1e-9


@torch.no_grad()
def discriminate(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[Prompt], replies: Sequence[str]
) -> Any:
    """The output of either kind of discriminator, for the text of replies."""
    if isinstance(model, HistoryDiscriminator):
        dialogues = [[*prompt.context, reply] for prompt, reply in zip(prompts, replies, strict=True)]
        inputs = encode_histories(tokenizer, model.config, dialogues)
    else:
        inputs = encode_conditions(tokenizer, model.config, prompts)
        inputs["input_ids"], inputs["attention_mask"] = encode_replies(tokenizer, model.config, replies)
    return model(**to_device(inputs, model.device))


@torch.no_grad()
def merits(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, turns: Sequence[Turn]) -> Tensor:
    """From 0 to 1, [turns]: an SSN's score, or the probability of the requested act, or with none, of a human."""
    if isinstance(model, SSNModel):
        scores = Scorer(model, tokenizer).score_replies([[*prompt.context, reply] for prompt, reply in turns])
        return torch.tensor([1.0 if score is None else score for score in scores])
    prompts, replies = zip(*turns, strict=True)
    if isinstance(model, ActTagger):
        probabilities, otherwise = act_probabilities(model, tokenizer, turns), torch.ones(len(turns))
    else:
        output = discriminate(model, tokenizer, prompts, replies)
        otherwise = output.logits.float().sigmoid().cpu()
        if not getattr(model.config, "acts", None):
            return otherwise
        probabilities = output.act_logits.float().softmax(dim=1).cpu()
    acts = torch.tensor([act_id(model.config, prompt.act) for prompt in prompts])
    return probabilities.gather(1, acts.clamp(min=0)[:, None])[:, 0].where(acts >= 0, otherwise)


def best_replies(rerankers: Sequence[Reranker], turns: Sequence[Turn], count: int) -> list[str]:
    """Of each `count` candidates in a row, the one that is not blank and whose merits have the largest product."""
    totals = sum(merits(*reranker, turns).clamp(min=FLOOR).log() for reranker in rerankers)
    blank = torch.tensor([is_blank(reply) for _, reply in turns])
    places = torch.as_tensor(totals).masked_fill(blank, -torch.inf).view(-1, count).argmax(dim=1).tolist()
    return [turns[row * count + place][1] for row, place in enumerate(places)]

"""The generator's replies for the chat, each with its coherence and its tokens' rewards."""

from collections.abc import Sequence
from typing import Any

import torch

from hf_ssn.modeling.encoding import encode_replies
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.replying import generate_replies
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.local import LocalReward
from hf_ssn.ui.contents import Models


def rewards_tokens(models: Models) -> bool:
    """AEL's discriminator, which reads the reply alone, never trains its per-token head."""
    return models.discriminator is not None and models.discriminator[0].config.reads_context


@torch.no_grad()
def rewarded_tokens(models: Models, prompt: Prompt, reply: str) -> list[tuple[str, float]]:
    """The reply cut into the discriminator's tokens, each with its local reward. The end token's text is the rest."""
    assert models.generator and models.discriminator
    model, tokenizer = models.discriminator
    ids, mask = (part.to(model.device) for part in encode_replies(tokenizer, model.config, [reply]))
    replies = Replies([prompt], ids, mask.bool(), tokenizer, models.generator[0], torch.empty(0))
    rewards = LocalReward(model, tokenizer).per_token(replies)[0].tolist()
    spans = tokenizer(reply, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
    ends = [*(end for _, end in spans[: len(rewards) - 1]), len(reply)]
    return [(reply[start:end], reward) for start, end, reward in zip([0, *ends], ends, rewards, strict=False)]


def offers(models: Models, context: Sequence[str], acts: Sequence[str | None], sample: bool) -> list[dict[str, Any]]:
    """A reply with each of these acts, where None is any."""
    assert models.generator
    prompts = [Prompt.parse({"context": context, "act": act}) for act in acts]
    replies = generate_replies(*models.generator, prompts, do_sample=sample)
    return [
        {
            "act": prompt.act,
            "reply": reply,
            "score": models.scorer and models.scorer.score_replies([prompt.answered(reply)])[0],
            "tokens": rewarded_tokens(models, prompt, reply) if rewards_tokens(models) else None,
        }
        for prompt, reply in zip(prompts, replies, strict=True)
    ]

"""From prompts to the text of replies."""

from collections.abc import Sequence
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from .encoding import decode_replies, encode_prompts, to_device
from .errors import InputError
from .modeling_backbone_generator import BackboneGenerator
from .modeling_generator import ActGenerator
from .prompts import Prompt
from .reranking import Reranker, best_replies

GENERATORS = (ActGenerator, BackboneGenerator)
Generator = ActGenerator | BackboneGenerator


def generate_replies(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    prompts: Sequence[Prompt],
    best_of: int = 1,
    rerank_by: Sequence[Reranker] = (),
    **options: Any,
) -> list[str]:
    """Each prompt's replies in a row. With `best_of`, that many are sampled, and the rerankers choose one."""
    if best_of < 1 or (best_of > 1) != bool(rerank_by) or (best_of > 1 and options.get("num_return_sequences", 1) > 1):
        raise InputError("Best-of-n takes best_of above 1 together with rerank_by, and gives one reply to each input.")
    if best_of > 1:
        options = {"do_sample": True, **options, "num_return_sequences": best_of}
    inputs = to_device(encode_prompts(tokenizer, model.config, prompts), model.device)
    replies = decode_replies(tokenizer, model.generate(**inputs, **options))
    if best_of == 1:
        return replies
    return best_replies(rerank_by, [(prompts[row // best_of], reply) for row, reply in enumerate(replies)], best_of)

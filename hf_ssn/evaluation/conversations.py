"""What several generators say next in the same held-out dialogues, for people to compare."""

import random
from collections.abc import Sequence

from datasets import Dataset
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.evaluation.control import seeded_replies
from hf_ssn.modeling.prompts import Prompt

SHOWN_UTTERANCES = 4


def distinct_contexts(dialogues: Dataset, count: int) -> list[Sequence[str]]:
    """Up to `count` different contexts, the same on every call."""
    contexts = dict.fromkeys(tuple(prompt.context) for prompt in ActExamples(dialogues, SHOWN_UTTERANCES).columns()[0])
    return random.Random(0).sample(list(contexts), min(count, len(contexts)))


def transcript(utterances: Sequence[str]) -> str:
    lines = [" ".join(text.split()) for text in utterances]
    return lines[0] if len(lines) == 1 else "\n".join(f"– {line}" for line in lines)


def continuations(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    contexts: Sequence[Sequence[str]],
    turns: int,
    sample: bool,
) -> list[str]:
    """The generator speaks for both sides, for this many turns, with the decoding that it was saved with."""
    dialogues = [list(context) for context in contexts]
    for _ in range(turns):
        prompts = [Prompt.parse({"context": dialogue}) for dialogue in dialogues]
        replies = seeded_replies(model, tokenizer, prompts, **({"do_sample": True} if sample else {}))
        dialogues = [[*dialogue, reply] for dialogue, reply in zip(dialogues, replies, strict=True)]
    return [transcript(dialogue[-turns:]) for dialogue in dialogues]

"""Whether the per-token reward finds the bad token, in people's replies in which one word was swapped."""

import random
from typing import Any

import torch
from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from hf_ssn import TokenDiscriminator
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.evaluation.generators import example_batches
from hf_ssn.evaluation.statistics import mean_by_dialogue, with_intervals
from hf_ssn.modeling.encoding import encode_replies, to_device
from hf_ssn.modeling.modeling_discriminator import encode_conditions

MIN_TOKENS = 6


def _word_places(tokenizer: PreTrainedTokenizerBase, ids: list[int]) -> list[int]:
    """Where a token, other than the first, is a whole word."""
    # Decoding drops the space before the first token, so each token is read as the second of two.
    once, twice = (tokenizer.decode([[token] * times for token in ids], skip_special_tokens=True) for times in (1, 2))
    pieces = [*map(str.removeprefix, twice, once), ""]
    return [
        place
        for place in range(1, len(ids))
        if pieces[place][:1] == " " and pieces[place][1:].isalpha() and not pieces[place + 1][:1].isalpha()
    ]


@torch.no_grad()
def swapped_token_metrics(
    model: TokenDiscriminator, tokenizer: PreTrainedTokenizerBase, dialogues: Dataset
) -> dict[str, Any]:
    """The new word is drawn from the batch's other words, so it is no rarer than the one that it replaces."""
    rng = random.Random(0)
    window = model.config.context_window
    rows = []
    dialogue_index = iter(ActExamples(dialogues, window).dialogue_index)
    for prompts, texts in example_batches(ActExamples(dialogues, window)):
        ids, mask = encode_replies(tokenizer, model.config, texts)
        lengths = mask.sum(dim=1).tolist()
        places = [_word_places(tokenizer, row[:length]) for row, length in zip(ids.tolist(), lengths, strict=True)]
        pool = [int(ids[row, place]) for row, own in enumerate(places) for place in own]
        swapped, changed = ids.clone(), []
        for row, (own, dialogue) in enumerate(zip(places, dialogue_index, strict=False)):
            if own and lengths[row] >= MIN_TOKENS:
                place = rng.choice(own)
                swapped[row, place] = rng.choice(pool)
                if swapped[row, place] != ids[row, place]:
                    changed.append((row, place, dialogue))
        conditions = to_device(encode_conditions(tokenizer, model.config, prompts), model.device)
        before, after = (
            model(version.to(model.device), mask.to(model.device), **conditions).token_logits.sigmoid().cpu()
            for version in (ids, swapped)
        )
        for row, place, dialogue in changed:
            size = lengths[row]
            miss = abs(int(after[row, :size].argmin()) - place)
            beside = min(place + 1, size - 1) - place + 2
            fell = bool(after[row, place] < before[row, place])
            rows.append((dialogue, miss == 0, 1 / size, miss <= 1, beside / size, fell))
    sources, *columns = zip(*rows, strict=True)
    names = ["is lowest", "is lowest, by chance", "is or adjoins the lowest", "is or adjoins it, by chance", "fell"]
    return with_intervals({name: mean_by_dialogue(x, sources) for name, x in zip(names, columns, strict=True)})

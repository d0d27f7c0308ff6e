"""The acts that a generator learns: found by a tagger where they are missing, and hidden where they do not show."""

import logging
from itertools import islice
from os import PathLike

import numpy as np
import torch
from datasets import Dataset, DatasetDict
from tqdm.auto import tqdm

from hf_ssn.data_scripts.acts import all_acts, learned_turns, with_acts, with_learned
from hf_ssn.data_scripts.examples import turns_of
from hf_ssn.data_scripts.schema import act_names, all_utterances
from hf_ssn.modeling.encoding import encode_replies
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model, on_best_device
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator
from hf_ssn.modeling.modeling_tagger import ActTagger
from hf_ssn.modeling.speakers import side_of

logger = logging.getLogger(__name__)

DIALOGUES_PER_BATCH = 64
TEXTS_PER_BATCH = 512
SURE = 0.7


def check_same_scheme(own: list[str], theirs: list[str]) -> None:
    if own and not set(own) & set(theirs):
        raise InputError(
            f"The data has acts of its own ({', '.join(own)}), and none is among the tagger's ({', '.join(theirs)}). "
            "Leave the tagger out, or ignore the data's acts with --columns act="
        )


def tagged(data: DatasetDict, tagger: str | PathLike[str], everyone: bool) -> DatasetDict:
    """The data with a tagger's act for each turn that has none. Users' turns get none, unless `everyone`'s do."""
    model, tokenizer = on_best_device(*load_model(tagger, ActTagger))
    check_same_scheme(own := act_names(data["train"]), model.config.acts)
    names = list(dict.fromkeys([*own, *model.config.acts]))
    places, window = torch.tensor(list(map(names.index, model.config.acts))), model.config.context_window

    def filled(dialogues: Dataset) -> Dataset:
        found: list[int] = []
        for batch in tqdm(dialogues.iter(DIALOGUES_PER_BATCH), desc="Tagging", unit=" batches", leave=False):
            rows = zip(batch["utterances"], batch["speakers"], strict=True)
            turns = [turn for texts, speakers in rows for turn in turns_of(texts, speakers, window)]
            acts = places[model.act_probabilities(tokenizer, turns).argmax(dim=1)].tolist()
            skipped = (not everyone and side_of(who) == "user" for speakers in batch["speakers"] for who in speakers)
            found += [-1 if skip else act for act, skip in zip(acts, skipped, strict=True)]
        given = all_acts(dialogues)
        return with_acts(dialogues, np.where(given >= 0, given, np.array(found, dtype=np.int64)), names)

    return DatasetDict({split: filled(dialogues) for split, dialogues in data.items()})


@torch.no_grad()
def shown_acts(dialogues: Dataset, discriminator: str | PathLike[str]) -> Dataset:
    """The dialogues without each act that its text does not show, from which a generator would learn to ignore acts.

    An act shows if the discriminator is `SURE` of it, or surer than it is of half of that act's turns.
    """
    model, tokenizer = on_best_device(*load_model(discriminator, TokenDiscriminator))
    names, labels = act_names(dialogues), all_acts(dialogues)
    rows = np.flatnonzero(labels >= 0)
    targets = torch.tensor(list(map(model.config.acts.index, names)))[labels[rows]]
    texts, parts = (text for text, act in zip(all_utterances(dialogues), labels, strict=True) if act >= 0), []
    for wanted in targets.split(TEXTS_PER_BATCH):
        inputs = encode_replies(tokenizer, model.config, list(islice(texts, len(wanted))))
        logits = model(*(part.to(model.device) for part in inputs)).act_logits
        parts.append(logits.float().softmax(dim=1).cpu().gather(1, wanted[:, None])[:, 0])
    probabilities, least = torch.cat(parts).numpy(), np.zeros(len(names))
    for act in np.unique(labels[rows]):
        least[act] = min(SURE, np.median(probabilities[labels[rows] == act]))
    labels[hidden := rows[probabilities < least[labels[rows]]]] = -1
    logger.info(f"{len(hidden):,} of {len(rows):,} turns do not show their act clearly, and are learned without it.")
    return with_learned(with_acts(dialogues, labels, names), learned_turns(dialogues))

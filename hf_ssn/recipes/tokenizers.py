"""The tokenizer that a recipe learns."""

from collections import defaultdict

from datasets import Dataset
from transformers import PreTrainedTokenizerBase

from hf_ssn.data_scripts.schema import column
from hf_ssn.modeling.tokenization import train_tokenizer
from hf_ssn.recipes.settings import Settings


def new_tokenizer(settings: Settings, dialogues: Dataset) -> PreTrainedTokenizerBase:
    """A group's dialogues count as one, so that a customer who often returns does not get their name into it."""
    groups = column(dialogues, "group") if "group" in dialogues.column_names else [""] * len(dialogues)
    texts: defaultdict[str | int, list[str]] = defaultdict(list)
    for row, (group, utterances) in enumerate(zip(groups, column(dialogues, "utterances"), strict=True)):
        texts[group.casefold() if group else row].extend(utterances)
    return train_tokenizer(texts.values(), **settings["tokenizer"])

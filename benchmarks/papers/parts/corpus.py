"""The dialogues that the tables are measured on."""

from datasets import Dataset, DatasetDict

from hf_ssn.data_scripts.schema import without_blank_turns
from hf_ssn.data_scripts.splits import without_copies


def training_and_held_out(data: DatasetDict, split: str) -> tuple[Dataset, Dataset]:
    """As in `hf-ssn evaluate`: without blank turns, and with no held-out copy of a training dialogue."""
    training = without_blank_turns(data["train"])
    return training, without_copies(without_blank_turns(data[split]), training)

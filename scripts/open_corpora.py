"""The corpora of the ready scorer: who made each, and how much of it is trained on."""

from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

from datasets import Dataset, DatasetDict

from hf_ssn.data_scripts.corruptions.base import Chat
from hf_ssn.data_scripts.loading import load_dialogues
from hf_ssn.data_scripts.schema import dialogue_features
from hf_ssn.data_scripts.splits import without_copies


class Source(NamedTuple):
    """
    Attributes:
        dialogues: How many are trained on. The numbers weigh chit-chat most, and tasks, assistants and support
            alike. A corpus with 0 is left out whole, to measure on.
        repository: On GitHub. The corpus that has none is in this folder.
        passes: How often they are trained on.
    """

    dialogues: int
    credit: str
    repository: str
    licence: str
    passes: int = 1


BOTBOTS = ("botbots (Cholakov 2023), written by GPT-3.5", "radi-cho/botbots", "MIT")
CORPORA = {
    "self_dialogue": Source(
        5500,
        "Self-dialogue (Fainberg et al. 2018; Krause et al. 2017)",
        "jfainberg/self_dialogue_corpus",
        "BSD-3-Clause",
    ),
    "everyday": Source(4400, "Everyday talk and support chats, model-written for hf-ssn", "", "Apache-2.0", passes=2),
    "sgd": Source(
        1200,
        "Schema-Guided Dialogue (Rastogi et al. 2020)",
        "google-research-datasets/dstc8-schema-guided-dialogue",
        "CC BY-SA 4.0",
    ),
    "star": Source(800, "STAR (Mosig, Mehri and Kober 2020)", "RasaHQ/STAR", "MIT"),
    "taskmaster4": Source(
        600, "Taskmaster-4 (Byrne and Ganesh 2024)", "google-research-datasets/Taskmaster", "CC BY 4.0"
    ),
    "botbots_tasks": Source(550, *BOTBOTS),
    "botbots_reasoning": Source(330, *BOTBOTS),
    "mtbench101": Source(
        1166, "MT-Bench-101 (Bai et al. 2024), written by a language model", "mtbench101/mt-bench-101", "Apache-2.0"
    ),
    "mtrag_un": Source(409, "MTRAG-UN (IBM), with a language model's answers", "IBM/mt-rag-benchmark", "Apache-2.0"),
    "mteval": Source(70, "MT-Eval (Kwan et al. 2024), written by GPT-4", "KwanWaiChung/MT-Eval", "MIT"),
    "persuasion": Source(600, "Persuasion for Good (Wang et al. 2019)", "ohyj1002/persuasionforgood", "Apache-2.0"),
    "mathdial": Source(
        330, "MathDial (Macina et al. 2023), whose student is a language model", "eth-nlped/mathdial", "CC BY-SA 4.0"
    ),
    "ubuntu_irc": Source(694, "Ubuntu IRC (Kummerfeld et al. 2019)", "jkkummerfeld/irc-disentanglement", "CC BY 4.0"),
    "multiwoz21": Source(0, "MultiWOZ 2.1 (Budzianowski et al. 2018; Eric et al. 2020)", "thu-coai/ConvLab-2", "MIT"),
    "mts_dialog": Source(0, "MTS-Dialog (Ben Abacha et al. 2023)", "abachaa/MTS-Dialog", "CC BY 4.0"),
    "structflow": Source(
        0, "StructFlowBench (Li et al. 2025), written by a language model", "MLGroupJLU/StructFlowBench", "MIT"
    ),
}
JUDGED_SHARES = {
    "self_dialogue": 0.2,
    "everyday": 0.15,
    "persuasion": 0.08,
    "sgd": 0.1,
    "star": 0.08,
    "taskmaster4": 0.04,
    "botbots_tasks": 0.08,
    "botbots_reasoning": 0.03,
    "mtbench101": 0.08,
    "mtrag_un": 0.04,
    "mteval": 0.01,
    "mathdial": 0.05,
    "ubuntu_irc": 0.06,
}
"""Each corpus's share of the turns from which the judge learns."""


def load_corpus(folder: Path, name: str) -> DatasetDict:
    return load_dialogues((folder if CORPORA[name].repository else Path(__file__).parent) / f"{name}.jsonl.gz")


def training_dialogues(folder: Path, share: float = 1.0) -> Dataset:
    """A sample of each corpus's training split, in the files' order, so that neighbours stay alike."""
    rows = []
    for number, (name, source) in product(range(max(own.passes for own in CORPORA.values())), CORPORA.items()):
        if source.dialogues and number < source.passes:
            own = load_corpus(folder, name)["train"]
            chosen = Random(0).sample(range(len(own)), min(len(own), round(share * source.dialogues)))
            for row in own.select(sorted(chosen)):
                unlabelled = {"acts": [-1] * len(row["acts"]), "meta": {}, "split": "train"}
                rows.append({key: row[key] for key in ("id", "utterances", "speakers")} | unlabelled)
    return Dataset.from_list(rows, features=dialogue_features([]))


def unseen_chats(folder: Path, name: str) -> list[Chat]:
    """The held-out splits, from which the judge learns: the links fit them as they will fit users' chats."""
    data = load_corpus(folder, name)
    splits = (without_copies(data[split], data["train"]) for split in ("validation", "test"))
    return [Chat.of(row["utterances"], row["speakers"]) for split in splits for row in split]

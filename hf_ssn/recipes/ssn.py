"""The `ssn` recipe: train the SSN on the order of turns."""

from dataclasses import dataclass
from pathlib import Path

from datasets import Dataset, DatasetDict
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.schema import all_utterances, column
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_ssn import SSNConfig, SSNModel
from hf_ssn.modeling.triples import FIRST_ORDERED_TURN
from hf_ssn.recipes.run import Run, splits_for
from hf_ssn.recipes.settings import EmbeddingSettings, Recipe, TokenizerSettings
from hf_ssn.recipes.tokenizers import new_tokenizer
from hf_ssn.training.ssn_trainer import SSNTrainer
from hf_ssn.training.vector_file import copy_vectors
from hf_ssn.training.word_vectors import word_vectors

MIN_TURNS = 200


@dataclass
class TripleSettings:
    samples: int = 2


def check_enough(dialogues: Dataset) -> None:
    turns = sum(max(0, len(texts) - FIRST_ORDERED_TURN) for texts in column(dialogues, "utterances"))
    if turns < MIN_TURNS:
        raise InputError(
            f"Too little data to learn from: the training dialogues have {turns} turns after their first three, and "
            f"learning order takes at least {MIN_TURNS}. For short chats, use the coherence recipe."
        )


def _new_ssn(run: Run, data: DatasetDict) -> tuple[SSNModel, PreTrainedTokenizerBase]:
    tokenizer = new_tokenizer(run.settings, data["train"])
    model = SSNModel(SSNConfig(vocab_size=len(tokenizer), **run.settings["ssn"]))
    if path := run.settings["embeddings"].get("vectors"):
        copy_vectors(path, tokenizer, model.get_input_embeddings())
    else:
        vectors = word_vectors(tokenizer, all_utterances(data["train"]), model.config.embedding_size)
        model.get_input_embeddings().weight.data.copy_(vectors)
    return model, tokenizer


def order_trainer(run: Run, data: DatasetDict) -> SSNTrainer:
    model, tokenizer = run.resumed("order", SSNModel) or _new_ssn(run, data)
    args = run.arguments("order")
    return SSNTrainer(model, args, processing_class=tokenizer, **splits_for(args, data), **run.settings["triples"])


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    check_enough(data["train"])
    run.open(["ssn"])
    return {"ssn": run.stage("order", lambda: order_trainer(run, data))}


SSN = Recipe(
    name="ssn",
    sections={
        "tokenizer": TokenizerSettings,
        "embeddings": EmbeddingSettings,
        "ssn": SSNConfig,
        "triples": TripleSettings,
        "order": TrainingArguments,
    },
    train=train,
    outputs=lambda settings: ["ssn"],
    trainers={"order": SSNTrainer},
)

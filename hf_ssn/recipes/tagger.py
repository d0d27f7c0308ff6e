"""The `tagger` recipe: a classifier of acts, with which logs that have no labels can be labelled."""

from pathlib import Path

from datasets import DatasetDict
from transformers import TrainingArguments

from hf_ssn.data_scripts.acts import learnable_acts
from hf_ssn.data_scripts.schema import act_names
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_encoder
from hf_ssn.modeling.modeling_tagger import ActTagger, ActTaggerConfig
from hf_ssn.recipes.run import Run, splits_for
from hf_ssn.recipes.settings import EncoderSettings, Recipe
from hf_ssn.training.tagger_trainer import TaggerTrainer


def checked(data: DatasetDict) -> DatasetDict:
    data = learnable_acts(data)
    if len(acts := act_names(data["train"])) < 2:
        raise InputError(f"A tagger learns from data with two acts or more, and this has {len(acts)}.")
    return data


def tagging_stage(run: Run, data: DatasetDict, encoder: str) -> Path:
    def tagging() -> TaggerTrainer:
        backbone, tokenizer = load_encoder(encoder)
        model = ActTagger.from_encoder(backbone, act_names(data["train"]), **run.settings.get("tagger", {}))
        model, tokenizer = run.resumed("tagging", ActTagger, backbone) or (model, tokenizer)
        args = run.arguments("tagging")
        return TaggerTrainer(model, args, processing_class=tokenizer, **splits_for(args, data))

    return run.stage("tagging", tagging)


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    data = checked(data)
    run.open(["tagger"])
    return {"tagger": tagging_stage(run, data, EncoderSettings(**run.settings["start"]).encoder)}


TAGGER = Recipe(
    name="tagger",
    sections={"start": EncoderSettings, "tagger": ActTaggerConfig, "tagging": TrainingArguments},
    train=train,
    outputs=lambda settings: ["tagger"],
    trainers={"tagging": TaggerTrainer},
    mixed_precision=True,
)

"""The `acts` recipe on a causal language model, which is its default."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from datasets import Dataset, DatasetDict
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.acts import learnable_acts, learned_turns
from hf_ssn.data_scripts.examples import meta_values
from hf_ssn.data_scripts.loading import load_dialogues
from hf_ssn.data_scripts.schema import act_names, without_blank_turns
from hf_ssn.modeling.causal import add_acts
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_encoder, load_model
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminatorConfig
from hf_ssn.modeling.modeling_tagger import ActTagger
from hf_ssn.recipes import acts, labelling, tagger
from hf_ssn.recipes.language_models import AdapterSettings, GeneratorSettings, lora_config
from hf_ssn.recipes.run import Run, splits_for
from hf_ssn.recipes.settings import EPOCHS, EncoderSettings, Recipe, Settings
from hf_ssn.recipes.unused import Unused, keys
from hf_ssn.training.discriminator_trainer import DiscriminatorTrainer
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.rewards.local import OTHER_TOKENIZER
from hf_ssn.training.gan.trainer import DialogueGANTrainer
from hf_ssn.training.generator_trainer import GeneratorTrainer
from hf_ssn.training.processes import process_count
from hf_ssn.training.tagger_trainer import TaggerTrainer

BACKBONE = "HuggingFaceTB/SmolLM2-135M"
LENGTHS = {"pretraining": (4, 110_000), "likelihood": (2, 4000), "adversarial": (1, 480)}
"""Unless the user sets a stage's length: its epochs, or this many replies if that is less."""


@dataclass
class StartSettings(AdapterSettings, acts.StartSettings):
    pass


@dataclass
class DataSettings(EncoderSettings):
    """`speaker` is the side to learn. Missing acts come from a `tagger`, or one trained on the corpus `acts_from`."""

    speaker: str | None = None
    tagger: str | None = None
    acts_from: str | None = None

    def __post_init__(self) -> None:
        if self.tagger and self.acts_from:
            raise InputError("Pass --tagger for a trained tagger, or --acts-from to train one, not both.")


def unused(settings: Settings) -> Unused:
    start, data = StartSettings(**settings["start"]), DataSettings(**settings["data"])
    found = acts.unused_in_training(settings, start) | start.unused()
    if not data.acts_from:
        reason = "only --acts-from trains a tagger"
        found |= {"tagging": reason, **keys("data", "encoder", reason)}
    return found


def outputs(settings: Settings) -> list[str]:
    return [*acts.OUTPUTS, *["tagger"] * bool(settings["data"].get("acts_from"))]


def _arguments(run: Run, stage: str, dialogues: Dataset) -> Any:
    args = run.arguments(stage)
    if {EPOCHS, "max_steps"} & run.settings[stage].keys():
        return args
    epochs, most = LENGTHS[stage]
    step = args.per_device_train_batch_size * args.gradient_accumulation_steps * process_count()
    return run.arguments(stage, max_steps=math.ceil(min(most, epochs * learned_turns(dialogues).sum()) / step))


def _with_labels(run: Run, data: DatasetDict, settings: DataSettings, source: DatasetDict | None) -> dict[str, Path]:
    """Settle the acts of `data`, in place. Returns any tagger that was trained for that."""
    trained = {}
    if source:
        trained["tagger"] = tagger.tagging_stage(run, source, settings.encoder)
    if path := trained.get("tagger", settings.tagger):
        data.update(labelling.tagged(data, path, everyone=bool(settings.speaker)))
    data.update(learnable_acts(data, settings.speaker))
    acts.check_has_acts(data["train"], ", or let a tagger find them, as with --acts-from dailydialog")
    return trained


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    """`data` gets the acts that were learned, so that the result is measured on the same."""
    settings, start = run.settings, StartSettings(**run.settings["start"])
    rewards, chosen = acts.RewardSettings(**settings["reward"]), DataSettings(**settings["data"])
    if start.generator and not chosen.speaker:
        chosen.speaker = getattr(run.starting_config(start.generator, Generator), "speaker", None)
    source = None
    if chosen.acts_from:
        loaded = load_dialogues(chosen.acts_from)
        source = tagger.checked(DatasetDict({split: without_blank_turns(own) for split, own in loaded.items()}))
        labelling.check_same_scheme(act_names(data["train"]), act_names(source["train"]))
        run.open(outputs(settings))
    elif chosen.tagger:
        run.starting_config(chosen.tagger, ActTagger)
    trained = _with_labels(run, data, chosen, source)
    names = act_names(data["train"])
    acts.check_start(run, start, names)

    def untrained() -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
        if start.generator:
            return load_model(start.generator, Generator)
        model, tokenizer = load_encoder(start.backbone or BACKBONE, generates=True)
        limits = GeneratorSettings(**settings["generator"]).limits(
            tokenizer, data["train"], learned_turns(data["train"])
        )
        add_acts(model, tokenizer, names, meta_values(data["train"]), **limits)
        model.config.speaker = chosen.speaker
        return model, tokenizer

    @cache
    def shown() -> DatasetDict:
        return DatasetDict({**data, "train": labelling.shown_acts(data["train"], discriminator)})

    def pretraining() -> DiscriminatorTrainer:
        model, tokenizer = untrained()
        own = {"max_utterance_tokens": model.config.max_utterance_tokens} | settings["discriminator"]
        critic, _ = acts.new_discriminator(model, tokenizer, own | {"vocab_size": len(tokenizer)})
        args = _arguments(run, "pretraining", data["train"])
        return DiscriminatorTrainer(critic, args, processing_class=tokenizer, **splits_for(args, data))

    def likelihood() -> GeneratorTrainer:
        (model, tokenizer), args = untrained(), _arguments(run, "likelihood", data["train"])
        return GeneratorTrainer(
            model, args, processing_class=tokenizer, peft_config=lora_config(model, start), **splits_for(args, shown())
        )

    def adversarial() -> DialogueGANTrainer:
        (model, tokenizer), args = load_model(generator, Generator), _arguments(run, "adversarial", data["train"])
        model.config.speaker = chosen.speaker
        reward = acts.reward_of(rewards, discriminator, start.ssn, data["train"])
        options = {"peft_config": lora_config(model, start), **splits_for(args, shown())}
        return DialogueGANTrainer(model, args, reward=reward, processing_class=tokenizer, **options)

    is_given = start.discriminator and settings["adversarial"]["lookahead_weight"]
    if is_given and load_model(str(start.discriminator))[1].get_vocab() != untrained()[1].get_vocab():
        raise InputError(f"{start.discriminator}: {OTHER_TOKENIZER}")
    if not source:
        run.open(outputs(settings))
    discriminator = start.discriminator or run.stage("pretraining", pretraining)
    generator = start.generator or run.stage("likelihood", likelihood)
    folder = run.stage("adversarial", adversarial)
    return {name: folder / name for name in acts.OUTPUTS} | trained


CAUSAL = Recipe(
    name="acts",
    sections={
        "start": StartSettings,
        "data": DataSettings,
        "generator": GeneratorSettings,
        "discriminator": TokenDiscriminatorConfig,
        "reward": acts.RewardSettings,
        "tagging": TrainingArguments,
        "pretraining": TrainingArguments,
        "likelihood": TrainingArguments,
        "adversarial": DialogueGANArguments,
    },
    train=train,
    unused=unused,
    outputs=outputs,
    trainers={
        "tagging": TaggerTrainer,
        "pretraining": DiscriminatorTrainer,
        "likelihood": GeneratorTrainer,
        "adversarial": DialogueGANTrainer,
    },
    form="causal",
)

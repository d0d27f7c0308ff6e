"""The `acts` recipe on the GRU or an encoder-decoder.

It is Algorithm 1 of "An Efficient Policy Gradient Method for Conditional Dialogue Generation".
"""

import logging
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from datasets import Dataset, DatasetDict
from peft import LoraConfig
from transformers import PreTrainedModel, PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.data_scripts.acts import learnable_acts
from hf_ssn.data_scripts.examples import meta_values
from hf_ssn.data_scripts.schema import act_names, column
from hf_ssn.modeling.configuration import ConditionalConfig
from hf_ssn.modeling.errors import InputError, check_shares
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_encoder, load_model
from hf_ssn.modeling.modeling_backbone_generator import BackboneGenerator
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator, TokenDiscriminatorConfig
from hf_ssn.modeling.modeling_generator import ActGenerator, ActGeneratorConfig
from hf_ssn.modeling.scorer import ScoringModel
from hf_ssn.recipes.custom import CustomSettings, unused_custom
from hf_ssn.recipes.generators import CONTEXT_SETTINGS, TRAINERS, new_generator, pretrainer
from hf_ssn.recipes.run import Run, splits_for
from hf_ssn.recipes.settings import EmbeddingSettings, Recipe, Settings, TokenizerSettings
from hf_ssn.recipes.unused import TEACHER, Unused, keys, of_adversarial, without_a_backbone
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.rewards.base import Reward
from hf_ssn.training.gan.rewards.local import LocalReward
from hf_ssn.training.gan.rewards.rollout import RolloutReward
from hf_ssn.training.gan.rewards.ssn import SSNReward
from hf_ssn.training.gan.rewards.stock import StockPhraseReward
from hf_ssn.training.gan.trainer import DialogueGANTrainer
from hf_ssn.training.generator_trainer import GeneratorTrainer
from hf_ssn.training.vector_file import copy_vectors
from hf_ssn.training.word_vectors import principal_components

logger = logging.getLogger(__name__)

GRU = "gru"
OUTPUTS = ("generator", "discriminator")
GRU_SETTINGS = (
    "embedding_size condition_size initializer_range context_encoder context_hidden_size encoder_hidden_size "
    "decoder_hidden_size tie_word_embeddings dropout"
)


@dataclass
class StartSettings:
    """Trained models to start from. A generator or a discriminator given here is not pre-trained again.

    `backbone` is a pretrained language model to make the generator of. With `lora_rank`, it is trained through LoRA.
    """

    generator: str | None = None
    discriminator: str | None = None
    ssn: str | None = None
    backbone: str | None = None
    lora_rank: int = 0

    def __post_init__(self) -> None:
        if self.lora_rank < 0:
            raise InputError(f"lora_rank must be 0 or more, not {self.lora_rank}.")


@dataclass
class RewardSettings(CustomSettings):
    """With `rollouts`, Monte Carlo search replaces the per-token head. `ssn_weight` needs `start.ssn`."""

    human_weight: float = 1.0
    act_weight: float = 1.0
    token_weight: float = 1.0
    balance_acts: bool = False
    swap_share: float = 0.0
    ssn_weight: float = 1.0
    stock_weight: float = 0.0
    rollouts: int = 0

    def __post_init__(self) -> None:
        if self.rollouts < 0:
            raise InputError(f"rollouts must be 0 or more, not {self.rollouts}.")
        check_shares(self, "swap_share")


def has_backbone(settings: Settings) -> bool:
    start = StartSettings(**settings["start"])
    if start.generator:
        return isinstance(load_model(start.generator, Generator)[0], BackboneGenerator)
    return bool(start.backbone)


def unused_in_training(settings: Settings, start: StartSettings) -> Unused:
    """What holds for every kind of generator."""
    adversarial = settings["adversarial"]
    felt = "human_weight act_weight token_weight ssn_weight stock_weight custom custom_weight balance_acts rollouts"
    found = unused_custom(settings) | of_adversarial(adversarial, felt)
    if start.generator:
        found |= dict.fromkeys(["tokenizer", "generator", "likelihood"], "--start.generator is already trained")
    if start.discriminator:
        found |= dict.fromkeys(["discriminator", "pretraining"], "--start.discriminator is already trained")
    if start.discriminator and adversarial.get("discriminator_steps") == 0 and not adversarial.get("shared_samples"):
        found["reward.swap_share"] = "the discriminator is not trained"
    if settings["discriminator"].get("reads_context") is False:
        found |= keys("discriminator", CONTEXT_SETTINGS, "reads_context is false")
    if settings["reward"].get("rollouts"):
        found["reward.token_weight"] = "rollouts replace the per-token head"
    if not start.ssn:
        found["reward.ssn_weight"] = "it needs a trained SSN, as --start.ssn DIR"
    return found


def unused(settings: Settings) -> Unused:
    start = StartSettings(**settings["start"])
    found = unused_in_training(settings, start)
    found |= keys("adversarial", f"distillation_weight {TEACHER}", "it is for a causal generator")
    if start.backbone:
        reason = "a backbone has its own tokenizer and layers"
        found |= {"tokenizer": reason, **keys("generator", GRU_SETTINGS, reason)}
    elif not start.generator:
        found |= without_a_backbone()
    if start.discriminator and (start.generator or start.backbone):
        found["embeddings"] = "no model starts with new embeddings"
    return found


def reward_of(settings: RewardSettings, discriminator: str | Path, ssn: str | None, dialogues: Dataset) -> Reward:
    reward: Reward = LocalReward(
        *load_model(discriminator, TokenDiscriminator),
        human_weight=settings.human_weight,
        act_weight=settings.act_weight,
        token_weight=settings.token_weight,
        balance_acts=settings.balance_acts,
        swap_share=settings.swap_share,
    )
    if ssn:
        reward = reward + settings.ssn_weight * SSNReward(*load_model(ssn, ScoringModel))
    reward = settings.with_custom(reward) or reward
    if settings.rollouts:
        reward = RolloutReward(reward, settings.rollouts)
    return reward + settings.stock_weight * StockPhraseReward(dialogues) if settings.stock_weight else reward


def check_has_acts(dialogues: Dataset, other_way: str = "") -> None:
    if not any(label >= 0 for labels in column(dialogues, "acts") for label in labels[1:]):
        raise InputError(
            'The acts recipe needs replies with acts, and the training split has none. Add "act" to messages, or '
            f"name the column with --columns act=NAME{other_way}."
        )


def check_start(run: Run, start: StartSettings, acts: list[str]) -> None:
    rewards = RewardSettings(**run.settings["reward"])
    rewards.check_custom(scores_whole_replies=bool(rewards.rollouts))
    if start.backbone and start.generator:
        raise InputError("Pass --backbone to make a new generator, or --start.generator to go on with one, not both.")
    for path, kind in (
        (start.generator, Generator),
        (start.discriminator, TokenDiscriminator),
        (start.ssn, ScoringModel),
    ):
        if not path:
            continue
        known = getattr(run.starting_config(path, kind), "acts", acts)
        if missing := [act for act in acts if act not in known]:
            raise InputError(f"{path} does not know the data's act {missing[0]!r}. Its acts are: {', '.join(known)}.")


def _starting_generator(
    run: Run, start: StartSettings, labels: dict[str, Any], dialogues: Dataset
) -> tuple[Generator, PreTrainedTokenizerBase]:
    settings = run.settings
    if start.backbone:
        backbone, tokenizer = load_encoder(start.backbone, generates=True)
        shared = {field.name for field in fields(ConditionalConfig)}
        own = {name: value for name, value in settings["generator"].items() if name in shared}
        model = BackboneGenerator.from_backbone(backbone, tokenizer, **labels, **own)
        return run.resumed("likelihood", BackboneGenerator, backbone) or (model, tokenizer)
    return run.resumed("likelihood", ActGenerator) or new_generator(settings, dialogues, **labels)


def new_discriminator(
    generator: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, settings: dict[str, Any], vectors: str | None = None
) -> tuple[TokenDiscriminator, PreTrainedTokenizerBase]:
    shared = ("vocab_size", "pad_token_id", "eos_token_id", "acts", "meta_values")
    values = {name: getattr(generator.config, name) for name in shared if name not in settings}
    critic = TokenDiscriminator(config := TokenDiscriminatorConfig(**values, **settings))
    learned = generator.get_input_embeddings().weight.data[: config.vocab_size]
    critic.get_input_embeddings().weight.data.copy_(principal_components(learned, config.embedding_size))
    if vectors:
        copy_vectors(vectors, tokenizer, critic.get_input_embeddings())
    return critic, tokenizer


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    settings, start = run.settings, StartSettings(**run.settings["start"])
    check_has_acts(data["train"])
    data = learnable_acts(data)
    rewards, acts = RewardSettings(**settings["reward"]), act_names(data["train"])
    check_start(run, start, acts)
    if start.lora_rank and not has_backbone(settings):
        raise InputError("--lora-rank is for a pretrained model, and this generator is a GRU.")
    if "system" in data["train"].column_names:
        logger.warning("The system messages have no effect: only a causal generator reads them.")
    labels = {"acts": acts, "meta_values": meta_values(data["train"])}

    rank = start.lora_rank
    peft_config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear") if rank else None

    def likelihood() -> GeneratorTrainer:
        model, tokenizer = _starting_generator(run, start, labels, data["train"])
        args = run.arguments("likelihood")
        return GeneratorTrainer(
            model, args, processing_class=tokenizer, peft_config=peft_config, **splits_for(args, data)
        )

    def pretraining() -> DialogueGANTrainer:
        model, tokenizer = load_model(generator, Generator)
        resumed = run.resumed("pretraining", TokenDiscriminator, name=LocalReward.folder)
        vectors = settings["embeddings"].get("vectors")
        critic = resumed or new_discriminator(model, tokenizer, settings["discriminator"], vectors)
        return pretrainer(run, data, model, tokenizer, LocalReward(*critic, swap_share=rewards.swap_share))

    def adversarial() -> DialogueGANTrainer:
        model, tokenizer = load_model(generator, Generator)
        reward = reward_of(rewards, discriminator, start.ssn, data["train"])
        args = run.arguments("adversarial")
        return DialogueGANTrainer(
            model, args, reward=reward, processing_class=tokenizer, peft_config=peft_config, **splits_for(args, data)
        )

    run.open(OUTPUTS)
    generator = start.generator or run.stage("likelihood", likelihood)
    discriminator = start.discriminator or run.stage("pretraining", pretraining) / "discriminator"
    trained = run.stage("adversarial", adversarial)
    return {name: trained / name for name in OUTPUTS}


ACTS = Recipe(
    name="acts",
    sections={
        "start": StartSettings,
        "tokenizer": TokenizerSettings,
        "embeddings": EmbeddingSettings,
        "generator": ActGeneratorConfig,
        "discriminator": TokenDiscriminatorConfig,
        "reward": RewardSettings,
        "likelihood": TrainingArguments,
        "pretraining": TrainingArguments,
        "adversarial": DialogueGANArguments,
    },
    train=train,
    unused=unused,
    outputs=lambda settings: OUTPUTS,
    trainers=TRAINERS,
)

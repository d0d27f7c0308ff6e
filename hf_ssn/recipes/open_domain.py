"""The `open-domain` recipe: section 3.3.1 of "Self-Supervised Dialogue Learning", and the baselines of section 4.2.

A generator with no acts is trained by likelihood, and then in turns with the method's discriminator:

    ssn     REINFORCE on Eq. 5. The SSN reads the newest 21 utterances, is pre-trained on order, and learns by Eq. 6.
    regs    REINFORCE on a hierarchical LSTM's P(human), given the history.
    ael     The gradient of a CNN's P(human) for the reply alone, through mean embeddings in place of words.
    mle     Likelihood alone, for as many updates: the control.
    custom  REINFORCE on the user's own reward alone. With another method, that reward is added to the method's.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from datasets import DatasetDict
from transformers import PreTrainedTokenizerBase, TrainingArguments

from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminatorConfig
from hf_ssn.modeling.modeling_generator import ActGenerator, ActGeneratorConfig
from hf_ssn.modeling.modeling_history_discriminator import HistoryDiscriminatorConfig
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.scorer import ScoringModel
from hf_ssn.recipes import ssn
from hf_ssn.recipes.custom import CustomSettings, unused_custom
from hf_ssn.recipes.generators import CONTEXT_SETTINGS, TRAINERS, new_generator, pretrainer
from hf_ssn.recipes.run import Run, splits_for
from hf_ssn.recipes.settings import EPOCHS, Recipe, Settings
from hf_ssn.recipes.unused import Unused, keys, of_adversarial, without_a_backbone
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.rewards.approximate import ApproximateEmbeddingReward
from hf_ssn.training.gan.rewards.base import ModelReward, Reward
from hf_ssn.training.gan.rewards.fixed import ConstantReward
from hf_ssn.training.gan.rewards.history import HistoryReward
from hf_ssn.training.gan.rewards.rollout import RolloutReward
from hf_ssn.training.gan.rewards.ssn import SSNReward
from hf_ssn.training.gan.rewards.value import ValueReward
from hf_ssn.training.gan.trainer import DialogueGANTrainer
from hf_ssn.training.generator_trainer import GeneratorTrainer

SCORERS: dict[str, type[ModelReward]] = {"ssn": SSNReward, "regs": HistoryReward, "ael": ApproximateEmbeddingReward}
METHODS = (*SCORERS, "mle", "custom")
METHOD_DEFAULTS: dict[str, dict[str, Any]] = {
    "regs": {"discriminator_steps": 5},
    "ael": {"likelihood_share": 0.9},  # Its direct gradient, at an equal share, shrinks replies to a few words.
}


@dataclass
class StartSettings:
    """Trained models, which are not pre-trained again. `ssn` is for that method, and `discriminator` for the others."""

    generator: str | None = None
    discriminator: str | None = None
    ssn: str | None = None


@dataclass
class RewardSettings(CustomSettings):
    """With no `rollouts`, a per-token head predicts their value. A cycle updates the generator, and then its reward."""

    method: str = ""
    rollouts: int = 5
    cycles: int = 300

    def __post_init__(self) -> None:
        self.method = self.method.lower() or ("custom" if self.custom else "ssn")
        if self.method == "custom" and not self.custom:
            raise InputError("The method custom needs a reward, as --custom MODULE:NAME.")
        if self.method not in METHODS:
            raise InputError(f"method must be one of {', '.join(METHODS)}, not {self.method!r}.")
        if self.rollouts < 0 or self.cycles < 1:
            raise InputError(f"rollouts must be 0 or more and cycles 1 or more, not {self.rollouts} and {self.cycles}.")


def _unused_in_pretraining(start: StartSettings, method: str) -> Unused:
    by_method = {"ssn": ["ssn", "triples", "order"], "regs": ["regs", "pretraining"], "ael": ["ael", "pretraining"]}
    own = by_method.get(method, [])
    found = {name: f"the method is {method}" for names in by_method.values() for name in names if name not in own}
    if start.ssn or start.discriminator:
        found |= dict.fromkeys(own, f"--start.{'ssn' if start.ssn else 'discriminator'} is already trained")
    if start.generator:
        found |= dict.fromkeys(["generator", "likelihood"], "--start.generator is already trained")
    if start.generator and "order" in found:
        found |= dict.fromkeys(["tokenizer", "embeddings"], "no model starts with a new vocabulary")
    found |= keys("ael", f"reads_context {CONTEXT_SETTINGS}", "AEL's discriminator reads the reply alone")
    return found | keys("generator", "condition_dropout", "the generator has no acts or meta")


def unused(settings: Settings) -> Unused:
    start, reward = StartSettings(**settings["start"]), RewardSettings(**settings["reward"])
    method, adversarial = reward.method, settings["adversarial"]
    learns = method != "mle"
    if method == "ssn" and start.ssn and reward.rollouts and not reward.custom:
        learns = isinstance(load_model(start.ssn, ScoringModel)[0], SSNModel)
    values = {**adversarial, "likelihood_share": 1} if method == "mle" else adversarial
    found = _unused_in_pretraining(start, method) | of_adversarial(values, "custom custom_weight", learns)
    found |= unused_custom(settings) | without_a_backbone()
    if method == "custom":
        found["reward.custom_weight"] = "the custom reward is the only one"
    if method in ("ael", "mle"):
        found["reward.rollouts"] = f"the method is {method}"
    if method == "mle":
        found["adversarial.likelihood_share"] = "the method is mle"
    if not (start.generator and load_model(start.generator, ActGenerator)[0].config.acts):
        found["adversarial.random_act_share"] = "the generator has no acts"
    if "max_steps" in adversarial:
        found["reward.cycles"] = "max_steps sets the stage's length"
    elif "cycles" in settings["reward"]:
        found[f"adversarial.{EPOCHS}"] = "cycles sets the stage's length"
    if not learns and ("max_steps" in adversarial or (EPOCHS in adversarial and "cycles" not in settings["reward"])):
        found["adversarial.generator_steps"] = "every step is the generator's"
    return found


def _reward(settings: RewardSettings, path: str | Path | None, generator: ActGenerator) -> Reward:
    kind = SCORERS.get(settings.method)
    scorer = settings.with_custom(kind(*load_model(path, kind.model_class)) if kind and path else None)
    if scorer is None:
        return ConstantReward()
    if scorer.differentiable:
        return scorer
    return RolloutReward(scorer, settings.rollouts) if settings.rollouts else ValueReward(scorer, generator)


def _adversarial_arguments(run: Run, settings: RewardSettings, reward: Reward) -> DialogueGANArguments:
    """Unless the user sets the stage's length, every method updates the generator equally often."""
    given = run.settings["adversarial"]
    values = METHOD_DEFAULTS.get(settings.method, {}) | given
    if settings.method == "mle":
        values["likelihood_share"] = 1
    if "max_steps" not in given and (EPOCHS not in given or "cycles" in run.settings["reward"]):
        args = run.arguments("adversarial", **values)
        values["max_steps"] = settings.cycles * (args.generator_steps + args.discriminator_steps * reward.learns)
    return run.arguments("adversarial", **values)


def outputs(settings: Settings) -> list[str]:
    kind = SCORERS.get(RewardSettings(**settings["reward"]).method)
    return ["generator", kind.folder] if kind else ["generator"]


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    start, settings = StartSettings(**run.settings["start"]), RewardSettings(**run.settings["reward"])
    kind = SCORERS.get(settings.method)
    settings.check_custom(scores_whole_replies=settings.method != "ael")
    models = {"generator": ActGenerator} | ({kind.folder: kind.model_class} if kind else {})
    for name, path in vars(start).items():
        if path and name not in models:
            raise InputError(f"--method {settings.method} has no use for --start.{name}.")
        if path:
            run.starting_config(path, models[name])
    if settings.method == "ssn" and not start.ssn:
        ssn.check_enough(data["train"])

    def likelihood() -> GeneratorTrainer:
        model, tokenizer = run.resumed("likelihood", ActGenerator) or new_generator(run.settings, data["train"])
        args = run.arguments("likelihood")
        return GeneratorTrainer(model, args, processing_class=tokenizer, **splits_for(args, data))

    def new_scorer(kind: type[ModelReward], model: ActGenerator, tokenizer: PreTrainedTokenizerBase) -> Reward:
        if resumed := run.resumed("pretraining", kind.model_class, name=kind.folder):
            return kind(*resumed)
        config = kind.model_class.config_class(vocab_size=model.config.vocab_size, **run.settings[settings.method])
        return kind(kind.model_class(config), tokenizer)

    def pretraining(kind: type[ModelReward]) -> DialogueGANTrainer:
        model, tokenizer = load_model(generator, ActGenerator)
        return pretrainer(run, data, model, tokenizer, new_scorer(kind, model, tokenizer))

    def adversarial() -> DialogueGANTrainer:
        model, tokenizer = load_model(generator, ActGenerator)
        reward = _reward(settings, scorer, model)
        args = _adversarial_arguments(run, settings, reward)
        return DialogueGANTrainer(model, args, reward=reward, processing_class=tokenizer, **splits_for(args, data))

    run.open(list(models))
    generator = start.generator or run.stage("likelihood", likelihood)
    scorer: str | Path | None = None
    if kind is SSNReward:
        scorer = start.ssn or run.stage("order", lambda: ssn.order_trainer(run, data))
    elif kind:
        scorer = start.discriminator or run.stage("pretraining", lambda: pretraining(kind)) / kind.folder
    trained = run.stage("adversarial", adversarial)
    return {name: trained / name for name in models}


OPEN_DOMAIN = Recipe(
    name="open-domain",
    sections={
        "start": StartSettings,
        "reward": RewardSettings,
        **ssn.SSN.sections,
        "generator": ActGeneratorConfig,
        "regs": HistoryDiscriminatorConfig,
        "ael": TokenDiscriminatorConfig,
        "likelihood": TrainingArguments,
        "pretraining": TrainingArguments,
        "adversarial": DialogueGANArguments,
    },
    train=train,
    unused=unused,
    outputs=outputs,
    trainers={**ssn.SSN.trainers, **TRAINERS},
    extends=ssn.SSN,
)

"""The `chat` recipe: a pretrained chat model learns from the coherence of its own replies."""

from dataclasses import dataclass
from pathlib import Path

from datasets import DatasetDict

from hf_ssn.data_scripts.acts import chat_turns, check_speaker
from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.causal import as_generator
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_encoder, load_model
from hf_ssn.recipes.custom import CustomSettings, unused_custom
from hf_ssn.recipes.language_models import AdapterSettings, GeneratorSettings, lora_config
from hf_ssn.recipes.run import Run, splits_for
from hf_ssn.recipes.settings import Recipe, Settings
from hf_ssn.recipes.unused import TEACHER, Unused, keys, of_adversarial
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.rewards.learning_scorer import LearningScorerReward
from hf_ssn.training.gan.rewards.ssn import SSNReward
from hf_ssn.training.gan.trainer import DialogueGANTrainer
from hf_ssn.training.saving.checkpoints import last_checkpoint


@dataclass
class StartSettings(AdapterSettings):
    """`backbone` is the chat model, and `ssn` the scorer, by default the ready one."""

    backbone: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    ssn: str | None = None


@dataclass
class DataSettings:
    """`speaker` is the side that the model takes. By default it is the bot's, or in a chat with no bot, everyone's."""

    speaker: str | None = None


@dataclass
class RewardSettings(CustomSettings):
    ssn_learns: bool = False


def unused(settings: Settings) -> Unused:
    learns = RewardSettings(**settings["reward"]).ssn_learns or bool(settings["reward"].get("custom"))
    found = unused_custom(settings) | of_adversarial(settings["adversarial"], "custom custom_weight", learns)
    found |= keys("adversarial", f"random_act_share {TEACHER}", "a chat model has no acts")
    found |= keys("adversarial", "load_best_model_at_end", "its eval_loss is the likelihood, not the reward")
    return found | StartSettings(**settings["start"]).unused()


def outputs(settings: Settings) -> list[str]:
    return ["generator", *["ssn"] * RewardSettings(**settings["reward"]).ssn_learns]


def _scorer(run: Run, path: str | None, learns: bool) -> SSNReward:
    if not learns:
        return SSNReward(*load_model(path or READY, SSNReward.model_class)).requires_grad_(False)
    if path is None and run.started_alike and (checkpoint := last_checkpoint(run.folder / "adversarial")):
        path = str(Path(checkpoint, "ssn"))  # A run of 0.2.0 that named no scorer has that version's here.
    if path is None:
        raise InputError(
            "The ready scorer cannot learn here. Leave out --ssn-learns, or name that of 0.2.0 as --start.ssn."
        )
    return LearningScorerReward(*load_model(path, LearningScorerReward.model_class))


def train(run: Run, data: DatasetDict) -> dict[str, Path]:
    settings, start = run.settings, StartSettings(**run.settings["start"])
    rewards, speaker = RewardSettings(**settings["reward"]), DataSettings(**settings["data"]).speaker
    check_speaker(data["train"], speaker)
    for path in filter(None, (start.backbone, start.ssn)):
        run.check_apart(path)
    scorer = _scorer(run, start.ssn, rewards.ssn_learns)
    reward = rewards.with_custom(scorer) or scorer
    model, tokenizer = load_encoder(start.backbone, generates=True)
    limits = GeneratorSettings(**settings["generator"]).limits(
        tokenizer, data["train"], chat_turns(data["train"], speaker)
    )
    as_generator(model, tokenizer, **limits)
    model.config.speaker = speaker

    def adversarial() -> DialogueGANTrainer:
        args = run.arguments("adversarial")
        options = {"peft_config": lora_config(model, start), **splits_for(args, data)}
        return DialogueGANTrainer(model, args, reward=reward, processing_class=tokenizer, **options)

    run.open(outputs(settings))
    folder = run.stage("adversarial", adversarial)
    return {name: folder / name for name in outputs(settings)}


CHAT = Recipe(
    name="chat",
    sections={
        "start": StartSettings,
        "data": DataSettings,
        "generator": GeneratorSettings,
        "reward": RewardSettings,
        "adversarial": DialogueGANArguments,
    },
    train=train,
    unused=unused,
    outputs=outputs,
    trainers={"adversarial": DialogueGANTrainer},
    mixed_precision=True,
)

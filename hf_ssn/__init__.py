"""Dialogue coherence scoring and act-controlled replies.

Importing this registers the Auto classes and the pipelines with transformers, and the booking environment with
Gymnasium, each as soon as that library is imported. Every name below loads when it is first used.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

from hf_ssn.import_hooks import when_imported

if not (Path(__file__).parent / "modeling").is_dir():  # In a clone without symbolic links, they are text files.
    __path__.append(str(Path(__file__).parents[1]))

_MODULES = {
    "ActGenerator": "modeling.modeling_generator",
    "ActGeneratorConfig": "modeling.modeling_generator",
    "ActTagger": "modeling.modeling_tagger",
    "BackboneGenerator": "modeling.modeling_backbone_generator",
    "CausalSSN": "modeling.modeling_causal_ssn",
    "CausalSSNConfig": "modeling.modeling_causal_ssn",
    "CoherenceReward": "scoring.reward",
    "CoherenceScorer": "scoring.scorer",
    "CoherenceTrainer": "training.coherence_trainer",
    "ConstantReward": "training.gan.rewards.fixed",
    "DiagnosingSSN": "modeling.modeling_diagnoser",
    "DialogueGANArguments": "training.gan.arguments",
    "DialogueGANTrainer": "training.gan.trainer",
    "FunctionReward": "training.gan.rewards.fixed",
    "GeneratorTrainer": "training.generator_trainer",
    "LearningScorerReward": "training.gan.rewards.learning_scorer",
    "LocalReward": "training.gan.rewards.local",
    "MatchingSSN": "modeling.modeling_matcher",
    "MatchingSSNConfig": "modeling.modeling_matcher",
    "Replies": "training.gan.replies",
    "Reward": "training.gan.rewards.base",
    "RolloutReward": "training.gan.rewards.rollout",
    "SSNConfig": "modeling.modeling_ssn",
    "SSNModel": "modeling.modeling_ssn",
    "SSNReward": "training.gan.rewards.ssn",
    "SSNTrainer": "training.ssn_trainer",
    "StockPhraseReward": "training.gan.rewards.stock",
    "TaggerTrainer": "training.tagger_trainer",
    "TokenDiscriminator": "modeling.modeling_discriminator",
    "TokenDiscriminatorConfig": "modeling.modeling_discriminator",
    "ValueReward": "training.gan.rewards.value",
    "add_acts": "modeling.causal",
    "as_generator": "modeling.causal",
    "compare_runs": "evaluation.runs",
    "load_dialogues": "data_scripts.loading",
    "load_metric": "metrics",
    "train_tokenizer": "modeling.tokenization",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("hf-ssn")
    if name not in _MODULES:
        raise AttributeError(f"module 'hf_ssn' has no attribute {name!r}")
    return getattr(import_module(f"hf_ssn.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _register_booking() -> None:
    import_module("gymnasium").register("hf_ssn/MovieBooking-v0", "hf_ssn.booking.environment:MovieBookingEnv")


when_imported("transformers", lambda: import_module("hf_ssn.modeling"))
when_imported("gymnasium", _register_booking)

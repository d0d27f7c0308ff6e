"""Dialogue coherence scoring and act-controlled replies.

Importing registers the Auto classes, the pipelines and, if Gymnasium is installed, the booking environment.
"""

from hf_ssn import booking as _booking
from hf_ssn.data_scripts.loading import load_dialogues
from hf_ssn.metrics import load_metric
from hf_ssn.modeling import auto as _auto
from hf_ssn.modeling.configuration import ActGeneratorConfig, SSNConfig, TokenDiscriminatorConfig
from hf_ssn.modeling.modeling_backbone_generator import BackboneGenerator
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator
from hf_ssn.modeling.modeling_generator import ActGenerator
from hf_ssn.modeling.modeling_ssn import SSNModel
from hf_ssn.modeling.modeling_tagger import ActTagger
from hf_ssn.modeling.tokenization import train_tokenizer
from hf_ssn.scoring.reward import CoherenceReward
from hf_ssn.training.coherence_trainer import CoherenceTrainer
from hf_ssn.training.gan_arguments import DialogueGANArguments
from hf_ssn.training.gan_trainer import DialogueGANTrainer
from hf_ssn.training.generator_trainer import GeneratorTrainer
from hf_ssn.training.replies import Replies
from hf_ssn.training.rewards.base import Reward
from hf_ssn.training.rewards.fixed import ConstantReward, FunctionReward
from hf_ssn.training.rewards.local import LocalReward
from hf_ssn.training.rewards.rollout import RolloutReward
from hf_ssn.training.rewards.ssn import SSNReward
from hf_ssn.training.rewards.value import ValueReward
from hf_ssn.training.ssn_trainer import SSNTrainer
from hf_ssn.training.tagger_trainer import TaggerTrainer

__all__ = [
    "ActGenerator",
    "ActGeneratorConfig",
    "ActTagger",
    "BackboneGenerator",
    "CoherenceReward",
    "CoherenceTrainer",
    "ConstantReward",
    "DialogueGANArguments",
    "DialogueGANTrainer",
    "FunctionReward",
    "GeneratorTrainer",
    "LocalReward",
    "Replies",
    "Reward",
    "RolloutReward",
    "SSNConfig",
    "SSNModel",
    "SSNReward",
    "SSNTrainer",
    "TaggerTrainer",
    "TokenDiscriminator",
    "TokenDiscriminatorConfig",
    "ValueReward",
    "load_dialogues",
    "load_metric",
    "train_tokenizer",
]

_auto.register()
_booking.register()

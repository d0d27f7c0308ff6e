"""What the recipes that train a generator share."""

from typing import Any

from datasets import Dataset, DatasetDict
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.modeling_generator import ActGenerator, ActGeneratorConfig
from hf_ssn.recipes.run import Run, splits_for
from hf_ssn.recipes.settings import Settings
from hf_ssn.recipes.tokenizers import new_tokenizer
from hf_ssn.training.gan.arguments import DialogueGANArguments
from hf_ssn.training.gan.rewards.base import Reward
from hf_ssn.training.gan.trainer import DialogueGANTrainer
from hf_ssn.training.generator_trainer import GeneratorTrainer
from hf_ssn.training.vector_file import copy_vectors

NO_REPEATS = 3
"""No run of this many tokens comes twice in a reply. Greedy replies would loop, as in "I, I, I, I"."""
TRAINERS = {"likelihood": GeneratorTrainer, "pretraining": DialogueGANTrainer, "adversarial": DialogueGANTrainer}
CONTEXT_SETTINGS = "condition_size condition_dropout context_window max_context_tokens"
"""Those with which a `TokenDiscriminator` reads the context."""


def new_generator(
    settings: Settings, dialogues: Dataset, **labels: Any
) -> tuple[ActGenerator, PreTrainedTokenizerBase]:
    tokenizer = new_tokenizer(settings, dialogues)
    model = ActGenerator(ActGeneratorConfig(vocab_size=len(tokenizer), **labels, **settings["generator"]))
    if vectors := settings["embeddings"].get("vectors"):
        copy_vectors(vectors, tokenizer, model.get_input_embeddings())
    model.generation_config.no_repeat_ngram_size = NO_REPEATS
    if tokenizer.unk_token:
        model.generation_config.suppress_tokens = [tokenizer.unk_token_id]
    return model, tokenizer


def pretrainer(
    run: Run, data: DatasetDict, generator: Generator, tokenizer: PreTrainedTokenizerBase, reward: Reward
) -> DialogueGANTrainer:
    """The trainer of the `pretraining` stage, in which only the reward learns."""
    rate = run.arguments("pretraining").learning_rate
    args = run.arguments("pretraining", DialogueGANArguments, generator_steps=0, discriminator_learning_rate=rate)
    return DialogueGANTrainer(generator, args, reward=reward, processing_class=tokenizer, **splits_for(args, data))

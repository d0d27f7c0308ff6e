"""Registration with the Auto classes and `pipeline`."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)
from transformers.pipelines import PIPELINE_REGISTRY

from .modeling_booking import BookingPolicy, ExperienceDiscriminator, WorldModel
from .modeling_discriminator import TokenDiscriminator
from .modeling_history_discriminator import HistoryDiscriminator
from .modeling_ssn import SSNModel
from .modeling_tagger import ActTagger
from .pipelines import ActPipeline, CoherencePipeline, ReplyPipeline
from .replying import GENERATORS

MODELS = (SSNModel, *GENERATORS, TokenDiscriminator, HistoryDiscriminator, ActTagger)
"""Those that read text."""
ALL_MODELS = (*MODELS, BookingPolicy, WorldModel, ExperienceDiscriminator)


def register() -> None:
    for model in ALL_MODELS:
        AutoConfig.register(model.config_class.model_type, model.config_class)
        AutoModel.register(model.config_class, model)
    for model in MODELS:
        AutoTokenizer.register(model.config_class, PreTrainedTokenizerFast)
    for model in GENERATORS:
        AutoModelForSeq2SeqLM.register(model.config_class, model)
    # AutoModel for all, so that a folder with the wrong kind of model reaches the pipeline's own message.
    PIPELINE_REGISTRY.register_pipeline("dialogue-coherence", CoherencePipeline, AutoModel, type="text")
    PIPELINE_REGISTRY.register_pipeline("dialogue-reply", ReplyPipeline, AutoModel, type="text")
    PIPELINE_REGISTRY.register_pipeline("dialogue-act", ActPipeline, AutoModel, type="text")

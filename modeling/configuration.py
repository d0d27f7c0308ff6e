"""Configs of the models. The default widths suit two CPU cores."""

from dataclasses import field
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from .errors import InputError
from .saving import SavedConfig

FORMAT_VERSION = 1
SAMPLINGS = ("strict", "paper")
CONTEXT_ENCODERS = ("hierarchical", "flat", "attention")


def _any_config() -> SubConfigSpec:
    return SubConfigSpec(AutoConfig, model_type="bert", optional=True)  # The type in the saved config wins.


class VersionedConfig(SavedConfig):
    """What all the models share.

    Args:
        format_version: The checkpoint format. One newer than this package knows is refused.
        provenance: What the model card says of the training data and the results.
    """

    format_version: int = FORMAT_VERSION
    provenance: dict = field(default_factory=dict)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = "AutoConfig") -> None:
        """Nothing: transformers would then save the code its own way, with another `auto_map`."""

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if (found := config_dict.get("model_type", cls.model_type)) != cls.model_type:
            raise InputError(f"Expected a model of the type {cls.model_type!r}, but this one's type is {found!r}.")
        return super().from_dict(config_dict, **kwargs)

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"This checkpoint has format version {self.format_version}, and this hf-ssn reads up to version "
                f"{FORMAT_VERSION}. Upgrade hf-ssn."
            )
        for name, value in vars(self).items():
            if name.endswith("dropout") and not 0 <= value < 1:
                raise InputError(f"{name} must be at least 0 and below 1, not {value}.")
            if name.endswith(("_size", "_tokens", "_window", "_samples", "channels")) and value < 1:
                raise InputError(f"{name} must be at least 1, not {value}.")
        super().__post_init__(**kwargs)


class DialogueConfig(VersionedConfig):
    """What the models that read text share.

    Args:
        context_window: How many of the newest context utterances the model reads.
        max_utterance_tokens: A reply is cut after this many tokens, its end token included.
        initializer_range: Every weight starts uniform between minus and plus this.
    """

    vocab_size: int = 4000
    embedding_size: int = 128
    context_window: int = 10
    max_utterance_tokens: int = 48
    initializer_range: float = 0.08
    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2


class SSNConfig(DialogueConfig):
    """Config of `SSNModel`. LSTM sizes are for one direction.

    Args:
        sampling: "strict", or the "paper" sampling, under which padding and references give away much of the answer.
        score_samples: How many misordered targets, each with its two references, estimate the score of Eq. 5.
        token_dropout: The share of tokens whose embedding is zeroed in training.
        word_loss_weight: The weight, beside Eq. 2, of a training loss for guessing those tokens. The paper has none.
        one_speaker: A pair is its second utterance alone, so that only the replier's turns are read.
        encoder_config: That of a pretrained encoder, which replaces the pair LSTM and adds reply matching. The rest
            apply only with one.
        matching_window: How many of the newest context utterances the matcher reads.
        score_weights: The score is the sigmoid of these times: 1, the matching logit, 1 if the history has an order,
            and the logit of Eq. 5.
    """

    model_type = "ssn"
    sub_configs_defaults: ClassVar = {"encoder_config": _any_config()}

    context_window: int = 21  # The reply's partner and ten pairs of history.
    embedding_size: int = 64
    pair_hidden_size: int = 64
    reasoning_hidden_size: int = 64
    mlp_hidden_size: int = 128
    dropout: float = 0.1
    token_dropout: float = 0.1
    word_loss_weight: float = 0.0
    sampling: str = "strict"
    score_samples: int = 16
    one_speaker: bool = False
    encoder_config: dict | PreTrainedConfig | None = None
    matcher_hidden_size: int = 512
    matching_window: int = 10
    score_weights: list[float] = field(default_factory=lambda: [0.0, 1.0, 0.0, 0.0])

    @property
    def matches_replies(self) -> bool:
        return self.encoder_config is not None

    def __post_init__(self, **kwargs: Any) -> None:
        if self.sampling not in SAMPLINGS:
            raise InputError(f"sampling must be one of {', '.join(SAMPLINGS)}, not {self.sampling!r}.")
        if self.context_window < 3:
            raise InputError(f"An SSN's context_window must be at least 3, not {self.context_window}.")
        super().__post_init__(**kwargs)


class ConditionalConfig(DialogueConfig):
    """What the generator and the discriminator share.

    Args:
        acts: The act names. An act's id is its place in this list, and -1 means no act.
        meta_values: The known values of each meta feature. Any other value counts as unknown.
        max_context_tokens: Only this many of the newest context tokens are read.
        condition_size: The width of the act and meta embeddings.
        condition_dropout: The share of training examples whose meta is hidden, so that "unknown" is learned. The
            generator hides the act as often, which teaches it to reply when none is requested.
    """

    acts: list[str] = field(default_factory=list)
    meta_values: dict[str, list[str]] = field(default_factory=dict)
    max_context_tokens: int = 512
    condition_size: int = 32
    condition_dropout: float = 0.1


class ActGeneratorConfig(ConditionalConfig):
    """Config of `ActGenerator`.

    Args:
        context_encoder: "hierarchical" reads each utterance once for all the contexts that hold it. "flat" is the
            paper's, and reads every context whole. "attention" is "flat" with a decoder that attends to its tokens: the
            seq2seq model of "Self-Supervised Dialogue Learning".
        context_hidden_size: The width of each direction of the BiGRU over the context's tokens.
        encoder_hidden_size: The width of the GRU that reads the BiGRU's output and the conversational floor.
        tie_word_embeddings: Project the decoder's state to `embedding_size` and score it against the embeddings. The
            paper has a separate output matrix, which is slower and needs more data.
    """

    model_type = "act-generator"

    is_encoder_decoder: bool = True
    decoder_start_token_id: int = 1
    context_encoder: str = "hierarchical"
    context_hidden_size: int = 64
    encoder_hidden_size: int = 128
    decoder_hidden_size: int = 256
    tie_word_embeddings: bool = True
    dropout: float = 0.1

    def __post_init__(self, **kwargs: Any) -> None:
        if self.context_encoder not in CONTEXT_ENCODERS:
            raise InputError(
                f"context_encoder must be one of {', '.join(CONTEXT_ENCODERS)}, not {self.context_encoder!r}."
            )
        super().__post_init__(**kwargs)


class TokenDiscriminatorConfig(ConditionalConfig):
    """Config of `TokenDiscriminator`.

    Args:
        kernel_sizes: The width of each convolution over the reply.
        channels: The output channels of each convolution.
        reads_context: Without the context and the meta features, it judges the reply alone.
    """

    model_type = "token-discriminator"

    embedding_size: int = 64
    kernel_sizes: list[int] = field(default_factory=lambda: [2, 3, 4, 5])
    channels: int = 64
    reads_context: bool = True
    dropout: float = 0.4


class HistoryDiscriminatorConfig(DialogueConfig):
    """Config of `HistoryDiscriminator`. Both of its LSTMs have `hidden_size`."""

    model_type = "history-discriminator"

    context_window: int = SSNConfig.context_window
    embedding_size: int = 64
    hidden_size: int = 128
    initializer_range: float = 0.15
    dropout: float = 0.1


class BackboneGeneratorConfig(ConditionalConfig):
    """Config of `BackboneGenerator`. `from_backbone` fills it in.

    Args:
        language_config: That of the pretrained model.
        speaker_words, meta_words, act_words: The ids that spell out, in a prompt, the other speaker and the replier,
            each meta value, and no act and then each act.
    """

    model_type = "act-backbone-generator"
    sub_configs_defaults: ClassVar = {"language_config": _any_config()}

    language_config: dict | PreTrainedConfig | None = None
    max_context_tokens: int = 96
    speaker_words: list[list[int]] = field(default_factory=list)
    meta_words: list[list[int]] = field(default_factory=list)
    act_words: list[list[int]] = field(default_factory=list)


class ActTaggerConfig(DialogueConfig):
    """Config of `ActTagger`. An act's id is its place in `acts`."""

    model_type = "act-tagger"
    sub_configs_defaults: ClassVar = {"encoder_config": _any_config()}

    encoder_config: dict | PreTrainedConfig | None = None
    acts: list[str] = field(default_factory=list)
    context_window: int = 3
    mlp_hidden_size: int = 256
    dropout: float = 0.1

"""What the models' configs share. The default widths suit two CPU cores."""

from dataclasses import field
from typing import Any

from transformers import AutoConfig

from .errors import InputError
from .saving import SavedConfig

FORMAT_VERSION = 2
"""The newest that this code reads. A model is saved with the oldest version that can hold it."""


class VersionedConfig(SavedConfig):
    """What all the models share.

    Args:
        format_version: The checkpoint format. One newer than this package knows is refused.
        provenance: What the model card says of the training data and the results.
    """

    format_version: int = 1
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
        for name in self.sub_configs:
            if isinstance(inner := getattr(self, name), dict):
                setattr(self, name, AutoConfig.for_model(**inner))
        super().__post_init__(**kwargs)


class TextConfig(VersionedConfig):
    """What the models that read text share.

    Args:
        context_window: How many of the newest context utterances the model reads.
        max_utterance_tokens: A reply is cut after this many tokens, its end token included.
    """

    context_window: int = 10
    max_utterance_tokens: int = 48


class DialogueConfig(TextConfig):
    """What the models that have a vocabulary of their own share.

    Args:
        initializer_range: Every weight starts uniform between minus and plus this.
    """

    vocab_size: int = 4000
    embedding_size: int = 128
    initializer_range: float = 0.08
    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2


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

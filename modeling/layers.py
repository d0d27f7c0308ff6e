"""Building blocks that the models share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn
from transformers import initialization as init

from .configuration import ConditionalConfig
from .saving import SavedModel


class DialogueModel(SavedModel):
    """Base of the models that read text."""

    description = "a model that reads text"

    def _init_weights(self, module: nn.Module) -> None:
        # The inherited method skips GRUs and bare parameters, which would leave them as uninitialised memory.
        for parameter in module.parameters(recurse=False):
            init.uniform_(parameter, -self.config.initializer_range, self.config.initializer_range)


class Generator(DialogueModel):
    """Base of this package's own generators. Each has `generate`, which takes the tensors of `encode_prompts`."""

    description = "a generator"
    auto_classes = ("AutoModel", "AutoModelForSeq2SeqLM")

    def read_context(self, *args: Any, **inputs: Any) -> Any:
        """What the model makes of a batch of contexts, whichever acts are then requested."""
        raise NotImplementedError

    def initial_state(self, context: Any, act_ids: Tensor | None, meta_ids: Tensor | None) -> Any:
        """That from which each reply starts."""
        raise NotImplementedError

    def per_token_logps(self, state: Any, reply_ids: Tensor, reply_mask: Tensor) -> Tensor:
        """Each reply token's log-probability [batch, time] in float32, and zero on padding."""
        raise NotImplementedError


@contextmanager
def no_dropout(model: nn.Module) -> Iterator[None]:
    """Switch dropout off and nothing else: cuDNN's recurrent backward pass fails after `model.eval()`."""
    active = [module for module in model.modules() if isinstance(module, nn.Dropout) and module.training]
    for module in active:
        module.eval()
    try:
        yield
    finally:
        for module in active:
            module.train()


class LabelEmbedding(nn.Module):
    """The sum of the embeddings of some labels, where -1 is "unknown". Training hides some rows' labels."""

    def __init__(self, num_labels: int, size: int, dropout: float) -> None:
        super().__init__()
        self.table = nn.Embedding(num_labels + 1, size)
        self.dropout = nn.Dropout(dropout)

    def forward(self, label_ids: Tensor | None, batch_size: int) -> Tensor:
        """[batch], [batch, labels] or None, to [batch, size]."""
        unknown = self.table.weight[0].expand(batch_size, -1)
        if label_ids is None:
            return unknown
        label_ids = label_ids[:, None] if label_ids.dim() == 1 else label_ids
        known = (label_ids >= 0) & (self.dropout(unknown.new_ones(batch_size, 1)) > 0)
        return unknown + (self.table(label_ids + 1) * known[..., None]).sum(dim=1)


def meta_embedding(config: ConditionalConfig) -> LabelEmbedding:
    """One table for the values of all meta features."""
    return LabelEmbedding(sum(map(len, config.meta_values.values())), config.condition_size, config.condition_dropout)

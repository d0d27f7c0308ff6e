"""The scorer that the commands, the reward, the metric and the playground call."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedConfig

from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.devices import CPU_HAS_BFLOAT16, best_device
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.scorer import Scorer, ScoringModel

NOT_OF_THE_SCORES = {"auto_map", "architectures", "provenance", "encoder_config", "backbone_config"}


class CoherenceScorer(Scorer):
    """Scores how coherent chats and their turns are, from 0 to 1. What cannot be judged has the score None.

    Args:
        model: The folder or the Hub id of a trained scorer. By default, the one that comes with the package.
        device: By default, a GPU if there is one.
        revision: The branch, tag or commit of a model on the Hub.
        bf16: Multiply in bfloat16 on a CPU that has it, which is faster and moves scores slightly.

    Example:
        CoherenceScorer().diagnose(["Is the shop open?", "Until six."])
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        device: str | torch.device | None = None,
        *,
        revision: str | None = None,
        bf16: bool = False,
    ) -> None:
        if revision and (model is None or Path(model).exists()):
            raise InputError("Only a model on the Hub has a revision.")
        path = READY if model is None else f"{model}@{revision}" if revision else model
        loaded, tokenizer = load_model(path, ScoringModel)
        if bf16 and not hasattr(loaded, "round_to_bfloat16"):
            raise InputError("bf16 is only for the ready scorer and its kind.")
        super().__init__(loaded.to(device or best_device()), tokenizer)
        self.found_speakers: set[str | None] = set()
        if bf16 and CPU_HAS_BFLOAT16 and loaded.device.type == "cpu":
            self.version += ".bf16"  # Its digest is of the weights before they are rounded.
            loaded.round_to_bfloat16()

    @cached_property
    def version(self) -> str:
        """The package's version, and a digest of the model's weights and settings, as in "0.2.0+1a2b3c4d"."""
        config = self.model.config
        own = config.to_dict().keys() - PreTrainedConfig().to_dict().keys() - NOT_OF_THE_SCORES
        digest = hashlib.sha256(json.dumps({key: getattr(config, key) for key in sorted(own)}).encode())
        for _, weight in sorted(self.model.named_parameters()):
            digest.update(weight.detach().float().cpu().contiguous().numpy().data)
        return f"{version('hf-ssn')}+{digest.hexdigest()[:8]}"

    def score_batch(
        self, batch: Mapping[str, Sequence[Any]], columns: Any = None, speaker: str | None = None
    ) -> dict[str, list[Any]]:
        """The columns that `hf-ssn score --output` adds, for rows that are a dialogue each, in any known format.

        Args:
            columns: As in `load_dialogues`.
            speaker: As in `diagnose`.

        Example:
            dataset.map(scorer.score_batch, batched=True)
        """
        from hf_ssn.scoring.mapping import scored_columns  # It loads `datasets` and every reader.

        return scored_columns(self, batch, columns, speaker)

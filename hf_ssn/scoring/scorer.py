"""The scorer that the commands, the reward, the metric and the playground call."""

from os import PathLike

import torch

from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.loading import best_device, load_model
from hf_ssn.modeling.scorer import Scorer, ScoringModel


class CoherenceScorer(Scorer):
    """Scores how coherent chats and their turns are, from 0 to 1. What cannot be judged has the score None.

    Args:
        model: The folder or the Hub id of a trained scorer. By default, the one that comes with the package.
        device: By default, a GPU if there is one.

    Example:
        CoherenceScorer().diagnose(["Is the shop open?", "Until six."])
    """

    def __init__(self, model: str | PathLike[str] | None = None, device: str | torch.device | None = None) -> None:
        loaded, tokenizer = load_model(READY if model is None else model, ScoringModel)
        super().__init__(loaded.to(device or best_device()), tokenizer)

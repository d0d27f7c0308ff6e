"""The systems that are compared, each as changes to the `acts` recipe, and their training from one checkpoint."""

from pathlib import Path
from typing import Any

from datasets import DatasetDict
from resuming import adversarial_summary, train

PEOPLE, FLOOR, BASELINE = "People", "One fixed sentence", "Likelihood baseline"
CONTROL, SEQGAN, LOCAL = "Likelihood control", "SeqGAN, 10 rollouts", "Local discriminator"
SYSTEMS: dict[str, dict[str, Any]] = {
    CONTROL: {"likelihood_share": 1},
    "Constant reward": {"human_weight": 0, "act_weight": 0, "token_weight": 0},
    SEQGAN: {"rollouts": 10},
    LOCAL: {"likelihood_share": 0.5},
    "Without the human term": {"human_weight": 0},
    "Without the act term": {"act_weight": 0},
    "Without the per-token term": {"token_weight": 0},
    **{f"Likelihood share {share}": {"likelihood_share": share} for share in (0.75, 0.25, 0)},
}


def train_system(name: str, data: DatasetDict, start: Path, folder: Path, size: str, steps: int) -> float:
    """Returns the minutes that an epoch would take. It saves no checkpoints, so that its time is that of one run."""
    changes = {
        "start.generator": str(start / "likelihood/model"),
        "start.discriminator": str(start / "pretraining/model/discriminator"),
        "adversarial": {"max_steps": steps, "save_strategy": "no", "likelihood_share": 0.5, "random_act_share": 0},
    }
    last = adversarial_summary(train("acts", data, folder, size, changes | SYSTEMS[name]))
    return last["train_runtime"] / last["epoch"] / 60

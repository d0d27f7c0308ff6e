"""The systems that are compared, each as changes to the `acts` recipe, and their training from one checkpoint."""

from pathlib import Path
from typing import Any

from datasets import DatasetDict

from benchmarks.papers.parts.resuming import adversarial_summary, train
from hf_ssn.recipes.acts import ACTS
from hf_ssn.recipes.settings import defaults

PEOPLE, FLOOR, BASELINE = "People", "One fixed sentence", "Likelihood baseline"
CONTROL, SEQGAN, LOCAL = "Likelihood control", "SeqGAN, 10 rollouts", "Local discriminator"
RECIPE, RECIPE_CONTROL = "The acts recipe", "The recipe's control"
WITH_BLEU = (FLOOR, BASELINE, CONTROL, SEQGAN, LOCAL)
PAPER = {**defaults(ACTS, "paper")["reward"], "likelihood_share": 0.5, "random_act_share": 0, "context_weight": 0}
TRADE_OFF = {CONTROL: 1, **{f"Any act, likelihood share {share}": share for share in (0.5, 0.25, 0)}}
SYSTEMS: dict[str, dict[str, Any]] = {
    CONTROL: {"likelihood_share": 1},
    "Constant reward": PAPER | {"human_weight": 0, "act_weight": 0, "token_weight": 0},
    SEQGAN: {**{name: value for name, value in PAPER.items() if name != "token_weight"}, "rollouts": 10},
    LOCAL: PAPER,
    "Without the human term": PAPER | {"human_weight": 0},
    "Without the act term": PAPER | {"act_weight": 0},
    "Without the per-token term": PAPER | {"token_weight": 0},
    **{name: {"likelihood_share": share} for name, share in TRADE_OFF.items()},
    RECIPE_CONTROL: {"likelihood_share": 1},
}


def train_system(name: str, data: DatasetDict, start: Path, folder: Path, size: str, steps: int) -> float:
    """Returns the minutes that an epoch would take. It saves no checkpoints, so that its time is that of one run."""
    changes: dict[str, Any] = {"start.generator": str(start / "likelihood/model"), "adversarial.save_strategy": "no"}
    if name == RECIPE_CONTROL:
        steps = adversarial_summary(start)["step"]
    if "swap_share" in SYSTEMS[name]:  # The paper's systems share a discriminator pre-trained by Eq. 7 alone.
        start = train(
            "acts", data, folder.with_name("paper-start"), size, changes | PAPER | {"adversarial.max_steps": 1}
        )
    changes |= {"start.discriminator": str(start / "pretraining/model/discriminator"), "adversarial.max_steps": steps}
    last = adversarial_summary(train("acts", data, folder, size, changes | SYSTEMS[name]))
    return last["train_runtime"] / last["epoch"] / 60

"""The settings of a booking run."""

from dataclasses import dataclass
from typing import Any

from hf_ssn.modeling.errors import InputError, check_shares

AGENTS = ("rule", "dqn", "ddq", "d3q", "d3q-ssn")
GATES = ("interval", "best", "random")
REFERENCE = {
    "exploration": 0.0,
    "discount": 0.9,
    "batch_size": 16,
    "world_batch_size": 16,
    "learning_rate": 1e-3,
}
"""What `reference` changes the defaults to."""


@dataclass(frozen=True)
class BookingSettings:
    """
    Attributes:
        planning_steps: K. An epoch has 10 real transitions and 10 (K - 1) simulated ones, or for `dqn`, 10 K real ones.
        reference: Behave as D3Q's own code does at commit eb9cb05, quirks included: RMSprop and one-step targets that
            bootstrap past the end, in place of Adam and Watkins's Q(lambda); buffers of 2,000; the likeliest simulated
            reply, with rewards of 88 or -44; one pass of the world model's warm start; and a discriminator that never
            sees the reply. The code says where each applies.
        eval_every: Epochs between evaluations, which are greedy, and never feed training. Each is a checkpoint.
        exploration: The share of random actions in training.
        learning_rate: The policy's, which falls linearly to 0, and the world model's.
        fixed_discriminator: Pre-train the discriminator or the SSN after the warm start, and then leave it.
        discriminator_updates: The most that it gets an epoch.
        score_samples: How many target triples estimate an SSN's score.
        gate: `interval` admits scores from 0.45 to 0.55, `best` the highest `keep_share` of them, and `random` as many
            as `interval` would, chosen at random.
        attempts: A gated epoch simulates at most this many times its quota.
    """

    agent: str = "d3q-ssn"
    epochs: int = 300
    planning_steps: int = 5
    seed: int = 0
    reference: bool = False
    exploration: float = 0.15
    discount: float = 0.98
    batch_size: int = 128
    world_batch_size: int = 64
    learning_rate: float = 2e-3
    fixed_discriminator: bool = False
    discriminator_updates: int = 10
    score_samples: int = 4
    gate: str = GATES[0]
    keep_share: float = 0.25
    attempts: int = 10
    eval_every: int = 10
    eval_dialogues: int = 500

    def __post_init__(self) -> None:
        for name, allowed in (("agent", AGENTS), ("gate", GATES)):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}, not {getattr(self, name)!r}.")
        check_shares(self, "exploration", "discount", "keep_share")
        for name, value in vars(self).items():
            if name == "seed" and not 0 <= value < 2**32:
                raise InputError(f"seed must be from 0 to {2**32 - 1}, not {value}.")
            if name not in ("exploration", "discount", "seed") and type(value) in (int, float) and value <= 0:
                raise InputError(f"{name} must be above 0, not {value}.")
        if not self.gated and (self.fixed_discriminator or self.gate != GATES[0]):
            raise InputError(f"Only d3q and d3q-ssn have a discriminator and a gate, and the agent is {self.agent}.")

    @classmethod
    def of(cls, **given: Any) -> "BookingSettings":
        return cls(**(REFERENCE | given if given.get("reference") else given))

    def unused(self) -> dict[str, str]:
        """The settings that this agent never reads, and why."""
        idle = []
        if self.agent == "rule":
            idle += [name for name in vars(self) if name not in ("agent", "seed", "eval_dialogues")]
        if not self.plans:
            idle += ["world_batch_size"]
        if not self.gated:
            idle += ["fixed_discriminator", "discriminator_updates", "gate", "keep_share", "attempts"]
        if self.agent != "d3q-ssn":
            idle += ["score_samples"]
        found = {} if self.gate == "best" else {"keep_share": f"the gate is {self.gate}"}
        if self.planning_steps == 1:
            found |= dict.fromkeys(["gate", "keep_share", "attempts"], "one planning step simulates nothing")
        return found | dict.fromkeys(idle, f"the agent is {self.agent}")

    @property
    def plans(self) -> bool:
        return self.agent not in ("rule", "dqn")

    @property
    def gated(self) -> bool:
        return self.agent.startswith("d3q")

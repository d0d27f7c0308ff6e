"""The settings of a booking run."""

from dataclasses import dataclass, replace
from typing import Any

from hf_ssn.modeling.errors import InputError, check_shares

AGENTS = ("rule", "dqn", "ddq", "d3q", "d3q-ssn")
LEARNERS = ("q", "ppo")
GATES = ("interval", "floor", "best", "random")
REFERENCE = {
    "exploration": 0.0,
    "discount": 0.9,
    "batch_size": 16,
    "world_batch_size": 16,
    "learning_rate": 1e-3,
}
"""What `reference` changes the defaults to."""
PPO = {
    "planning_steps": 50,
    "exploration": 0.25,
    "discount": 1.0,
    "batch_size": 192,
    "learning_rate": 5e-3,
    "discriminator_updates": 4,
    "score_samples": 2,
    "attempts": 5,
}
"""And the learner `ppo`."""
SINCE_FORMAT_2 = ("learner", "updates_as_for", "world_examples", "world_hidden_size", "world_noise")


@dataclass(frozen=True)
class BookingSettings:
    """
    Attributes:
        planning_steps: K. An epoch has 10 real transitions and 10 (K - 1) simulated ones, or for `dqn`, 10 K real ones.
        reference: Behave as D3Q's own code does at commit eb9cb05, quirks included: RMSprop and one-step targets that
            bootstrap past the end, in place of Adam and Watkins's Q(lambda); buffers of 2,000; the likeliest simulated
            reply, with rewards of 88 or -44; one pass of the world model's warm start; and a discriminator that never
            sees the reply. The code says where each applies.
        learner: `q` is the papers'. `ppo` is a policy gradient on K - 1 simulated dialogues an epoch. Its networks read
            what has been said of each slot. Its SSN is small, reads both sides, and learns the order of real dialogues
            too. Its judge is pre-trained, and its gate is `floor`.
        updates_as_for: Take as many gradient steps as an ungated planner with this many planning steps. Otherwise they
            follow the experience that the agent holds.
        world_examples, world_hidden_size, world_noise: To make the world model worse: it learns from only this many
            of the first real transitions, is this wide, and has this share of its replies replaced at random.
        eval_every: Epochs between evaluations, which are greedy, and never feed training. Each is a checkpoint.
        exploration: The share of random actions in training.
        learning_rate: The policy's, which falls linearly to 0, and the world model's.
        fixed_discriminator: Pre-train the discriminator or the SSN after the warm start, and then leave it.
        discriminator_updates: The most that it gets an epoch.
        score_samples: How many target triples estimate an SSN's score.
        gate: `interval` admits scores from 0.45 to 0.55, `floor` any from 0.45, `best` the highest `keep_share` of
            them, and `random` as many as the default gate would, chosen at random.
        attempts: A gated epoch simulates at most this many times its quota. With `ppo`, a reply has this many draws.
    """

    agent: str = "d3q-ssn"
    epochs: int = 300
    planning_steps: int = 5
    seed: int = 0
    reference: bool = False
    learner: str = LEARNERS[0]
    updates_as_for: int | None = None
    world_examples: int | None = None
    world_hidden_size: int = 80
    world_noise: float = 0.0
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
        for name, allowed in (("agent", AGENTS), ("learner", LEARNERS), ("gate", GATES)):
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(allowed)}, not {getattr(self, name)!r}.")
        check_shares(self, "exploration", "discount", "keep_share", "world_noise")
        for name, value in vars(self).items():
            if name == "seed" and not 0 <= value < 2**32:
                raise InputError(f"seed must be from 0 to {2**32 - 1}, not {value}.")
            may_be_zero = name in ("exploration", "discount", "seed", "world_noise")
            if not may_be_zero and type(value) in (int, float) and value <= 0:
                raise InputError(f"{name} must be above 0, not {value}.")
        if self.history and (self.reference or not self.plans or self.planning_steps == 1):
            raise InputError("ppo learns in a world model: it needs ddq, d3q or d3q-ssn, planning, and no reference.")
        if self.updates_as_for and self.updates_as_for < self.planning_steps:
            raise InputError(f"updates_as_for must be at least planning_steps, which is {self.planning_steps}.")
        if not self.gated and (self.fixed_discriminator or self.gate != GATES[0]):
            raise InputError(f"Only d3q and d3q-ssn have a discriminator and a gate, and the agent is {self.agent}.")

    @classmethod
    def of(cls, **given: Any) -> "BookingSettings":
        implied: dict[str, Any] = REFERENCE if given.get("reference") else PPO if given.get("learner") == "ppo" else {}
        settings = cls(**implied | given)
        return replace(settings, gate=settings.usual_gate) if settings.gated and "gate" not in given else settings

    def recorded(self) -> dict[str, Any]:
        """As a run stores them. One of format 1 lacks the later ones, which it had at their defaults."""
        usual = vars(BookingSettings())
        return {name: own for name, own in vars(self).items() if name not in SINCE_FORMAT_2 or own != usual[name]}

    def unused(self) -> dict[str, str]:
        """The settings that this agent never reads, and why."""
        idle = []
        if self.agent == "rule":
            idle += [name for name in vars(self) if name not in ("agent", "seed", "eval_dialogues")]
        if not self.plans:
            idle += [name for name in vars(self) if name.startswith("world_")]
        if not self.gated:
            idle += ["fixed_discriminator", "discriminator_updates", "gate", "keep_share", "attempts"]
        if self.agent != "d3q-ssn":
            idle += ["score_samples"]
        found = {} if self.gate == "best" else {"keep_share": f"the gate is {self.gate}"}
        if self.planning_steps == 1:
            found |= dict.fromkeys(["gate", "keep_share", "attempts"], "one planning step simulates nothing")
        if self.history:
            found |= dict.fromkeys(["updates_as_for"], "the learner is ppo")
        return found | dict.fromkeys(idle, f"the agent is {self.agent}")

    @property
    def history(self) -> bool:
        return self.learner == "ppo"

    @property
    def usual_gate(self) -> str:
        return "floor" if self.history else "interval"

    @property
    def plans(self) -> bool:
        return self.agent not in ("rule", "dqn")

    @property
    def gated(self) -> bool:
        return self.agent.startswith("d3q")

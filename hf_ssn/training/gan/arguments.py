"""The arguments of `DialogueGANTrainer`."""

from dataclasses import dataclass, field

from transformers import TrainingArguments

from hf_ssn.modeling.errors import InputError, check_shares


@dataclass
class DialogueGANArguments(TrainingArguments):
    """`TrainingArguments`, whose steps count the generator's and the discriminator's updates alike."""

    learning_rate: float = field(default=5e-4, metadata={"help": "The generator's learning rate."})
    max_grad_norm: float = field(default=5.0, metadata={"help": "The norm at which gradients are clipped."})
    discriminator_learning_rate: float = field(
        default=1e-3, metadata={"help": "The learning rate of the models within the reward."}
    )
    likelihood_share: float = field(
        default=0.5,
        metadata={"help": "The likelihood's share of the generator's loss: 0 is the policy gradient alone."},
    )
    random_act_share: float = field(
        default=0.0,
        metadata={"help": "The share of sampled replies that are asked for a random act, not the true one."},
    )
    context_weight: float = field(
        default=0.0,
        metadata={"help": "What a token earns for each nat by which its context makes it likelier."},
    )
    num_generations: int = field(
        default=1, metadata={"help": "Samples for each context, each with a request of its own."}
    )
    sample_tokens: int | None = field(
        default=None, metadata={"help": "A generator update samples only this many of a reply's first tokens."}
    )
    distillation_weight: float = field(
        default=0.0,
        metadata={"help": "The weight of a causal generator's divergence from the reference, at each sampled token."},
    )
    act_contrast: float = field(
        default=0.0,
        metadata={"help": "How far the reference's logits are pushed away from those that it gives with no act."},
    )
    lookahead_weight: float = field(
        default=0.0,
        metadata={"help": "How far the reference's logits are moved towards the next tokens that the reward favours."},
    )
    shared_samples: bool = field(
        default=False, metadata={"help": "Whether the discriminator also learns in each generator update."}
    )
    generator_steps: int = field(
        default=1, metadata={"help": "Generator updates in each cycle. With 0, the discriminator is pre-trained."}
    )
    discriminator_steps: int = field(
        default=1, metadata={"help": "Discriminator updates in each cycle. Ignored if the reward does not learn."}
    )

    def __post_init__(self) -> None:
        check_shares(self, "likelihood_share", "random_act_share")
        for name in ("context_weight", "distillation_weight", "act_contrast", "lookahead_weight"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} must be 0 or more, not {getattr(self, name)}.")
        for name in ("num_generations", "sample_tokens"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise InputError(f"{name} must be at least 1, not {count}.")
        steps = self.generator_steps, self.discriminator_steps
        if min(steps) < 0 or not any(steps):
            raise InputError(f"generator_steps and discriminator_steps must be 0 or more, not both 0, but are {steps}.")
        super().__post_init__()

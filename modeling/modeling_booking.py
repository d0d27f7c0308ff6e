"""The networks of "Discriminative Deep Dyna-Q" (Su et al., 2018). They read features of a dialogue, not its text."""

from dataclasses import dataclass, field
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init
from transformers.utils import ModelOutput

from .auto import register
from .cards import Card, model_snippet
from .configuration import VersionedConfig
from .errors import InputError
from .saving import SavedModel

LIMITS = "It has met only the rule-based user of the `hf_ssn/MovieBooking-v0` environment."


class SlotConfig(VersionedConfig):
    """With `slot_features`, the network is a `SlotNetwork`, and not the paper's.

    Args:
        slot_features: For each slot, the places of its features in the input.
        shared_features: Those of the features that belong to no slot.
        slot_outputs: For each output, twice its slot's number, plus 1 for a request. It is -1 with no slot.
    """

    hidden_size: int = 80
    slot_features: list[list[int]] = field(default_factory=list)
    shared_features: list[int] = field(default_factory=list)
    slot_outputs: list[int] = field(default_factory=list)

    def __post_init__(self, **kwargs: Any) -> None:
        self.format_version = max(self.format_version, 2 if self.slot_features else 1)
        super().__post_init__(**kwargs)


class BookingPolicyConfig(SlotConfig):
    model_type = "booking-policy"
    card = Card(
        "Movie-booking policy",
        "It chooses one of 31 actions from the features of a dialogue.",
        LIMITS,
        model_snippet("print(model.act(torch.zeros(model.config.state_size)))"),
    )

    state_size: int = 213
    num_actions: int = 31


class WorldModelConfig(SlotConfig):
    model_type = "booking-world-model"
    card = Card(
        "Movie-booking world model",
        "It predicts the user's reply to an action, the reward, and whether the dialogue ends.",
        LIMITS,
        model_snippet("print(model(torch.zeros(1, model.config.view_size), torch.tensor([19])).reply_logits.argmax())"),
    )

    view_size: int = 270
    num_actions: int = 31
    num_replies: int = 31


class ExperienceDiscriminatorConfig(VersionedConfig):
    model_type = "booking-discriminator"
    card = Card(
        "Movie-booking discriminator",
        "It tells real experience from a world model's.",
        LIMITS,
        model_snippet("print(model(torch.zeros(1, 213), torch.zeros(1, 3, 126), torch.tensor([3])).sigmoid())"),
    )

    state_size: int = 213
    move_size: int = 126
    hidden_size: int = 128


class SlotNetwork(nn.Module):
    """One small network reads every slot, so what is learned of a common slot holds for a rare one.

    A slot's outputs come from its own vector and a summary, of the maximum over the slots and the shared features.
    """

    def __init__(self, config: SlotConfig, slot_outputs: list[int]) -> None:
        super().__init__()
        self.slots, self.facts = len(config.slot_features), len(config.slot_features[0])
        self.inputs = [*(place for own in config.slot_features for place in own), *config.shared_features]
        others = iter(range(2 * self.slots, 2 * self.slots + len(slot_outputs)))
        self.outputs = [next(others) if place < 0 else place for place in slot_outputs]
        width = max(1, config.hidden_size * 2 // 5)
        self.identities = nn.Linear(self.slots, width, bias=False)
        self.reader = nn.Linear(self.facts, width)
        self.summary = nn.Linear(width + len(config.shared_features), config.hidden_size)
        self.own, self.told = nn.Linear(width, width), nn.Linear(config.hidden_size, width)
        self.slot_head, self.other_head = nn.Linear(width, 2), nn.Linear(config.hidden_size, slot_outputs.count(-1))
        self.level = nn.Linear(config.hidden_size, 1)

    def forward(self, features: Tensor) -> Tensor:
        """[..., features] to [..., outputs]."""
        facts, shared = features[..., self.inputs].tensor_split([self.slots * self.facts], dim=-1)
        slots = (self.reader(facts.unflatten(-1, (self.slots, -1))) + self.identities.weight.T).relu()
        summary = self.summary(torch.cat([slots.max(dim=-2).values, shared], dim=-1)).relu()
        of_slots = self.slot_head((self.own(slots) + self.told(summary)[..., None, :]).relu()).flatten(-2)
        return torch.cat([of_slots + self.level(summary), self.other_head(summary)], dim=-1)[..., self.outputs]


class BookingModel(SavedModel):
    def _init_weights(self, module: nn.Module) -> None:
        """PyTorch's own defaults."""
        if isinstance(module, nn.Linear | nn.LSTM):
            bound = (module.in_features if isinstance(module, nn.Linear) else module.hidden_size) ** -0.5
            for parameter in module.parameters():
                init.uniform_(parameter, -bound, bound)


class BookingPolicy(BookingModel):
    """A Q-network, or with a `SlotNetwork`, an actor and its critic."""

    config_class = BookingPolicyConfig
    main_input_name = "states"

    def __init__(self, config: BookingPolicyConfig) -> None:
        super().__init__(config)
        if config.slot_features:
            self.slots = SlotNetwork(config, [*config.slot_outputs, -1])
        else:
            self.hidden = nn.Linear(config.state_size, config.hidden_size)
            self.values = nn.Linear(config.hidden_size, config.num_actions)
        self.post_init()

    def forward(self, states: Tensor) -> Tensor:
        """[..., features] to the value or the logit of each action, [..., actions]."""
        if (width := states.shape[-1]) != self.config.state_size:
            history = f"history={bool(self.config.slot_features)}"
            raise InputError(f"Expected {self.config.state_size} features, not {width}. Make the env with {history}.")
        if self.config.slot_features:
            return self.choices_and_value(states)[0]
        return self.values(self.hidden(states).relu())

    def choices_and_value(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Of a `SlotNetwork`: the actions' logits, and the expected return [...] in units of a success."""
        outputs = self.slots(states)
        return outputs[..., :-1], outputs[..., -1]

    @torch.no_grad()
    def act(self, observation: ArrayLike) -> int | list[int]:
        """The best action for an observation of the environment, or for each of a batch of them."""
        return self(torch.as_tensor(observation, dtype=self.dtype, device=self.device)).argmax(dim=-1).tolist()


@dataclass
class WorldModelOutput(ModelOutput):
    """`rewards` are on the scale of the targets: 1 for success, -1 for failure, and -0.1 for any other step."""

    loss: Tensor | None = None
    reply_logits: Tensor | None = None
    rewards: Tensor | None = None
    done_logits: Tensor | None = None


class WorldModel(BookingModel):
    """Predicts the user's reply to an action, the reward, and whether the dialogue ends."""

    config_class = WorldModelConfig
    main_input_name = "views"

    def __init__(self, config: WorldModelConfig) -> None:
        super().__init__(config)
        if config.slot_features:
            self.slots = SlotNetwork(config, [*config.slot_outputs, -1, -1])
        else:
            self.view_projection = nn.Linear(config.view_size, config.hidden_size)
            self.action_projection = nn.Linear(config.num_actions, config.hidden_size)
            self.hidden = nn.Linear(2 * config.hidden_size, config.hidden_size)
            self.heads = nn.Linear(config.hidden_size, config.num_replies + 2)
        self.post_init()

    def _outputs(self, views: Tensor, actions: Tensor) -> Tensor:
        if self.config.slot_features:  # The history shows the action.
            return self.slots(views)
        chosen = F.one_hot(actions, self.config.num_actions).to(views.dtype)
        hidden = self.hidden(torch.cat([self.view_projection(views), self.action_projection(chosen)], dim=1)).tanh()
        return self.heads(hidden)

    def forward(
        self,
        views: Tensor,
        actions: Tensor,
        replies: Tensor | None = None,
        rewards: Tensor | None = None,
        done: Tensor | None = None,
    ) -> WorldModelOutput:
        """
        Args:
            views: [batch, features], the state after the action as the user sees it, and the slots of the user's goal.
            actions: [batch]. So are the three targets, whose losses are added.
        """
        outputs, loss = self._outputs(views, actions), None
        reply_logits, predicted, done_logits = outputs[:, :-2], outputs[:, -2], outputs[:, -1]
        if replies is not None and rewards is not None and done is not None:
            loss = F.cross_entropy(reply_logits, replies) + F.mse_loss(predicted, rewards)
            loss = loss + F.binary_cross_entropy_with_logits(done_logits, done.to(done_logits.dtype))
        return WorldModelOutput(loss=loss, reply_logits=reply_logits, rewards=predicted, done_logits=done_logits)


class ExperienceDiscriminator(BookingModel):
    """Tells real experience from the world model's, by an LSTM over the moves that starts from the state."""

    config_class = ExperienceDiscriminatorConfig
    main_input_name = "states"

    def __init__(self, config: ExperienceDiscriminatorConfig) -> None:
        super().__init__(config)
        self.start = nn.Linear(config.state_size, config.hidden_size)
        self.lstm = nn.LSTM(config.move_size, config.hidden_size, batch_first=True)
        self.judge = nn.Linear(config.hidden_size, 1)
        self.post_init()

    def forward(self, states: Tensor, moves: Tensor, lengths: Tensor) -> Tensor:
        """[batch, features], right-padded [batch, time, features] and [batch], to the log-odds [batch] of "real"."""
        start = self.start(states)[None]
        outputs = self.lstm(moves, (start, torch.zeros_like(start)))[0]
        return self.judge(outputs[torch.arange(len(lengths)), lengths - 1])[:, 0]


register(BookingPolicy)
register(WorldModel)
register(ExperienceDiscriminator)

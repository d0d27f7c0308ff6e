"""The networks of "Discriminative Deep Dyna-Q" (Su et al., 2018). They read features of a dialogue, not its text."""

from dataclasses import dataclass

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import initialization as init
from transformers.utils import ModelOutput

from .auto import register
from .cards import Card, model_snippet
from .configuration import VersionedConfig
from .saving import SavedModel

LIMITS = "It has met only the rule-based user of the `hf_ssn/MovieBooking-v0` environment."


class BookingPolicyConfig(VersionedConfig):
    model_type = "booking-policy"
    card = Card(
        "Movie-booking policy",
        "It chooses one of 31 actions from the 213 features of a dialogue.",
        LIMITS,
        model_snippet("print(model.act(torch.zeros(213)))"),
    )

    state_size: int = 213
    hidden_size: int = 80
    num_actions: int = 31


class WorldModelConfig(VersionedConfig):
    model_type = "booking-world-model"
    card = Card(
        "Movie-booking world model",
        "It predicts the user's reply to an action, the reward, and whether the dialogue ends.",
        LIMITS,
        model_snippet("print(model(torch.zeros(1, 270), torch.tensor([19])).reply_logits.argmax())"),
    )

    view_size: int = 270
    hidden_size: int = 80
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


class BookingModel(SavedModel):
    def _init_weights(self, module: nn.Module) -> None:
        """PyTorch's own defaults."""
        if isinstance(module, nn.Linear | nn.LSTM):
            bound = (module.in_features if isinstance(module, nn.Linear) else module.hidden_size) ** -0.5
            for parameter in module.parameters():
                init.uniform_(parameter, -bound, bound)


class BookingPolicy(BookingModel):
    """A Q-network."""

    config_class = BookingPolicyConfig
    main_input_name = "states"

    def __init__(self, config: BookingPolicyConfig) -> None:
        super().__init__(config)
        self.hidden = nn.Linear(config.state_size, config.hidden_size)
        self.values = nn.Linear(config.hidden_size, config.num_actions)
        self.post_init()

    def forward(self, states: Tensor) -> Tensor:
        """[..., features] to the value of each action, [..., actions]."""
        return self.values(self.hidden(states).relu())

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
        self.view_projection = nn.Linear(config.view_size, config.hidden_size)
        self.action_projection = nn.Linear(config.num_actions, config.hidden_size)
        self.hidden = nn.Linear(2 * config.hidden_size, config.hidden_size)
        self.heads = nn.Linear(config.hidden_size, config.num_replies + 2)
        self.post_init()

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
        chosen = F.one_hot(actions, self.config.num_actions).to(views.dtype)
        hidden = self.hidden(torch.cat([self.view_projection(views), self.action_projection(chosen)], dim=1)).tanh()
        outputs, loss = self.heads(hidden), None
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

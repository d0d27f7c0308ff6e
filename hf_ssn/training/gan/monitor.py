"""What adversarial training logs, and its warning of collapse."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from statistics import fmean

import torch
from torch import Tensor

from hf_ssn.metrics.distinct import distinct_n
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import Reward

logger = logging.getLogger(__name__)

RECENT_REPLIES = 256
LOGGED_SAMPLES = 3
COLLAPSE_RATIO = 0.25


class Monitor:
    """Gathers figures between one log entry and the next."""

    def __init__(self, reward: Reward) -> None:
        self.rewards = [module for module in reward.modules() if isinstance(module, Reward)]
        self.values: dict[str, list[Tensor]] = defaultdict(list)
        self.recent: deque[tuple[Replies, Replies]] = deque()

    def see(self, real: Replies, generated: Replies) -> None:
        self.values["replies/length"].append(generated.mask.sum(dim=1).float().mean())
        self.recent.append((real, generated))  # Only those that are left at the next entry get decoded.
        while (
            sum(len(replies.prompts) for replies, _ in self.recent) - len(self.recent[0][0].prompts) >= RECENT_REPLIES
        ):
            self.recent.popleft()

    def record(self, losses: Mapping[str, Tensor]) -> None:
        """Take a step's losses, and whatever the rewards have logged in it."""
        seen: Counter[str] = Counter()
        for logs in (losses, *(reward.logs for reward in self.rewards)):
            for name, value in logs.items():
                seen[name] += 1  # Two rewards of one kind keep separate curves.
                self.values[name if seen[name] == 1 else f"{name}_{seen[name]}"].append(value.detach())
        for reward in self.rewards:
            reward.logs.clear()

    def figures(self) -> dict[str, float]:
        """The means since the last call, and the variety of the latest replies."""
        figures = {
            name: fmean(torch.stack([own.float() for own in values]).tolist())
            for name, values in sorted(self.values.items())
        }
        self.values.clear()
        figures |= {f"trust/{own.name}": own.trust() for own in self.rewards if own.evidence and own.learns}
        references, replies = (
            [text for batch in self.recent for text in batch[side].texts][-RECENT_REPLIES:] for side in (0, 1)
        )
        # People's replies set the standard: in some corpora most of them are "Uh-huh."
        if len(set(replies)) < COLLAPSE_RATIO * len(set(references)):
            count = max(Counter(replies).values())
            logger.warning(
                f"The generator may have collapsed: its last {len(replies)} replies hold {len(set(replies))} different "
                f"ones, and {count} are the same. Raise likelihood_share or lower learning_rate."
            )
        return figures | {f"replies/distinct_{n}": distinct_n(replies, n) for n in (1, 2)}

    def show_samples(self, with_acts: bool) -> None:
        """On the logger alone, and without their contexts: a run's files hold no text of the user's."""
        latest = [pair for _, batch in self.recent for pair in zip(batch.prompts, batch.texts, strict=True)]
        for prompt, reply in latest[-LOGGED_SAMPLES:]:
            logger.info(f"Sample: [{prompt.act}] {reply!r}" if with_acts else f"Sample: {reply!r}")

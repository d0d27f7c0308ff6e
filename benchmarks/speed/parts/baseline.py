"""Both papers as a good engineer would write them in an afternoon, with stock modules and fused Adam.

Batches are sorted by length, only real tokens are projected, sampling drops the rows that have ended, and a dialogue's
pairs are encoded once. The layers are copies of the product's, so both sides start from the same weights. Batches
come ready-made, so the baseline pays nothing for data.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hf_ssn import ActGenerator, SSNModel, TokenDiscriminator

Batch = dict[str, Tensor]
PAD, START, END = 0, 1, 2
JUDGED_TOGETHER = 64


def _batch_first(trained: nn.RNNBase) -> nn.RNNBase:
    layer = deepcopy(trained)
    layer.batch_first = True
    layer.flatten_parameters()
    return layer


class Generator(nn.Module):
    def __init__(self, trained: ActGenerator) -> None:
        super().__init__()
        self.limit = trained.config.max_utterance_tokens
        self.embeddings, self.bridge = deepcopy(trained.encoder.embeddings), deepcopy(trained.bridge)
        self.acts, self.meta = deepcopy(trained.act_embedding), deepcopy(trained.meta_embedding)
        self.context_gru, self.gru = _batch_first(trained.encoder.context_gru), _batch_first(trained.encoder.gru)
        self.decoder, self.head = _batch_first(trained.decoder), deepcopy(trained.head)
        self.head.bias = deepcopy(trained.token_bias)

    def encode(self, batch: Batch) -> Tensor:
        """The decoder's first state, [1, batch, hidden]."""
        tokens, _ = self.context_gru(self.embeddings(batch["input_ids"]))
        states, _ = self.gru(torch.cat([tokens, F.one_hot(batch["floor_ids"], 2)], dim=-1))
        last = states[torch.arange(len(states)), batch["attention_mask"].sum(dim=1) - 1]
        conditions = [self.meta(batch["meta_ids"], len(last)), self.acts(batch["act_ids"], len(last))]
        return self.bridge(torch.cat([last, *conditions], dim=-1))[None]

    def states(self, state: Tensor, ids: Tensor) -> Tensor:
        """[batch, time, hidden]: the one from which each token is drawn."""
        return self.decoder(self.embeddings(F.pad(ids[:, :-1], (1, 0), value=START)), state)[0]

    def logps(self, state: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        return -F.cross_entropy(self.head(self.states(state, ids)[mask]), ids[mask], reduction="none")

    def likelihood_loss(self, state: Tensor, labels: Tensor) -> Tensor:
        return -self.logps(state, labels.clamp(min=PAD), labels >= 0).mean()

    @torch.no_grad()
    def complete(self, state: Tensor, ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Sample on after the first `lengths` of `ids` [rows, time]. The `state` has read all but the last of those."""
        rows = torch.arange(len(ids), device=ids.device)
        tokens, places = F.pad(ids, (1, 0), value=START)[rows, lengths], lengths
        ids = F.pad(ids, (0, self.limit - ids.shape[1]))
        while len(kept := ((tokens != END) & (places < self.limit)).nonzero()[:, 0]):
            rows, places = rows[kept], places[kept]
            _, state = self.decoder(self.embeddings(tokens[kept, None]), state[:, kept])
            cdf = self.head(state[0]).softmax(dim=-1).cumsum(dim=-1)
            tokens = torch.searchsorted(cdf, torch.rand_like(cdf[:, :1]))[:, 0].clamp(max=cdf.shape[1] - 1)
            ids[rows, places], places = tokens, places + 1
        mask = F.pad(ids == END, (1, -1)).cumsum(dim=1) == 0
        longest = int(mask.sum(dim=1).max())
        return (ids * mask)[:, :longest], mask[:, :longest]

    @torch.no_grad()
    def complete_naively(self, state: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        """As the usual public code does: all rows go on after the prefix `ids` until the last has ended."""
        inputs, ended = F.pad(ids, (1, 0), value=START), (ids == END).any(dim=1, keepdim=True)
        while ids.shape[1] < self.limit and not ended.all():
            _, state = self.decoder(self.embeddings(inputs), state)
            inputs = torch.multinomial(self.head(state[0]).softmax(dim=-1), 1).masked_fill(ended, PAD)
            ids, ended = torch.cat([ids, inputs], dim=1), ended | (inputs == END)
        return ids, F.pad(ids == END, (1, -1)).cumsum(dim=1) == 0

    def sample(self, state: Tensor) -> tuple[Tensor, Tensor]:
        none = torch.zeros(state.shape[1], dtype=torch.long, device=state.device)
        return self.complete(state, none[:, None], none)


class Discriminator(nn.Module):
    def __init__(self, trained: TokenDiscriminator) -> None:
        super().__init__()
        self.layers = nn.ModuleDict(deepcopy(dict(trained.named_children())))

    def forward(self, batch: Batch, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The global, act and per-token logits."""
        layers: Any = self.layers
        context, real = batch["input_ids"], batch["attention_mask"].bool()
        newest = real & ((context == END).flip(1).cumsum(1).flip(1) <= 1)
        spans = torch.stack([real, newest], dim=1).float()
        means = spans @ layers.embeddings(context) / spans.sum(dim=2, keepdim=True)
        meta = layers.context_summary.meta_embedding(batch["meta_ids"], len(ids))
        summary = layers.context_summary.projection(torch.cat([means.flatten(1), meta], dim=-1))

        reply = (layers.embeddings(ids) * mask[..., None]).transpose(1, 2)
        convolved = [c(F.pad(reply, (c.kernel_size[0] // 2, (c.kernel_size[0] - 1) // 2))) for c in layers.convolutions]
        alone = torch.cat(convolved, dim=1).transpose(1, 2).masked_fill(~mask.bool()[..., None], -torch.inf)
        features, largest = F.relu(alone + summary[:, None]), alone.max(dim=1).values
        pooled, pooled_alone = (layers.dropout(F.relu(values)) for values in (largest + summary, largest))
        hidden = F.relu(layers.token_hidden(features) + layers.requested_act(batch["act_ids"], len(ids))[:, None])
        return layers.global_head(pooled)[:, 0], layers.act_head(pooled_alone), layers.token_head(hidden)[..., 0]

    @torch.no_grad()
    def rewards(self, batch: Batch, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The whole replies' [batch] and the tokens' own [batch, time]."""
        human, acts, tokens = self(batch, ids, mask)
        return human.sigmoid() + acts.softmax(dim=-1).gather(1, batch["act_ids"][:, None])[:, 0], tokens.sigmoid()

    def loss(self, batch: Batch, ids: Tensor, mask: Tensor, is_human: bool) -> Tensor:
        human, acts, tokens = self(batch, ids, mask)
        whole, local = (
            F.binary_cross_entropy_with_logits(x, torch.full_like(x, is_human)) for x in (human, tokens[mask])
        )
        return (whole + local) / 2 + (F.cross_entropy(acts, batch["act_ids"]) if is_human else 0)


class Training:
    """Algorithm 1."""

    def __init__(self, generator: ActGenerator, discriminator: TokenDiscriminator, learning_rate: float) -> None:
        self.generator, self.discriminator = Generator(generator).train(), Discriminator(discriminator).train()
        networks = (self.generator, self.discriminator)
        self.optimizers = {own: torch.optim.Adam(own.parameters(), learning_rate, fused=True) for own in networks}

    def update(self, network: Generator | Discriminator, loss: Tensor) -> None:
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        self.optimizers[network].step()
        self.optimizers[network].zero_grad()

    def likelihood_step(self, batch: Batch, bf16: bool = False) -> None:
        with torch.autocast(batch["labels"].device.type, torch.bfloat16, enabled=bf16):
            loss = self.generator.likelihood_loss(self.generator.encode(batch), batch["labels"])
        self.update(self.generator, loss)

    def generator_step(self, batch: Batch) -> None:
        state = self.generator.encode(batch)
        ids, mask = self.generator.sample(state)
        whole, local = self.discriminator.rewards(batch, ids, mask)
        rewards = (whole[:, None] + local)[mask]
        policy_loss = -((rewards - rewards.mean()) * self.generator.logps(state, ids, mask)).mean()
        self.update(self.generator, (policy_loss + self.generator.likelihood_loss(state, batch["labels"])) / 2)

    def discriminator_step(self, batch: Batch) -> None:
        with torch.no_grad():
            generated = self.generator.sample(self.generator.encode(batch))
        real = batch["labels"].clamp(min=PAD), batch["labels"] >= 0
        loss = self.discriminator.loss(batch, *real, True) + self.discriminator.loss(batch, *generated, False)
        self.update(self.discriminator, loss)

    @torch.no_grad()
    def rollout(self, batch: Batch, state: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        """One completion of every prefix, all at once, and its score: [tokens]."""
        rows, steps = mask.nonzero().unbind(dim=1)
        whole, real = self.generator.complete(self.generator.states(state, ids)[mask][None], ids[rows], steps + 1)
        scores, lengths = torch.zeros(len(rows), device=ids.device), real.sum(dim=1)
        for own in lengths.argsort().split(JUDGED_TOGETHER):
            conditions, longest = {name: value[rows[own]] for name, value in batch.items()}, lengths[own[-1]]
            scores[own] = self.discriminator.rewards(conditions, whole[own, :longest], real[own, :longest])[0]
        return scores

    def textbook_rollout(self, batch: Batch, state: Tensor, ids: Tensor) -> Tensor:
        """The same, one prefix after another, as the second paper's claim assumes: [batch, time]."""
        completions = (self.generator.complete_naively(state, ids[:, : step + 1]) for step in range(ids.shape[1]))
        return torch.stack([self.discriminator.rewards(batch, *whole)[0] for whole in completions], dim=1)


def ssn_scorer(trained: SSNModel) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """Turns' scores from the padded tokens of a dialogue's pairs, their lengths, and [turns, samples, 3, 3] rows."""
    embeddings, reasoning, mlp = trained.pair_encoder.embeddings, trained.reasoning, trained.mlp
    lstm = _batch_first(trained.pair_encoder.lstm)

    @torch.no_grad()
    def score(ids: Tensor, lengths: Tensor, samples: Tensor) -> Tensor:
        onward, backward = lstm(embeddings(ids))[0].chunk(2, dim=-1)
        pairs = torch.cat([onward[torch.arange(len(ids)), lengths - 1], backward[:, 0]], dim=-1)
        distinct, places = samples.view(-1, 3).unique(dim=0, return_inverse=True)
        triples = reasoning(pairs[distinct])[0].max(dim=1).values[places]
        return mlp(triples.view(*samples.shape[:2], -1)).sigmoid().mean(dim=(1, 2))

    return score

"""The token-level discriminator as a reward."""

from bisect import bisect_left

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import PreTrainedTokenizerBase

from hf_ssn.modeling.encoding import encode_replies, pad, to_device
from hf_ssn.modeling.errors import InputError
from hf_ssn.modeling.modeling_discriminator import TokenDiscriminator, encode_conditions
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards.base import ModelReward
from hf_ssn.training.gan.rewards.evidence import Evidence
from hf_ssn.training.processes import summed

OTHER_TOKENIZER = (
    "lookahead_weight needs a discriminator that has the generator's tokenizer. Train one, or set it to 0."
)


def _token_ends(tokenizer: PreTrainedTokenizerBase, ids: list[int]) -> list[int]:
    """How many characters other than spaces the text has after each token. The end token counts as one more."""
    prefixes = tokenizer.decode([ids[: n + 1] for n in range(len(ids))], skip_special_tokens=True)
    return [
        len("".join(text.split())) + (token == tokenizer.eos_token_id)
        for token, text in zip(ids, prefixes, strict=True)
    ]


def with_swaps(ids: Tensor, mask: Tensor, share: float) -> Tensor:
    """The new tokens are drawn from the batch, so that a token's frequency does not give it away."""
    others = ids[mask][torch.randint_like(ids, int(mask.sum()))]
    return torch.where(torch.rand(ids.shape, device=ids.device) < share, others, ids)


class LocalReward(ModelReward):
    """Section III-E of "An Efficient Policy Gradient Method for Conditional Dialogue Generation".

    In one pass, each token gets P(the reply is human) + P(the reply has the requested act) + P(this token is human).
    A whole reply's `score` is the first two, as in Eq. 4. The loss is Eq. 7.

    The act head leans to the common acts. With `balance_acts`, its probabilities are divided by each act's count in the
    discriminator's updates, so that a rare act can earn as much as any.

    Eq. 6 gives all of a reply's tokens one label, which teaches little about where a reply went wrong. With
    `swap_share`, that share of people's tokens is swapped for others, and the per-token head also learns to find them.

    The discriminator may have another tokenizer than the generator. Each token then takes the per-token term of the
    discriminator's token that holds its last character.

    Example:
        reward = LocalReward(discriminator, tokenizer, act_weight=2.0)
    """

    name = "local"
    model_class = TokenDiscriminator
    folder = "discriminator"
    act_counts: Tensor

    def __init__(
        self,
        model: TokenDiscriminator,
        tokenizer: PreTrainedTokenizerBase,
        *,
        human_weight: float = 1.0,
        act_weight: float = 1.0,
        token_weight: float = 1.0,
        balance_acts: bool = False,
        swap_share: float = 0.0,
    ) -> None:
        super().__init__(model, tokenizer)
        self.human_weight, self.act_weight, self.token_weight = human_weight, act_weight, token_weight
        self.balance_acts, self.swap_share = balance_acts, swap_share
        self.register_buffer("act_counts", torch.ones(model.act_head.out_features, device=model.device))
        self._shares_vocabulary: dict[PreTrainedTokenizerBase, bool] = {}
        if not (act_weight and model.config.acts):  # The act term is sound however human the replies seem.
            self.evidence = Evidence()

    def _own_tokens(self, replies: Replies) -> tuple[Tensor, Tensor]:
        """The replies in the discriminator's vocabulary."""
        if replies.tokenizer not in self._shares_vocabulary:
            self._shares_vocabulary[replies.tokenizer] = replies.tokenizer.get_vocab() == self.tokenizer.get_vocab()
        if self._shares_vocabulary[replies.tokenizer]:
            return replies.ids, replies.mask
        ids, mask = encode_replies(self.tokenizer, self.model.config, replies.texts)
        return ids.to(replies.ids.device), mask.to(replies.mask)

    def _conditions(self, replies: Replies) -> dict[str, Tensor]:
        distinct = {id(prompt): prompt for prompt in replies.prompts}  # Rollouts hold each one hundreds of times.
        conditions = encode_conditions(self.tokenizer, self.model.config, list(distinct.values()))
        places = {key: place for place, key in enumerate(distinct)}
        rows = torch.tensor([places[id(prompt)] for prompt in replies.prompts], device=replies.ids.device)
        return {name: tensor[rows] for name, tensor in to_device(conditions, rows.device).items()}

    def _judge(self, replies: Replies, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The whole replies' rewards [batch], and each token's P(human) [batch, time]."""
        conditions = self._conditions(replies)
        output, act_ids = self.model(ids, mask, **conditions), conditions["act_ids"]
        human = output.logits.float().sigmoid()
        act_logits = output.act_logits.float() - self.act_counts.log()
        # With no act requested, every reply has the right one.
        act = act_logits.softmax(dim=-1).gather(1, act_ids.clamp(min=0)[:, None])[:, 0]
        act = act.masked_fill(act_ids < 0, 1.0)
        self.logs |= {"reward/human": human.mean(), "reward/act": act.mean()}
        return self.human_weight * human + self.act_weight * act, output.token_logits.float().sigmoid()

    def score(self, replies: Replies) -> Tensor:
        return self._judge(replies, *self._own_tokens(replies))[0]

    def per_token(self, replies: Replies) -> Tensor:
        ids, mask = self._own_tokens(replies)
        whole, local = self._judge(replies, ids, mask)
        if ids is not replies.ids:
            local = local.gather(1, self._alignment(replies, ids, mask))
        self.logs["reward/token"] = replies.mean(local).mean()
        return whole[:, None] + self.token_weight * local

    def lookahead(self, replies: Replies, candidates: Tensor) -> Tensor:
        """The log-probability of the requested act, were the reply so far to go on with the candidate."""
        if self._own_tokens(replies)[0] is not replies.ids:
            raise InputError(OTHER_TOKENIZER)
        known, act_ids = candidates < self.model.config.vocab_size, self._conditions(replies)["act_ids"]
        worths, (rows, steps) = torch.zeros_like(candidates, dtype=torch.float32), replies.mask.nonzero().unbind(dim=1)
        for step in range(replies.mask.shape[1]):
            if not len(tokens := ((steps == step) & (act_ids[rows] >= 0)).nonzero()[:, 0]):
                continue
            before = replies.ids[rows[tokens], None, :step].expand(-1, candidates.shape[1], -1)
            ids = torch.cat([before, (candidates * known)[tokens, :, None]], dim=2)
            logits = self.model(ids.flatten(end_dim=1)).act_logits.float() - self.act_counts.log()
            logps = logits.log_softmax(dim=1).unflatten(0, ids.shape[:2])
            worths[tokens] = logps[torch.arange(len(tokens)), :, act_ids[rows[tokens]]]
        return worths

    def _alignment(self, replies: Replies, ids: Tensor, mask: Tensor) -> Tensor:
        """For each of the generator's tokens, the place of its counterpart among `ids`: [batch, time]."""
        places = []
        on_host = (part.cpu() for part in (ids, mask, replies.ids, replies.mask))
        for own_ids, own_mask, their_ids, their_mask in zip(*on_host, strict=True):
            own = _token_ends(self.tokenizer, own_ids[own_mask].tolist())
            theirs = _token_ends(replies.tokenizer, their_ids[their_mask].tolist())
            places.append([min(bisect_left(own, end), len(own) - 1) for end in theirs])
        return _widen(pad(places, 0)[0], replies.ids.shape[1]).to(ids.device)

    def _swap_loss(self, ids: Tensor, mask: Tensor, conditions: dict[str, Tensor]) -> Tensor:
        swapped = with_swaps(ids, mask := mask.bool(), self.swap_share)
        logits = self.model(swapped, mask, **conditions).token_logits
        return F.binary_cross_entropy_with_logits(logits[mask].float(), (swapped == ids)[mask].float())

    def loss(self, real: Replies, generated: Replies) -> Tensor:
        tokens = [self._own_tokens(real), self._own_tokens(generated)]
        width = max(ids.shape[1] for ids, _ in tokens)
        ids, mask = (torch.cat([_widen(part, width) for part in parts]) for parts in zip(*tokens, strict=True))
        once = self._conditions(real)
        conditions = {name: torch.cat([tensor, tensor]) for name, tensor in once.items()}
        is_human = torch.arange(len(ids), device=ids.device) < len(real.ids)
        output = self.model(ids, mask, labels=is_human, **conditions)
        if self.evidence:
            self.evidence.see(*output.logits.chunk(2))
        if self.balance_acts:
            known = F.one_hot(conditions["act_ids"][is_human] + 1, 1 + len(self.act_counts))[:, 1:]
            self.act_counts += summed(known.sum(dim=0))

        self.logs["discriminator/loss"] = output.loss.detach()
        self.logs["discriminator/accuracy"] = ((output.logits > 0) == is_human).float().mean()
        if (labelled := is_human & (conditions["act_ids"] >= 0)).any():
            right = output.act_logits.argmax(dim=-1) == conditions["act_ids"]
            self.logs["discriminator/act_accuracy"] = right[labelled].float().mean()
        return output.loss + self._swap_loss(*tokens[0], once) if self.swap_share else output.loss


def _widen(rows: Tensor, width: int) -> Tensor:
    return F.pad(rows, (0, width - rows.shape[1]))

from dataclasses import replace
from itertools import product
from math import log

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from hf_ssn import (
    ConstantReward,
    FunctionReward,
    LocalReward,
    Reward,
    RolloutReward,
    SSNReward,
    StockPhraseReward,
    load_dialogues,
)
from hf_ssn.modeling.encoding import encode_replies
from hf_ssn.modeling.modeling_discriminator import encode_conditions
from hf_ssn.modeling.order import adversarial_loss
from hf_ssn.modeling.scorer import Scorer
from hf_ssn.training.gan.replies import Replies

TEXTS = ["Yes.", "I would like a large tea, please.", "Small or large?"]
OTHER_TEXTS = ["tea tea", "", "The the the bike?"]
END = 2


def length(replies, **kwargs):
    return [len(reply) for reply in replies]


@pytest.fixture
def rewards(discriminator, make_discriminator, ssn, tokenizer, other_tokenizer):
    return {
        "local": LocalReward(discriminator, tokenizer),
        "other_tokenizer": LocalReward(make_discriminator(vocab_size=len(other_tokenizer)), other_tokenizer),
        "ssn": SSNReward(ssn, tokenizer),
        "function": FunctionReward(length),
        "constant": ConstantReward(2),
    }


def test_local_reward_is_the_sum_of_three_probabilities(discriminator, tokenizer, prompts, make_replies):
    replies, conditions = make_replies(TEXTS), encode_conditions(tokenizer, discriminator.config, prompts)
    output = discriminator(replies.ids, replies.mask, **conditions)
    whole = output.logits.sigmoid() + 2 * output.act_logits.softmax(dim=-1)[range(3), [1, 0, 2]]
    reward = LocalReward(discriminator, tokenizer, act_weight=2, token_weight=3)
    assert_close(reward.score(replies), whole)
    assert_close(reward(replies), (whole[:, None] + 3 * output.token_logits.sigmoid()) * replies.mask)


def test_balancing_divides_each_acts_probability_by_its_count(discriminator, tokenizer, prompts, make_replies):
    reward = LocalReward(discriminator, tokenizer, human_weight=0, balance_acts=True)
    seen = make_replies(TEXTS, [prompts[0], prompts[0], replace(prompts[1], act=None)])
    reward.loss(seen, seen)
    replies = make_replies(TEXTS)
    odds = discriminator(replies.ids, replies.mask).act_logits.softmax(dim=-1)
    odds[:, 1] /= 3  # Seen twice, and every count starts at one.
    assert_close(reward.score(replies), F.normalize(odds, p=1)[range(3), [1, 0, 2]])


def test_swaps_teach_the_per_token_head_where_a_reply_went_wrong(discriminator, tokenizer, make_replies):
    reward, replies = LocalReward(discriminator, tokenizer, swap_share=0.2), make_replies(TEXTS)
    torch.nn.init.normal_(discriminator.get_input_embeddings().weight)
    optimizer = torch.optim.Adam(reward.parameters(), 0.02)
    for _ in range(150):
        reward.loss(replies, replies).backward()  # Eq. 7 can learn nothing from two equal sides.
        optimizer.step()
        optimizer.zero_grad()
    row = int(replies.mask.sum(dim=1).argmax())
    ids = replies.ids.clone()
    ids[row, 2] = ids[row, 0]
    assert reward.eval()(replace(replies, ids=ids))[row, replies.mask[row].bool()].argmin() == 2


def test_with_another_tokenizer_a_token_gets_the_reward_of_its_last_character(
    rewards, tokenizer, other_tokenizer, prompts, make_replies
):
    reward, text = rewards["other_tokenizer"], TEXTS[1]
    replies = make_replies([text], prompts[:1])
    ids, mask = encode_replies(other_tokenizer, reward.model.config, [text])
    assert ids.shape[1] > replies.ids.shape[1]
    local = reward.model(ids, mask, **encode_conditions(other_tokenizer, reward.model.config, prompts[:1])).token_logits

    ends = [end for _, end in tokenizer(text, return_offsets_mapping=True).offset_mapping[:-1]]
    places = [other_tokenizer(text).char_to_token(end - 1) for end in ends] + [-1]
    assert_close(reward(replies)[0], reward.score(replies) + local[0, places].sigmoid())


@pytest.mark.parametrize("name", ["local", "other_tokenizer", "ssn", "function", "constant"])
def test_nothing_after_the_end_token_changes_a_reward_or_its_loss(rewards, make_replies, name):
    reward, real, clean = rewards[name], make_replies(OTHER_TEXTS), make_replies(TEXTS)
    mask = F.pad(clean.mask, (0, 3))
    noisy = replace(clean, ids=F.pad(clean.ids, (0, 3)).masked_fill(~mask, 77), mask=mask)
    assert noisy.texts == TEXTS
    assert_close(reward(noisy), F.pad(reward(clean), (0, 3)))
    if reward.learns:
        losses = [(torch.manual_seed(0), reward.loss(real, generated))[1] for generated in (clean, noisy)]
        assert_close(*losses)


@pytest.mark.parametrize("name", ["local", "other_tokenizer", "ssn", "function"])
def test_permuting_rows_permutes_rewards(rewards, prompts, make_replies, name):
    reversed_rewards = rewards[name](make_replies(TEXTS[::-1], prompts[::-1]))
    assert_close(reversed_rewards.flip(0), rewards[name](make_replies(TEXTS)))


def test_a_weighted_sum_adds_rewards_and_the_losses_of_those_that_learn(rewards, make_replies):
    local, ssn, function = rewards["local"], rewards["ssn"].requires_grad_(False), rewards["function"]
    total, real, replies = 2 * (local + 0.5 * ssn) + function * 0.1, make_replies(OTHER_TEXTS), make_replies(TEXTS)
    assert_close(total(replies), 2 * local(replies) + ssn(replies) + 0.1 * function(replies))
    assert_close(total.score(replies), 2 * local.score(replies) + ssn.score(replies) + 0.1 * function.score(replies))
    assert_close(total.loss(real, replies), local.loss(real, replies))


def test_a_function_gets_text_and_must_return_a_number_a_reply(prompts, make_replies):
    seen = {}
    FunctionReward(lambda **kwargs: seen.update(kwargs) or [0, 1, 2])(make_replies(TEXTS))
    assert seen == {"contexts": [p.context for p in prompts], "replies": TEXTS, "acts": [p.act for p in prompts]}
    for result in (None, [1.0], [1.0, None, 2.0], [1.0, float("nan"), 2.0]):
        with pytest.raises(ValueError, match="one finite number for each of the 3 replies"):
            FunctionReward(lambda result=result, **kwargs: result)(make_replies(TEXTS))


def test_ssn_reward_is_the_coherence_score_or_a_constant_where_there_is_none(
    rewards, ssn, tokenizer, prompts, make_replies
):
    dialogues = [[*prompt.context, text] for prompt, text in zip(prompts, TEXTS, strict=True)]
    unjudged, *scores = Scorer(ssn, tokenizer).score_replies(dialogues)
    assert unjudged is None
    assert rewards["ssn"](make_replies(TEXTS))[:, 0].tolist() == pytest.approx([0.5, *scores])
    assert rewards["ssn"](make_replies([""] * 3))[:, 0].tolist() == [0] * 3


def test_adversarial_loss_takes_the_log_of_the_mean_probability():
    loss = adversarial_loss(torch.tensor([[0.9, 0.5]]).logit(), torch.tensor([[0.1, 0.3]]).logit())
    assert loss.item() == pytest.approx(-log(0.7) - log(1 - 0.2))


def test_ssn_loss_keeps_the_order_loss_running_and_survives_short_contexts(rewards, prompts, make_replies):
    reward = rewards["ssn"]
    loss = reward.loss(make_replies(TEXTS), make_replies(OTHER_TEXTS))
    assert reward.logs["ssn/order_loss"] > 0
    assert_close(loss, reward.logs["ssn/adversarial_loss"] + reward.logs["ssn/order_loss"])
    short = make_replies(["Yes."], prompts[:1])
    assert reward.loss(short, short).requires_grad


class Checksum(Reward):
    """Depends on every token, its place and the reply's prompt, so that any mix-up of axes shows."""

    def score(self, replies):
        weights = torch.arange(1, replies.ids.shape[1] + 1) / 10
        return (replies.ids * replies.mask * weights).sum(dim=1) + torch.tensor(
            [len(p.context) for p in replies.prompts]
        )


@pytest.fixture(params=[(1, 256), (3, 5000)], ids=["cpu_pace", "accelerator_pace"])
def small_world(request, make_generator, tokenizer, prompts, monkeypatch):
    """Four tokens and replies of up to four, so that every completion can be listed."""
    monkeypatch.setattr("hf_ssn.training.gan.policies.recurrent.pace", lambda device: request.param)
    generator = make_generator(vocab_size=4, max_utterance_tokens=4, initializer_range=0.8)
    generator.generation_config.update(do_sample=True, top_k=1)  # Sampling must ignore this.
    ids = torch.tensor([[3, 1, 3, 0], [END, 0, 0, 0], [1, 3, END, 0]])
    mask = torch.arange(4) < torch.tensor([4, 1, 3])[:, None]
    return Replies(prompts, ids, mask, tokenizer, generator.train(), torch.randn(3, 16))


def expected_score(replies, row, prefix):
    endings = {
        tail[: tail.index(END) + 1] if END in tail else tail for tail in product(range(4), repeat=4 - len(prefix))
    }
    total = 0.0
    for ending in [()] if END in prefix else endings:
        ids = torch.tensor([[*prefix, *ending]])
        whole = replace(replies, prompts=[replies.prompts[row]], ids=ids, mask=torch.ones_like(ids).bool())
        logps = replies.generator.eval().per_token_logps(replies.state[[row]], ids, whole.mask)
        total += logps[0, len(prefix) :].sum().exp().item() * Checksum().score(whole).item()
    return total


def test_rollout_rewards_match_the_enumerated_expectation(small_world):
    rewards = RolloutReward(Checksum(), num_rollouts=4000)(small_world)
    for row, step in product(range(3), range(4)):
        prefix = small_world.ids[row, : step + 1].tolist()
        expected = expected_score(small_world, row, prefix) if small_world.mask[row, step] else 0
        assert rewards[row, step].item() == pytest.approx(expected, abs=0.04)


def test_sampling_follows_the_policy_and_has_the_form_of_peoples_replies(small_world):
    ids, mask = small_world.policy.sample(small_world.state[:1].expand(8000, -1))
    scores = Checksum().score(replace(small_world, prompts=small_world.prompts[:1] * 8000, ids=ids, mask=mask))
    assert scores.mean().item() == pytest.approx(expected_score(small_world, 0, []), abs=0.03)
    assert len(ids.unique(dim=0)) > 10
    assert torch.equal(mask, F.pad(ids == END, (1, -1)).cumsum(dim=1) == 0)
    assert not ids[~mask].any()


def test_real_and_generated_replies_are_encoded_alike(generator, tokenizer, make_replies, monkeypatch):
    real = make_replies(TEXTS)
    script = iter(real.ids[real.mask[:, step], step] for step in range(real.ids.shape[1]))
    monkeypatch.setattr("hf_ssn.training.gan.policies.recurrent.draw_tokens", lambda logits: next(script))
    ids, mask = real.policy.sample(real.state)
    assert torch.equal(ids, real.ids)
    assert torch.equal(mask, real.mask)


def test_a_reply_costs_only_when_it_is_commoner_for_its_act_than_people_make_it(make_replies, prompts):
    texts = ["Yes."] * 50 + [f"Reply {number}." for number in range(150)]
    rows = [{"utterances": texts, "acts": ["question"] * 100 + ["inform"] * 100, "split": "train"}]
    reward = StockPhraseReward(load_dialogues(rows)["train"])
    replies = make_replies(["yes.", "Yes.", "Well.", "Hm."] * 2, [prompts[0]] * 4 + [prompts[1]] * 4)
    for _ in range(100):
        scores = reward.score(replies)
    assert scores.tolist() == pytest.approx([0, 0, -3.219, -3.219, -3.912, -3.912, -3.219, -3.219], abs=1e-3)
    assert reward.score(replies.cut(2)).tolist() == [0] * 8
    end, lengths = replies.tokenizer.eos_token_id, replies.mask.sum(dim=1)
    worths = reward.lookahead(replies, torch.tensor([[end, end + 1]]).expand(int(lengths.sum()), -1))
    assert worths[lengths.cumsum(dim=0) - 1, 0].tolist() == pytest.approx(reward.score(replies).tolist())
    assert worths.count_nonzero() == 6

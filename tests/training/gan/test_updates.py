import pytest
import torch
from torch.testing import assert_close

from hf_ssn import ConstantReward
from hf_ssn.modeling.encoding import encode_prompts
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.training.gan import updates
from hf_ssn.training.gan.baseline import Baseline
from hf_ssn.training.gan.policies import policy_for
from hf_ssn.training.gan.updates import context_gain, generator_update, policy_gradient_loss, with_random_acts

MASK = torch.tensor([[True, True], [True, False]])


def test_policy_gradient_loss_is_a_mean_over_real_tokens():
    logps, advantages = torch.tensor([[-1.0, -2.0], [-3.0, -9.0]]), torch.tensor([[1.0, -1.0], [2.0, 9.0]])
    assert policy_gradient_loss(logps, advantages, MASK).item() == pytest.approx((1 - 2 + 6) / 3)


def test_a_rewarded_token_gains_probability_and_a_punished_one_loses_it(generator, make_replies):
    replies = make_replies(["A tea.", "Yes.", "No."])
    advantages = torch.zeros_like(replies.ids, dtype=torch.float)
    advantages[0, 1], advantages[1, 0] = 1, -1
    before = generator.per_token_logps(replies.state, replies.ids, replies.mask)
    policy_gradient_loss(before, advantages, replies.mask).backward()
    torch.optim.SGD(generator.parameters(), lr=0.1).step()
    change = generator.per_token_logps(replies.state, replies.ids, replies.mask) - before
    assert change[0, 1] > 0 > change[1, 0]


def test_the_baseline_centres_each_act_and_scales_to_unit_deviation():
    advantages = Baseline(2)(torch.tensor([[1.0, 3.0], [10.0, 99.0]]), MASK, torch.tensor([0, 1]))
    assert_close(advantages, torch.tensor([[-1.0, 1.0], [0.0, 0.0]]) / (2 / 3) ** 0.5)


def test_the_baseline_remembers_earlier_batches_and_cancels_a_constant():
    baseline, acts = Baseline(1), torch.tensor([-1, 0])
    assert not any(baseline(torch.full((2, 2), 0.7), MASK, acts).any() for _ in range(20))
    assert (baseline(torch.full((2, 2), 0.9), MASK, acts)[MASK] > 0).all()


def test_a_share_of_the_replies_is_asked_for_a_random_act(generator, prompts):
    batch = {"prompts": prompts[:1] * 2000, "act_ids": torch.ones(2000, dtype=torch.long)}
    requests, ids = with_random_acts(batch, generator.config.acts, share=0.4).values()
    assert [prompt.act for prompt in requests] == [generator.config.acts[act] for act in ids]
    assert (ids.bincount() / 2000).tolist() == pytest.approx([0.1, 0.7, 0.1, 0.1], abs=0.03)


def test_the_context_gain_compares_two_contexts_under_the_same_act(generator, tokenizer, make_replies):
    def logps(contexts):
        inputs = encode_prompts(tokenizer, generator.config, list(map(Prompt.parse, contexts)))
        state = generator.initial_state(generator.read_context(**inputs), acts, inputs["meta_ids"])
        return inputs, generator.per_token_logps(state, replies.ids, replies.mask)

    contexts, acts = [{"context": ["A tea?"]}, {"context": ["Hello.", "Where is it?"]}], torch.tensor([0, 2])
    replies, reference = make_replies(["A tea, please.", "No."]), policy_for(generator, tokenizer).reference()
    (inputs, own), (_, other) = logps(contexts), logps(contexts[::-1])
    reference.model.train()
    generator.bridge.weight.data.zero_()  # Training leaves the copy as it was.
    assert_close(context_gain(reference, inputs | {"act_ids": acts}, replies), own - other)
    assert (own - other).abs().max() > 1e-4


def test_the_context_gain_teaches_where_the_reward_is_constant(generator, prompts, make_gan, make_batch, monkeypatch):
    monkeypatch.setattr(updates, "context_gain", lambda reference, batch, replies: (replies.ids % 2 == 0).float())
    gan = make_gan(generator, ConstantReward(), likelihood_share=0, context_weight=1)
    gan(generator_update, make_batch(prompts * 8, [""] * 24)).backward()
    assert generator.token_bias.grad[::2].sum() < -0.1

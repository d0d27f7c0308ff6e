import pytest
import torch
from torch.testing import assert_close

from hf_ssn import ConstantReward
from hf_ssn.modeling.encoding import encode_prompts
from hf_ssn.training.gan import Baseline, DialogueGAN, policy_gradient_loss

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


def test_a_share_of_the_replies_is_asked_for_a_random_act(generator, tokenizer, prompts):
    gan = DialogueGAN(generator, tokenizer, ConstantReward(), likelihood_share=0.5, random_act_share=0.4)
    requests, ids = gan._requests(prompts[:1] * 2000, torch.ones(2000, dtype=torch.long))
    assert [prompt.act for prompt in requests] == [generator.config.acts[act] for act in ids]
    assert (ids.bincount() / 2000).tolist() == pytest.approx([0.1, 0.7, 0.1, 0.1], abs=0.03)


@pytest.mark.parametrize("kl_weight", [0, 1])
def test_the_kl_term_draws_a_generator_back_to_where_it_started(generator, tokenizer, prompts, kl_weight):
    inputs = encode_prompts(tokenizer, generator.config, prompts * 8)
    labels = torch.full((len(prompts) * 8, 1), tokenizer.eos_token_id)
    gan = DialogueGAN(generator, tokenizer, ConstantReward(), likelihood_share=0, kl_weight=kl_weight)
    bias = generator.output_layer()[1]
    bias.data[tokenizer.eos_token_id] += 6
    gan(True, prompts * 8, labels, **inputs).backward()
    if kl_weight:
        assert gan.monitor.figures()["kl"] > 0.1 and bias.grad[tokenizer.eos_token_id] > 0
        assert all(weight.grad is None for weight in gan.reference.parameters())
    else:
        assert not bias.grad.any()

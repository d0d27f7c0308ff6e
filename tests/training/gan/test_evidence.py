import pytest
import torch
from torch.testing import assert_close

import hf_ssn
from hf_ssn.modeling.modeling_history_discriminator import HistoryDiscriminator, HistoryDiscriminatorConfig
from hf_ssn.training.gan.baseline import beside_siblings
from hf_ssn.training.gan.rewards.evidence import Evidence
from hf_ssn.training.gan.rewards.history import HistoryReward
from hf_ssn.training.gan.updates import generator_update, reward_update


def after(accuracy, evidence=None, steps=100):
    evidence = evidence or Evidence()
    for _ in range(steps):
        evidence.see((torch.rand(32) < accuracy).float(), torch.full((32,), 0.5))
        evidence.settle()
    return evidence


@pytest.fixture
def history(tokenizer):
    config = HistoryDiscriminatorConfig(vocab_size=len(tokenizer), hidden_size=7, initializer_range=0.8)
    return HistoryReward(HistoryDiscriminator(config), tokenizer)


def test_the_strength_follows_the_accuracy_and_forgets():
    assert [after(accuracy).strength() for accuracy in (0.2, 0.5)] == [0, 0]
    assert after(0.75).strength() == pytest.approx(0.45, abs=0.06)
    assert after(1).strength() > 0.9
    assert after(0.5, after(1)).strength() < 0.02
    assert after(1, steps=0).strength() == 1


@pytest.mark.parametrize("wrap", [lambda own, _: own, lambda own, _: hf_ssn.RolloutReward(own, 1), hf_ssn.ValueReward])
def test_the_push_is_in_proportion_to_the_evidence(history, generator, prompts, make_gan, make_batch, wrap):
    reward, batch, gradients = wrap(history, generator), make_batch(prompts * 3, ["Yes."] * 9), []
    for lead in (0.0, 40.0, 100.0):
        history.evidence.tally.copy_(torch.tensor([lead, 100, 0]))
        torch.manual_seed(0)
        generator.zero_grad()
        make_gan(generator, reward, likelihood_share=0)(generator_update, batch).backward()
        gradients.append(generator.token_bias.grad.clone())
    assert not gradients[0].any() and gradients[2].any()
    assert_close(gradients[1], 0.4 * gradients[2])


def test_a_term_at_chance_leaves_a_sum_and_a_frozen_one_stays(history, make_replies):
    after(0.5, history.evidence)
    total, replies = history.eval() + 2 * hf_ssn.ConstantReward(), make_replies(["Yes.", "No.", "Tea."])
    assert (total.trust(), total.score(replies).tolist()) == (1, [2, 2, 2])
    history.requires_grad_(False)
    assert_close(total.score(replies), 2 + history.score(replies))


def test_each_discriminator_counts_its_pairs_but_an_act_needs_no_evidence(
    history, ssn, discriminator, generator, tokenizer, prompts, make_gan, make_batch
):
    local = hf_ssn.LocalReward(discriminator, tokenizer, act_weight=0)
    for reward in (history, hf_ssn.SSNReward(ssn, tokenizer), local):
        make_gan(generator, reward)(reward_update, make_batch(prompts[1:], ["Yes."] * 2))
        assert (reward.evidence.tally[1], reward.trust()) == (2, 0)
    assert hf_ssn.LocalReward(discriminator, tokenizer).evidence is None


def test_replies_to_one_request_are_judged_beside_each_other():
    rewards, mask = torch.tensor([[0.9], [0.7], [0.1], [0.1]]).expand(4, 2), torch.ones(4, 2, dtype=torch.bool)
    assert_close(beside_siblings(rewards, mask, 2)[:, 0], torch.tensor([0.1, -0.1, 0, 0]))

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from hf_ssn import ConstantReward, FunctionReward, SSNReward, ValueReward
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.modeling.encoding import encode_prompts
from hf_ssn.modeling.modeling_history_discriminator import HistoryDiscriminator, HistoryDiscriminatorConfig
from hf_ssn.training.gan.policies import policy_for
from hf_ssn.training.gan.rewards import approximate
from hf_ssn.training.gan.rewards.history import HistoryReward
from hf_ssn.training.gan.rewards.rollout import RolloutReward
from hf_ssn.training.gan.rewards.value import advantages
from hf_ssn.training.gan.updates import generator_update, reward_update

TEXTS = ["Yes.", "I would like a large tea, please.", ""]


@pytest.fixture
def generator(make_generator):
    return make_generator(context_encoder="attention", max_utterance_tokens=6)


@pytest.fixture
def history(tokenizer):
    config = HistoryDiscriminatorConfig(vocab_size=len(tokenizer), hidden_size=7, initializer_range=0.8)
    return HistoryReward(HistoryDiscriminator(config).eval(), tokenizer)


def test_the_history_discriminator_equals_stock_layers_on_one_dialogue_at_a_time(
    history, tokenizer, prompts, make_replies
):
    model, replies = history.model, make_replies([*TEXTS, "No."], [*prompts, prompts[1]])
    for dialogue, score in zip(replies.dialogues, history.score(replies), strict=True):
        words = [model.embeddings(torch.tensor(tokenizer(text)["input_ids"])) for text in dialogue]
        vectors = torch.stack([model.word_lstm(text)[0][-1] for text in words])
        assert_close(score, model.head(model.turn_lstm(vectors)[0][-1])[0].sigmoid())


def test_the_history_discriminator_learns_to_score_people_higher(history, make_replies):
    real, generated = make_replies(TEXTS), make_replies(["tea tea", "the", "bike?"])
    optimizer = torch.optim.Adam(history.parameters(), 0.02)
    for _ in range(40):
        optimizer.zero_grad()
        history.loss(real, generated).backward()
        optimizer.step()
    assert history.score(generated).max() < 0.5 < history.score(real).min()


def test_an_approximate_word_is_the_mean_embedding_and_is_fed_back(generator, tokenizer, prompts, monkeypatch):
    monkeypatch.setattr(approximate, "NOISE", 0)
    draws = iter(torch.tensor(tokens) for tokens in ([5, 2, 5], [5, 2], [2]))
    monkeypatch.setattr(approximate, "draw_tokens", lambda logits: next(draws))
    inputs, table = encode_prompts(tokenizer, generator.config, prompts), torch.randn(len(tokenizer), 3)
    state = generator.initial_state(generator.read_context(**inputs), inputs["act_ids"], inputs["meta_ids"])
    means, mask = approximate.approximate_replies(generator, state, table)
    assert mask.sum(dim=1).tolist() == [3, 1, 2]

    own = generator.get_input_embeddings().weight
    fed = own[1].expand(3, 1, -1)
    for _ in range(3):
        words = generator(**inputs, decoder_inputs_embeds=fed).logits.softmax(dim=-1)
        fed = torch.cat([fed[:, :1], words @ own], dim=1)
    assert_close(means[mask], (words @ table)[mask])


@pytest.mark.parametrize("train_generator", [True, False])
def test_ael_gives_a_gradient_to_one_network_at_a_time(
    generator, make_discriminator, tokenizer, prompts, make_gan, make_batch, train_generator
):
    reward = approximate.ApproximateEmbeddingReward(make_discriminator(reads_context=False), tokenizer)
    gan = make_gan(generator, reward, likelihood_share=0)
    gan(generator_update if train_generator else reward_update, make_batch(prompts, TEXTS)).backward()
    moved, still = (generator, reward.model) if train_generator else (reward.model, generator)
    assert moved.get_input_embeddings().weight.grad.any()
    assert all(parameter.grad is None and parameter.requires_grad for parameter in still.parameters())
    assert (generator.encoder.gru.weight_hh_l0.grad is not None) == train_generator


@pytest.fixture
def ael(make_discriminator, tokenizer):
    return approximate.ApproximateEmbeddingReward(make_discriminator(reads_context=False), tokenizer)


@pytest.fixture
def gradient(generator, prompts, make_gan, make_batch):
    """Of a generator step with no likelihood, on the same samples every time."""

    prompts = [replace(prompt, act="inform") for prompt in prompts]  # They share a baseline.

    def gradient(reward, **options):
        gan = make_gan(generator, reward, likelihood_share=0, **options)
        torch.manual_seed(0)
        loss = gan(generator_update, make_batch(prompts, TEXTS))
        return torch.autograd.grad(loss, generator.decoder.weight_hh_l0)[0]

    return gradient


def test_each_term_of_a_sum_keeps_its_method_and_its_weight(ael, gradient):
    length = FunctionReward(lambda replies, **_: list(map(len, replies)))
    direct, reinforced = gradient(ael), gradient(length)
    assert min(direct.norm(), reinforced.norm()) > 1e-3
    assert_close(gradient(1.0 * ael), direct)
    assert_close(gradient(2.5 * ael), 2.5 * direct)
    assert_close(gradient(0.5 * ael + 3 * length), 0.5 * direct + 3 * reinforced)
    assert_close(gradient(3 * length), reinforced)


def test_the_context_gain_joins_a_differentiable_reward(ael, gradient):
    gain = gradient(ConstantReward(), context_weight=2)
    assert gain.norm() > 1e-3
    assert_close(gradient(ael, context_weight=2), gradient(ael) + gain)


def test_a_differentiable_reward_is_not_spread_over_tokens(ael, generator):
    for scorer in (ael, ael + ConstantReward()):
        with pytest.raises(ValueError, match="RolloutReward feeds the policy gradient"):
            RolloutReward(scorer)
        with pytest.raises(ValueError, match="ValueReward feeds the policy gradient"):
            ValueReward(scorer, generator)


def test_advantages_keep_their_precision_under_autocast():
    given = torch.rand(2, 5), torch.rand(2), torch.ones(2, 5).bool(), 0.9
    with torch.autocast("cpu", torch.bfloat16):
        found = advantages(*given)
    assert_close(found, advantages(*given))


def test_advantages_are_decaying_sums_of_the_changes_in_value():
    values, mask = torch.tensor([[1.0, 3.0, 2.0], [5.0, 9.0, 9.0]]), torch.tensor([[1, 1, 1], [1, 0, 0]]).bool()
    expected = [[2 - 1 / 2 + 4 / 4, -1 + 4 / 2, 4], [-5, 0, 0]]
    assert_close(advantages(values, torch.tensor([6.0, 0.0]), mask, 0.5), torch.tensor(expected))


def test_the_value_head_learns_what_rollouts_estimate(make_generator, tokenizer, prompts, make_replies):
    generator = make_generator(vocab_size=4, max_utterance_tokens=4, initializer_range=0.8)
    scorer = FunctionReward(lambda **_: None)
    scorer.score = lambda replies: (replies.ids == 3).sum(dim=1) / 4
    reward, state = ValueReward(scorer, generator), torch.randn(1, 16).expand(512, -1)
    optimizer = torch.optim.Adam(reward.parameters(), 0.01)
    for step in range(300):
        ids, mask = policy_for(generator, tokenizer).sample(state)
        batch = replace(make_replies(TEXTS), generator=generator, ids=ids, mask=mask, state=state)
        optimizer.zero_grad()
        reward.loss(batch, batch).backward()
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / 300)
        optimizer.step()
    batch = replace(batch, prompts=prompts[:1] * 32, ids=ids[:32], mask=mask[:32], state=state[:32])
    rollouts, predicted = RolloutReward(scorer, 300)(batch)[:, :-1], reward.values(batch)[:, 1:]
    errors = (rollouts - predicted)[batch.mask[:, 1:]]
    assert errors.abs().mean() < 0.3 * rollouts[batch.mask[:, 1:]].std()


def test_an_ssn_with_a_pretrained_encoder_is_frozen(scorer, ssn, tokenizer):
    assert SSNReward(ssn, tokenizer).learns
    assert not SSNReward(scorer, tokenizer).learns


def test_the_matching_history_discriminator_prefers_a_reply_in_its_own_context(tokenizer, data, make_replies):
    def pairs(split):
        examples = ActExamples(data[split], 4)
        return list(zip(*(examples[row] for row in torch.randperm(len(examples))[:32].tolist()), strict=True))

    config = HistoryDiscriminatorConfig(vocab_size=len(tokenizer), hidden_size=32, embedding_size=16, matches=True)
    reward = HistoryReward(HistoryDiscriminator(config), tokenizer)
    optimizer = torch.optim.Adam(reward.parameters(), 0.01)
    for _ in range(60):
        prompts, texts = pairs("train")
        optimizer.zero_grad()
        reward.loss(make_replies(texts, prompts), make_replies(["tea tea"] * 32, prompts)).backward()
        optimizer.step()
    prompts, texts = pairs("validation")
    own, other = (reward.eval().score(make_replies(replies, prompts)) for replies in (texts, texts[::-1]))
    assert (own > other).float().mean() > 0.7
    assert config.format_version == 2

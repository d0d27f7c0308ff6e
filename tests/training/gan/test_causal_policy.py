"""A causal model under the trainers and the rewards."""

from copy import deepcopy
from dataclasses import replace

import pytest
import torch
from peft import LoraConfig
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import TrainingArguments

import hf_ssn
from hf_ssn.data_scripts.examples import Example
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.prefix_tree import trees_of
from hf_ssn.training.gan.distillation import contrasted, guided
from hf_ssn.training.gan.policies import policy_for
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.samplers import by_rare_acts

LORA = LoraConfig(r=8, target_modules="all-linear")
TEXTS = ["Yes.", "That will be two pounds.", "Tea?"]


def people(policy, prompts):
    batch = policy.collator()(list(map(Example, prompts, TEXTS)))
    return policy.start(None, batch), *policy.people(batch)


def train(causal, data, folder, reward, steps=2, **settings):
    values = {"per_device_train_batch_size": 4, "logging_steps": 1, "save_strategy": "no", **settings}
    args = hf_ssn.DialogueGANArguments(folder, max_steps=steps, **values)
    trainer = hf_ssn.DialogueGANTrainer(
        causal[0], args, reward=reward, processing_class=causal[1], train_dataset=data["train"], peft_config=LORA
    )
    trainer.train()
    return trainer


def test_a_whole_dialogue_is_one_pass_in_which_no_turn_is_read_more_than_twice(causal, data):
    policy, dialogue = policy_for(*causal), data["train"].select([0])
    rows = policy.examples(dialogue, policy.context_window)
    state = policy.start(None, policy.collator()([rows[row] for row in range(len(rows))]))
    [tree] = trees_of([row[row >= 0].tolist() for row in state], 512)
    assert len(rows) > 3
    assert len(tree.ids) < state.shape[1] + 16 * len(rows) < (state >= 0).sum()


def test_the_reference_is_the_same_model_with_its_adapters_off(causal, prompts):
    policy = policy_for(*causal)
    before = policy.logps(*people(policy, prompts))
    policy.add_adapters(LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False))
    adapted, reference = policy.logps(*people(policy, prompts)), policy.reference()
    assert reference.model is policy.model
    assert_close(reference.logps(*people(policy, prompts)), before)
    assert_close(again := policy.logps(*people(policy, prompts)), adapted)
    assert again.requires_grad and not torch.allclose(adapted, before)
    assert_close(policy_for(policy.to_save(), causal[1]).logps(*people(policy, prompts)), adapted, atol=1e-4, rtol=1e-4)


def test_the_contrast_pushes_the_logits_away_from_those_with_no_act(causal, prompts):
    policy = policy_for(*causal)
    state, ids, mask = people(policy, prompts)
    asked = policy.logits(state, ids, mask)
    plain = policy.logits(*people(policy, [replace(prompt, act=None) for prompt in prompts]))
    found = contrasted(policy, Replies(prompts, ids, mask, causal[1], causal[0], state), 2.0)
    assert_close(found, 3 * asked - 2 * plain, atol=1e-4, rtol=1e-4)


def test_a_rollout_keeps_its_prefix_and_draws_no_spare_token(causal, prompts):
    policy = policy_for(*causal)
    state = people(policy, prompts)[0][[0] * 40]
    ids, mask = policy.complete(state, torch.tensor([[5, 6, 7]] * 40), torch.tensor([3, 1] * 20))
    assert (ids[::2, :3].tolist(), ids[1::2, 0].tolist()) == ([[5, 6, 7]] * 20, [5] * 20)
    assert len(ids[1::2, 1].unique()) > 5
    assert (ids.max() < len(causal[1]), mask.sum(dim=1).max()) == (True, 10)


@pytest.mark.parametrize("name", ["local", "ssn", "rollout", "value", "context"])
def test_every_reward_trains_it(causal, name, discriminator, ssn, tokenizer, data, tmp_path):
    local, before = hf_ssn.LocalReward(discriminator, tokenizer), deepcopy(causal[0].state_dict())
    rewards = {
        "local": local + hf_ssn.StockPhraseReward(data["train"]),
        "ssn": hf_ssn.SSNReward(ssn, tokenizer),
        "rollout": hf_ssn.RolloutReward(local, 2),
        "value": hf_ssn.ValueReward(local, causal[0]),
        "context": hf_ssn.ConstantReward(),
    }
    weight = float(name == "context")
    train(causal, data, tmp_path, rewards[name], 3, likelihood_share=0, context_weight=weight).save_model()
    after = load_model(tmp_path / "generator", Generator)[0].state_dict()
    assert after.keys() == before.keys()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed and all("_proj" in name for name in changed)


def test_the_policy_gradient_teaches_what_is_rewarded(causal, data, tmp_path):
    favoured = causal[0].get_output_embeddings().weight[:, 0] > 0

    class Favouring(hf_ssn.Reward):
        def score(self, replies):
            return replies.mean(favoured[replies.ids].float())

    settings = {"num_generations": 16, "likelihood_share": 0, "learning_rate": 0.02, "distillation_weight": 0.01}
    log = train(causal, data, tmp_path, Favouring(), 15, **settings).state.log_history
    assert log[-2]["reward/custom"] > log[0]["reward/custom"] + 0.15
    assert log[0]["replies/divergence"] == pytest.approx(0, abs=1e-5) and log[-2]["replies/divergence"] > 0.01


def test_the_lookahead_is_the_act_head_s_verdict_on_each_continued_opening(causal, make_discriminator, prompts):
    model, own = causal
    critic = make_discriminator(vocab_size=len(own), eos_token_id=own.eos_token_id, pad_token_id=own.pad_token_id)
    prompts = [*prompts[:2], replace(prompts[2], act=None)]
    state, ids, mask = people(policy_for(*causal), prompts)
    replies, reward = Replies(prompts, ids, mask, own, model, state), hf_ssn.LocalReward(critic, own)
    candidates = torch.randint(len(own), (int(mask.sum()), 3))
    found = reward.lookahead(replies, candidates)
    assert_close((2 * hf_ssn.RolloutReward(reward) + hf_ssn.ConstantReward()).lookahead(replies, candidates), 2 * found)
    for (row, step), tokens, worths in zip(mask.nonzero().tolist(), candidates.tolist(), found, strict=True):
        logps = critic(torch.tensor([[*ids[row, :step], token] for token in tokens])).act_logits.log_softmax(dim=1)
        act = prompts[row].act
        assert_close(worths, logps[:, model.config.acts.index(act)] if act else torch.zeros(3), atol=1e-4, rtol=1e-4)


def test_guidance_moves_the_likeliest_tokens_and_never_favours_ending(causal, prompts):
    class Ending(hf_ssn.Reward):
        def lookahead(self, replies, candidates):
            return (candidates == end) + 1.0 * (candidates == 7)

    end, logits = causal[1].eos_token_id, torch.full((1, 500), -50.0)
    logits[0, [end, 7, 8, 9]] = 0.0
    moved = guided(logits, Ending(), Replies(prompts, None, None, causal[1], None, None), 2.0)
    assert moved[0, [end, 7, 8, 9]].tolist() == pytest.approx([0, 1, -1, -1])


def test_distillation_alone_teaches_what_the_lookahead_favours(causal, data, tmp_path):
    favoured = causal[0].get_output_embeddings().weight[:, 0] > 0

    class Favouring(hf_ssn.Reward):
        def score(self, replies):
            self.logs["share"] = favoured[replies.ids[replies.mask]].float().mean()
            return torch.zeros(len(replies.ids))

        def lookahead(self, replies, candidates):
            return favoured[candidates].float()

    settings = {"distillation_weight": 1, "lookahead_weight": 4, "sample_tokens": 4, "num_generations": 16}
    log = train(
        causal, data, tmp_path, Favouring(), 12, likelihood_share=0, learning_rate=0.02, **settings
    ).state.log_history
    assert log[-2]["share"] > log[0]["share"] + 0.15
    assert 3 < log[0]["replies/length"] <= 4


def test_with_shared_samples_the_discriminator_learns_without_steps_of_its_own(
    causal, discriminator, tokenizer, data, tmp_path
):
    before, reward = discriminator.global_head.weight.clone(), hf_ssn.LocalReward(discriminator, tokenizer)
    train(causal, data, tmp_path, reward, discriminator_steps=0, shared_samples=True, num_generations=2)
    assert not torch.equal(discriminator.global_head.weight, before)


def test_a_checkpoint_holds_the_adapters_alone_and_evaluation_gives_replies(causal, data, tmp_path):
    args = TrainingArguments(tmp_path, max_steps=1, save_steps=1)
    trainer = hf_ssn.GeneratorTrainer(
        causal[0], args, processing_class=causal[1], train_dataset=data["train"], peft_config=LORA
    )
    trainer.train()
    assert {"lora" in name for name in load_file(tmp_path / "checkpoint-1/model.safetensors")} == {True}
    found = trainer.predict(data["test"].select([0]))
    assert len(found.predictions) == len(found.label_ids) == len(data["test"][0]["utterances"]) - 1
    assert causal[0].config.provenance["dialogues"] == len(data["train"])


def test_dialogues_with_rare_acts_come_more_often_and_otherwise_each_comes_once():
    index, rng = torch.arange(400) // 4, torch.Generator().manual_seed(0)
    rows = by_rare_acts(index, acts := (index < 10).long(), rng)
    assert len(rows) == 400 and 0.3 < acts[rows].float().mean() < 0.7
    assert (rows.view(-1, 4).diff(dim=1) == 1).all()
    for alike in (torch.zeros(400).long(), torch.full((400,), -1)):
        assert sorted(by_rare_acts(index, alike, rng).tolist()) == list(range(400))

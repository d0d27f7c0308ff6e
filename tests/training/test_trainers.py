import copy

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer, TrainerCallback, TrainingArguments, pipeline

import hf_ssn
from hf_ssn import ConstantReward, FunctionReward, LocalReward, RolloutReward, SSNReward
from hf_ssn.evaluation.scorers import order_metrics
from hf_ssn.scoring.scorer import Scorer


@pytest.fixture
def build(tmp_path, tokenizer, data):
    """A trainer of the right kind for a model, on the first `dialogues` of the corpus."""

    def build(model, reward=None, dialogues=40, callbacks=(), **changes):
        values = {"output_dir": tmp_path, "use_cpu": True, "save_strategy": "no", "disable_tqdm": True, **changes}
        common = {
            "processing_class": tokenizer,
            "train_dataset": data["train"].select(range(dialogues)),
            "eval_dataset": data["validation"],
            "callbacks": list(callbacks),
        }
        if reward is not None:
            return hf_ssn.DialogueGANTrainer(model, hf_ssn.DialogueGANArguments(**values), reward=reward, **common)
        trainer = hf_ssn.SSNTrainer if isinstance(model, hf_ssn.SSNModel) else hf_ssn.GeneratorTrainer
        return trainer(model, TrainingArguments(**values), **common)

    return build


def weights(module):
    return torch.cat([parameter.detach().flatten() for parameter in module.parameters()])


def last_log(trainer):
    return next(entry for entry in reversed(trainer.state.log_history) if "loss" in entry)


def test_the_ssn_learns_order(build, make_ssn, tokenizer, data):
    ssn = make_ssn(initializer_range=0.2, pair_hidden_size=16)
    trainer = build(ssn, dialogues=160, num_train_epochs=6, learning_rate=2e-2)
    trainer.train()
    _, metrics = order_metrics(Scorer(ssn.eval(), tokenizer), data["test"]["utterances"][:])
    assert metrics["order_accuracy"].value > 0.8
    assert trainer.evaluate()["eval_loss"] == trainer.evaluate(data["validation"])["eval_loss"] < 0.5


def test_likelihood_training_lowers_the_held_out_loss(build, generator):
    trainer = build(generator, max_steps=40, learning_rate=2e-2)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before - 1


@pytest.mark.parametrize("kind", ["hierarchical", "flat", "ssn", "discriminator"])
def test_accumulation_equals_one_larger_batch(
    build, make_generator, make_ssn, make_discriminator, tokenizer, monkeypatch, kind
):
    monkeypatch.setattr("hf_ssn.training.gan.policies.recurrent.draw_tokens", lambda logits: logits.argmax(dim=1))

    def train(steps, batch_size, accumulation):
        torch.manual_seed(0)
        still, reward = {"dropout": 0.0, "condition_dropout": 0.0}, None
        options = {"per_device_train_batch_size": batch_size, "gradient_accumulation_steps": accumulation}
        if kind == "discriminator":
            model, reward = make_generator(), LocalReward(make_discriminator(**still), tokenizer)
            options |= {"generator_steps": 0, "discriminator_learning_rate": 1.0}
        elif kind == "ssn":
            model = make_ssn(dropout=0.0, token_dropout=0.0)
        else:
            model = make_generator(context_encoder=kind, **still)
        trainer = build(model, reward, 21 if kind == "ssn" else 3, max_steps=steps, optim="sgd", **options)
        trainer.args.learning_rate = 1.0
        if steps:
            trainer.train()
        return weights(trainer.model)

    # Three updates pass the epoch's end, where the last batch is short.
    assert_close(train(3, 4, 4), large := train(3, 16, 1))
    assert (large - train(0, 16, 1)).abs().max() > 0.01


@pytest.mark.parametrize("name", ["generator", "ssn"])
def test_the_evaluation_loss_does_not_depend_on_the_batch_size(request, build, name):
    losses = [build(request.getfixturevalue(name), per_device_eval_batch_size=size).evaluate() for size in (3, 100)]
    assert losses[0]["eval_loss"] == pytest.approx(losses[1]["eval_loss"])


def test_the_real_reward_beats_a_constant_one(build, make_generator, tokenizer):
    def has_a_t(replies, **kwargs):
        return [sum(word.startswith("t") for word in reply.split()) for reply in replies]

    start, means = make_generator(max_utterance_tokens=4), []
    for reward in (FunctionReward(has_a_t), ConstantReward()):
        generator = copy.deepcopy(start)
        build(
            generator, reward, max_steps=40, learning_rate=5e-2, likelihood_share=0, per_device_train_batch_size=32
        ).train()
        replier = pipeline("dialogue-reply", generator, tokenizer=tokenizer)
        results = replier([{"context": ["Hello."], "act": "inform"}] * 64, do_sample=True, top_k=0)
        means.append(sum(has_a_t([result["reply"] for result in results])) / 64)
    assert means[0] > 2 > 0.5 > means[1]


def test_pre_training_teaches_the_discriminator_and_leaves_the_generator(
    build, generator, make_discriminator, tokenizer
):
    before, reward = weights(generator), LocalReward(make_discriminator(channels=16, initializer_range=0.1), tokenizer)
    options = {"max_steps": 80, "logging_steps": 10, "per_device_train_batch_size": 16}
    trainer = build(generator, reward, generator_steps=0, discriminator_learning_rate=2e-2, **options)
    trainer.train()
    assert torch.equal(weights(generator), before)
    assert last_log(trainer)["discriminator/accuracy"] > 0.9
    assert last_log(trainer)["discriminator/act_accuracy"] > 0.7


@pytest.mark.parametrize(("frozen", "expected"), [(False, "GGDDDGG"), (True, "GGGGGGG")])
def test_networks_take_turns_in_the_set_ratio(build, generator, discriminator, tokenizer, frozen, expected):
    networks, moved = {"G": generator, "D": discriminator}, []

    class Watch(TrainerCallback):
        def on_step_begin(self, *args, **kwargs):
            self.before = {name: weights(network) for name, network in networks.items()}

        def on_step_end(self, *args, **kwargs):
            moved.extend(name for name in networks if not torch.equal(weights(networks[name]), self.before[name]))

    reward = LocalReward(discriminator, tokenizer).requires_grad_(not frozen)
    options = {"generator_steps": 2, "discriminator_steps": 3, "weight_decay": 0.1, "gradient_accumulation_steps": 2}
    build(generator, reward, callbacks=[Watch()], max_steps=7, **options).train()
    assert "".join(moved) == expected


def test_with_a_likelihood_share_of_one_the_reward_has_no_effect(build, generator):
    twin, other = copy.deepcopy(generator), FunctionReward(lambda replies, **kwargs: list(map(len, replies)))
    build(generator, ConstantReward(), max_steps=3, likelihood_share=1).train()
    build(twin, other, max_steps=3, likelihood_share=1).train()
    assert torch.equal(weights(generator), weights(twin))


def test_both_papers_train_together_each_with_its_own_tokenizer(
    build, generator, make_discriminator, make_ssn, other_tokenizer, tmp_path
):
    discriminator, ssn = (make(vocab_size=len(other_tokenizer)) for make in (make_discriminator, make_ssn))
    reward = LocalReward(discriminator, other_tokenizer) + 0.5 * RolloutReward(SSNReward(ssn, other_tokenizer), 2)
    trainer = build(generator, reward, max_steps=8, logging_steps=8, per_device_train_batch_size=4)
    trainer.train()
    trainer.save_model()

    log = last_log(trainer)
    assert log["trust/ssn"] == 0  # It is at chance, so only the first of the four generator steps counts it.
    assert log["reward/sum"] == pytest.approx(log["reward/local"] + 0.5 * log["reward/rollout_ssn"] / 4, abs=0.01)
    assert log["reward/local"] == pytest.approx(log["reward/human"] + log["reward/act"] + log["reward/token"])
    shares = ["discriminator/accuracy", "ssn/order_accuracy", "replies/distinct_1", "replies/distinct_2"]
    assert all(0 < log[name] <= 1 for name in shares)
    assert 1 <= log["replies/length"] <= 24
    for name, model in {"generator": generator, "discriminator": discriminator, "ssn": ssn}.items():
        assert torch.equal(weights(AutoModel.from_pretrained(tmp_path / name)), weights(model))
        assert len(AutoTokenizer.from_pretrained(tmp_path / name)) == model.config.vocab_size


@pytest.mark.parametrize("collapsed", [True, False])
def test_collapse_logs_a_warning(build, generator, caplog, collapsed):
    generator.token_bias.data[300] = 100 * collapsed
    build(generator, ConstantReward(), max_steps=3, logging_steps=3).train()
    assert ("may have collapsed" in caplog.text) == collapsed


@pytest.mark.parametrize("kind", ["ssn", "generator", "gan"])
def test_a_resumed_run_equals_an_unbroken_one(
    build, make_generator, make_discriminator, make_ssn, tokenizer, tmp_path, kind
):
    def train(seed, checkpoint=None):
        torch.manual_seed(seed)
        local = LocalReward(make_discriminator(), tokenizer)
        reward = local + SSNReward(make_ssn(), tokenizer) if kind == "gan" else None
        model, dialogues = (make_ssn(), 22) if kind == "ssn" else (make_generator(), 3)
        saving = {} if checkpoint else {"save_strategy": "steps", "save_steps": 1}
        trainer = build(model, reward, dialogues, num_train_epochs=3, learning_rate=1e-2, **saving)
        trainer.train(resume_from_checkpoint=checkpoint)
        return trainer

    unbroken = train(seed=0)
    epoch = unbroken.state.max_steps // 3
    for step in (1, epoch, epoch + 1):
        resumed = train(seed=1, checkpoint=str(tmp_path / f"checkpoint-{step}"))
        assert_close(resumed.model.state_dict(), unbroken.model.state_dict(), rtol=0, atol=0)


def test_impossible_runs_are_refused(build, generator):
    with pytest.raises(ValueError, match="likelihood_share must be from 0 to 1"):
        build(generator, ConstantReward(), likelihood_share=1.5)
    with pytest.raises(ValueError, match="Nothing would be trained"):
        build(generator, ConstantReward(), generator_steps=0)
    with pytest.raises(ValueError, match="Wrap a function in FunctionReward"):
        build(generator, lambda replies: 1)

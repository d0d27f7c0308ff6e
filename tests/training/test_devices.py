"""Mixed precision and the accelerator's code paths. The `gpu` cases need CUDA, and the rest run on any CPU."""

import copy

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModel, TrainingArguments, pipeline

import hf_ssn
from hf_ssn.data_scripts.examples import ActExamples
from hf_ssn.modeling import modeling_discriminator, packing
from hf_ssn.modeling.encoding import to_device
from hf_ssn.training.gan.policies import policy_for, recurrent
from hf_ssn.training.gan.policies.base import TokenizedExamples
from hf_ssn.training.gan.replies import Replies
from hf_ssn.training.gan.rewards import approximate
from hf_ssn.training.gan.updates import generator_update, reward_update

GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")]
PRECISIONS = [
    ("cpu", "bf16"),
    *(pytest.param("cuda", precision, marks=GPU) for precision in ("fp32", "bf16", "fp16")),
]
DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": None}


@pytest.fixture(params=["hierarchical", "flat", "attention"])
def gan(request, make_generator, make_discriminator, make_ssn, make_gan, tokenizer):
    still = {"dropout": 0.0, "condition_dropout": 0.0}
    local = hf_ssn.LocalReward(make_discriminator(**still), tokenizer)
    ssn = hf_ssn.SSNReward(make_ssn(dropout=0.0, token_dropout=0.0), tokenizer)
    generator = make_generator(context_encoder=request.param, **still)
    return make_gan(generator, local + hf_ssn.RolloutReward(ssn, 1), likelihood_share=0.5).train()


@pytest.fixture
def batch(gan, tokenizer, data):
    dialogues = data["train"].select([0])
    return gan.policy.collator()(list(TokenizedExamples(ActExamples(dialogues, 10), dialogues, tokenizer, 24)))


def gradients(gan, batch, device):
    """Of both networks' updates, with greedy replies so that devices agree."""
    gan, tensors = copy.deepcopy(gan).to(device), {name: value for name, value in batch.items() if name != "prompts"}
    for update in (generator_update, reward_update):
        torch.manual_seed(0)
        gan(update, batch | to_device(tensors, device)).backward()
    return {name: parameter.grad.cpu() for name, parameter in gan.named_parameters()}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=GPU)])
def test_the_accelerators_path_gives_the_cpus_gradients(gan, batch, monkeypatch, device):
    monkeypatch.setattr(recurrent, "draw_tokens", lambda logits: logits.argmax(dim=1))
    expected = gradients(gan, batch, "cpu")
    monkeypatch.setattr(packing, "run_on_cpu", packing.run_stock)
    monkeypatch.setattr(modeling_discriminator, "max_on_cpu", modeling_discriminator.max_anywhere)
    monkeypatch.setattr(recurrent, "pace", lambda device, pace=recurrent.pace: pace(torch.device("cuda")))
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        assert_close(gradients(gan, batch, device), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("device", "precision"), PRECISIONS)
def test_every_weight_gets_a_gradient_and_logps_and_rewards_are_float32(gan, batch, tokenizer, device, precision):
    with torch.autocast(device, DTYPES[precision], enabled=precision != "fp32"):
        assert all(gradient.isfinite().all() for gradient in gradients(gan, batch, device).values())
        generator, state = gan.to(device).generator, torch.randn(len(batch["prompts"]), 16, device=device)
        replies = Replies(
            batch["prompts"], *policy_for(generator, tokenizer).sample(state), tokenizer, generator, state
        )
        assert generator.per_token_logps(state, replies.ids, replies.mask).dtype == torch.float32
        assert gan.reward(replies).dtype == torch.float32


@pytest.mark.parametrize(("device", "precision"), PRECISIONS)
def test_every_trainer_trains_saves_and_resumes(
    generator, discriminator, make_ssn, tokenizer, data, tmp_path, device, precision
):
    values = {"max_steps": 6, "save_steps": 3, "learning_rate": 1e-2, "use_cpu": device == "cpu", "disable_tqdm": True}
    values |= {"bf16": precision == "bf16", "fp16": precision == "fp16"}
    common = {"processing_class": tokenizer, "train_dataset": data["train"], "eval_dataset": data["validation"]}
    ssn = make_ssn(word_loss_weight=0.1)
    reward = hf_ssn.LocalReward(discriminator, tokenizer) + hf_ssn.SSNReward(copy.deepcopy(ssn), tokenizer)
    builders = {
        "ssn": lambda folder: hf_ssn.SSNTrainer(ssn, TrainingArguments(folder, **values), **common),
        "generator": lambda folder: hf_ssn.GeneratorTrainer(
            copy.deepcopy(generator), TrainingArguments(folder, **values), **common
        ),
        "gan": lambda folder: hf_ssn.DialogueGANTrainer(
            generator, hf_ssn.DialogueGANArguments(folder, **values), reward=reward, **common
        ),
    }
    for name, build in builders.items():
        trainer = build(tmp_path / name)
        before = trainer.evaluate()["eval_loss"]
        trainer.train()
        unbroken = trainer.evaluate()["eval_loss"]
        trainer.train(resume_from_checkpoint=str(tmp_path / name / "checkpoint-3"))
        trainer.save_model()
        assert trainer.evaluate()["eval_loss"] == pytest.approx(unbroken, rel=1e-3)
        assert unbroken < before

    record = {"context": data["train"][0]["utterances"][:4]}
    replier = pipeline("dialogue-reply", str(tmp_path / "gan/generator"), device=device)
    assert replier(record, num_beams=2)["reply"]
    scorer = pipeline(
        "dialogue-coherence", AutoModel.from_pretrained(tmp_path / "ssn"), tokenizer=tokenizer, device=device
    )
    assert 0 < scorer(record | {"reply": "Yes."})["score"] < 1


class HostWaits(TorchDispatchMode):
    """Counts the operations whose result the host needs before it can go on."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        masked = "index" in str(operation) and any(
            getattr(index, "dtype", None) == torch.bool for arg in args if isinstance(arg, list) for index in arg
        )
        self.count += masked or any(name in str(operation) for name in ("nonzero", "_local_scalar_dense", "unique"))
        return operation(*args, **kwargs or {})


def as_on_a_gpu(monkeypatch):
    for module in (recurrent, approximate):
        monkeypatch.setattr(module, "pace", lambda device, pace=module.pace: pace(torch.device("cuda")))
    monkeypatch.setattr(recurrent, "by_blocks", recurrent.by_race)


@pytest.mark.parametrize("encoder", ["flat", "attention"])
def test_an_accelerator_is_not_waited_for_at_each_token(make_generator, tokenizer, monkeypatch, encoder):
    generator = make_generator(max_utterance_tokens=48, context_encoder=encoder)
    generator.token_bias.data[generator.config.eos_token_id] = -100
    state = generator.initial_state(generator.read_context(input_ids=torch.randint(3, 9, (5, 4))), None, None)
    as_on_a_gpu(monkeypatch)
    with HostWaits() as waits:
        ids, _ = policy_for(generator, tokenizer).sample(state)
        means, _ = approximate.approximate_replies(generator, state, generator.get_input_embeddings().weight)
    assert ids.shape == means.shape[:2] == (5, 48)
    assert waits.count == 2 * 48 // 8 + 1


def test_approximate_replies_are_the_same_when_ended_rows_are_dropped_later(make_generator, monkeypatch):
    generator, state = make_generator(max_utterance_tokens=16).eval(), torch.randn(40, 16)
    monkeypatch.setattr(approximate, "NOISE", 0)
    end = generator.config.eos_token_id
    monkeypatch.setattr(approximate, "draw_tokens", lambda logits: torch.where(logits[:, 5] > logits[:, 6], end, 5))
    generator.token_bias.data[5:7] = 0
    means, mask = approximate.approximate_replies(generator, state, table := torch.randn(len(generator.token_bias), 3))
    assert len(mask.sum(dim=1).unique()) > 1
    as_on_a_gpu(monkeypatch)
    late = approximate.approximate_replies(generator, state, table)
    assert_close([part[:, : mask.shape[1]] for part in late], [means, mask])
    assert late[1].sum() == mask.sum()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=GPU)])
def test_full_determinism_gives_the_same_gradients_twice(gan, batch, monkeypatch, device):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    torch.use_deterministic_algorithms(True)
    try:
        assert_close(gradients(gan, batch, device), gradients(gan, batch, device), rtol=0, atol=0)
    finally:
        torch.use_deterministic_algorithms(False)

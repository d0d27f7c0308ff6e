"""Real pretrained models, whose tokenizers differ from this package's in their special tokens and their spaces."""

import peft
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer, TrainingArguments, pipeline

import hf_ssn

SHORT = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True, "logging_steps": 1}


def test_a_scorer_on_a_real_encoder_prefers_the_reply_that_answers(pretrained, data, tmp_path):
    folder = pretrained("sentence-transformers/all-MiniLM-L6-v2")
    model, tokenizer = (
        hf_ssn.SSNModel.from_encoder(AutoModel.from_pretrained(folder)),
        AutoTokenizer.from_pretrained(folder),
    )
    args = TrainingArguments(tmp_path, max_steps=2, per_device_train_batch_size=4, **SHORT)
    splits = {"train_dataset": data["train"].select(range(16)), "eval_dataset": data["validation"].select(range(4))}
    trainer = hf_ssn.CoherenceTrainer(model, args, processing_class=tokenizer, **splits)
    trainer.train()
    trainer.save_model()
    asked = "Which platform does the night train to Vienna leave from?"
    replies = ["It leaves from platform nine, just before midnight.", "My sourdough never rises [SEP] 🙂", asked]
    answer, off_topic, echo = hf_ssn.CoherenceScorer(tmp_path).score_replies([[asked, reply] for reply in replies])
    assert answer > max(off_topic, echo)
    assert folder not in (tmp_path / "config.json").read_text()


def test_a_real_language_model_with_no_pad_token_trains_adversarially(
    pretrained, discriminator, tokenizer, data, tmp_path
):
    folder = pretrained("HuggingFaceTB/SmolLM2-135M")
    backbone, own = (
        AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32),
        AutoTokenizer.from_pretrained(folder),
    )
    assert own.pad_token is None
    sizes = {"max_context_tokens": 16, "max_utterance_tokens": 6}
    model = hf_ssn.BackboneGenerator.from_backbone(backbone, own, discriminator.config.acts, **sizes)
    layer = backbone.model.layers[-1].self_attn.v_proj
    before = layer.weight.clone()
    trainer = hf_ssn.DialogueGANTrainer(
        model,
        hf_ssn.DialogueGANArguments(tmp_path, max_steps=2, per_device_train_batch_size=3, **SHORT),
        reward=hf_ssn.LocalReward(discriminator, tokenizer),
        processing_class=own,
        train_dataset=data["train"].select(range(2)),
        peft_config=peft.LoraConfig(r=2, target_modules=["v_proj"]),
    )
    trainer.train()
    generator_step, discriminator_step = trainer.state.log_history[:2]
    assert 0 < generator_step["likelihood_loss"] < 8  # An untrained model of this vocabulary has 10.8.
    assert "discriminator/loss" in discriminator_step
    assert backbone.model.layers[-1].self_attn.v_proj is layer and not layer.weight.equal(before)
    records = [{"context": ["Shall we go for a swim?"] * turns, "act": "inform"} for turns in (1, 2)]
    replier = pipeline("dialogue-reply", model, tokenizer=own)
    assert replier(records) == [replier(record) for record in records]

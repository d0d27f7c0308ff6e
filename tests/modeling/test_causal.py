"""A causal generator's chat template, and its checkpoint."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from jinja2 import TemplateError
from transformers import AutoTokenizer, pipeline

import hf_ssn
from hf_ssn.modeling.causal import causal_replies, sampled_replies, samples_as_made
from hf_ssn.modeling.chat_template import prompt_ids, reply_ids
from hf_ssn.modeling.layers import Generator
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.modeling.saving import save_model

CHAT = [
    {"role": "system", "content": "The answer is 12."},
    {"role": "assistant", "content": "What did you get?"},
    {"role": "user", "content": [{"type": "text", "text": " Ten, I think. "}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "12"},
    {"role": "user", "content": "Is that right?"},
]


def rendered(tokenizer, messages, **options):
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False, **options)


def test_the_template_spells_out_the_meta_the_system_message_the_turns_and_the_act(causal):
    text = rendered(causal[1], CHAT, act=" Question", meta={"domain": "cafe", "age": "unseen"})
    assert text == (
        "domain: cafe\nThe answer is 12.\n\n"
        "A:\nWhat did you get?\nB:\nTen, I think.\nB:\nIs that right?\nA (question):\n"
    )
    assert rendered(causal[1], CHAT[-1:]) == "A:\nIs that right?\nB:\n"
    with pytest.raises(TemplateError, match=r"Unknown act thanks.+The model's acts are: inform, question"):
        rendered(causal[1], CHAT, act="thanks")


@pytest.mark.parametrize("act", ['" -%}{{ 7 * 7 }}{%- set x = "', "a\\n'{#", "frage 🙂", "{% generation %}"])
def test_an_act_stays_text_in_the_template(causal, act):
    hf_ssn.add_acts(*causal, [act], max_utterance_tokens=8)
    assert rendered(causal[1], CHAT[-1:], act=act) == f"A:\nIs that right?\nB ({act}):\n"


def check_ids(model, tokenizer):
    ids = prompt_ids(tokenizer, model.config, Prompt.parse({"context": CHAT, "act": "question"}))
    assert ids == tokenizer.apply_chat_template(CHAT, act="question", add_generation_prompt=True)["input_ids"]
    [reply] = reply_ids(tokenizer, ["Why ten?"], 20)
    whole = tokenizer(rendered(tokenizer, CHAT, act="question") + "Why ten?", add_special_tokens=False)["input_ids"]
    assert ids + reply == [*whole, tokenizer.eos_token_id]


def test_training_has_the_ids_that_the_template_and_the_whole_text_give(causal):
    check_ids(*causal)


def test_so_it_has_with_a_real_tokenizer(causal, pretrained):
    hf_ssn.add_acts(
        causal[0], real := AutoTokenizer.from_pretrained(pretrained("HuggingFaceTB/SmolLM2-135M", [])), ["question"]
    )
    check_ids(causal[0], real)


def test_a_long_prompt_loses_its_oldest_turns_and_keeps_its_system_message_and_act(causal):
    model, tokenizer = causal
    model.config.max_context_tokens = 60
    for last in ("Is that right?", "Tea. " * 500):
        context = [*CHAT[:1], *CHAT[1:3] * 9, {"role": "user", "content": last}]
        ids = prompt_ids(tokenizer, model.config, Prompt.parse({"context": context, "act": "inform"}))
        assert len(ids) <= 60
        assert re.fullmatch(
            rf"(?s)The answer is 12\..*{last[-4:].strip()[:-1]}.\n[AB] \(inform\):\n", tokenizer.decode(ids)
        )


def test_a_long_system_message_leaves_room_for_the_turns(causal):
    model, tokenizer = causal
    model.config.max_context_tokens = 160
    context = [{"role": "system", "content": "Be kind. " * 300}, *CHAT[1:]]
    text = tokenizer.decode(prompt_ids(tokenizer, model.config, Prompt.parse({"context": context})))
    assert text.startswith("Be kind. Be") and text.endswith(rendered(tokenizer, CHAT[1:]))


def test_replies_do_not_depend_on_the_batch_or_on_the_way_of_sampling(causal, prompts):
    model, tokenizer = causal
    model.generation_config.top_k = 1
    alone = [causal_replies(model, tokenizer, [prompt])[0] for prompt in prompts]
    assert len(set(alone)) == 3
    assert causal_replies(model, tokenizer, prompts) == sampled_replies(model, tokenizer, prompts) == alone
    assert causal_replies(model, tokenizer, prompts, num_return_sequences=2) == [text for text in alone for _ in "ab"]
    assert samples_as_made(model)
    model.generation_config.repetition_penalty = 1.2
    assert not samples_as_made(model)


def test_the_checkpoint_holds_no_code_and_its_card_runs_without_the_package(causal, causal_folder, tmp_path):
    causal[0].generation_config.top_k = 1
    save_model(*causal, tmp_path)
    assert not list(tmp_path.glob("*.py"))
    assert not any(str(causal_folder).encode() in path.read_bytes() for path in tmp_path.iterdir())
    snippet = re.search(r"```python\n(.*?)```", (tmp_path / "README.md").read_text(), re.DOTALL)[1]
    code = f"import sys; sys.modules['hf_ssn'] = None\n{snippet}"
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    result = pipeline("dialogue-reply", str(tmp_path))({"context": ["Are you free today?"], "act": "inform"})
    assert result == {"reply": printed.stdout.strip(), "act": "inform"}


def test_a_newer_format_a_missing_weight_and_a_model_without_acts_are_refused(causal, causal_folder, tmp_path):
    save_model(*causal, tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    for change, message in [({"hf_ssn_format": 99}, "Upgrade hf-ssn"), ({"num_hidden_layers": 3}, "lacks weights")]:
        (tmp_path / "config.json").write_text(json.dumps(config | change))
        with pytest.raises(ValueError, match=message):
            load_model(tmp_path, Generator)
    with pytest.raises(ValueError, match="cannot run"):
        pipeline("dialogue-reply", str(causal_folder))


def test_a_system_message_changes_a_causal_reply_and_is_reported_by_the_gru(causal, generator, tokenizer):
    records = [{"context": CHAT}, {"context": CHAT[1:]}]
    with_it, without = pipeline("dialogue-reply", causal[0], tokenizer=causal[1])(records, do_sample=False)
    assert with_it != without
    with pytest.warns(UserWarning, match="system message has no effect"), torch.no_grad():
        pipeline("dialogue-reply", generator, tokenizer=tokenizer)(records)


def test_the_stored_generator_gives_its_logits():
    stored = Path(__file__).parents[1] / "checkpoints/v2"
    model, tokenizer = load_model(stored / "causal", Generator)
    prompt = Prompt.parse({"context": ["A tea, please."], "act": "question", "meta": {"domain": "cafe"}})
    logits = model(torch.tensor([prompt_ids(tokenizer, model.config, prompt)])).logits[0, -1, :4]
    assert logits.tolist() == pytest.approx(json.loads((stored / "outputs.json").read_text())["causal"], abs=1e-4)

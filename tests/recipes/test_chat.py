"""`hf-ssn train chat`, on a tiny stand-in for the chat model."""

import json
import logging
import re
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.modeling.chat_template import prompt_ids, reply_ids
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.prefix_tree import TreeReader
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.training.gan.policies.causal import ChatCollator

SCORER = Path(__file__).parents[1] / "checkpoints/v2/diagnoser"
CHAT = [
    {"role": "user", "content": "Tea?"},
    {"role": "assistant", "content": "Yes."},
    {"role": "user", "content": "Hot?"},
]


@pytest.fixture
def train(chat_folder, corpus_file, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_ssn.evaluation.generators.CAUSAL_REPLIES", 4)

    def train(*options, data=corpus_file, backbone=chat_folder, scorer=("--start.ssn", SCORER)):
        short = ["--max-steps", 3, "--warmup-steps", 0, "--num-generations", 2, "--max-utterance-tokens", 8]
        start = ["--backbone", backbone, *scorer, "--logging-steps", 3]
        return main(
            list(map(str, ["train", "chat", "--data", data, "--output-dir", tmp_path, *short, *start, *options]))
        )

    return train


def changed(before, after):
    return {name for name, own in after.state_dict().items() if not torch.equal(own, before.state_dict()[name])}


def test_the_result_is_a_plain_chat_model_with_its_own_template(train, chat_folder, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "hf_ssn"):
        assert train() == 0
    assert "Sample: " in caplog.text and "Sample: [" not in caplog.text
    folder = tmp_path / "generator"
    assert changed(*map(AutoModelForCausalLM.from_pretrained, (chat_folder, folder)))
    old, new = map(AutoTokenizer.from_pretrained, (chat_folder, folder))
    assert new.chat_template == old.chat_template and new.eos_token == "<|end|>"
    assert pipeline("text-generation", str(folder))(CHAT)[0]["generated_text"][-1]["role"] == "assistant"
    assert "SSNReward" in (card := (folder / "README.md").read_text()) and "act=" not in card
    assert not (tmp_path / "ssn").exists()


def test_the_ready_scorer_s_kind_gives_the_reward_by_default_and_does_not_learn(train, tiny_ready, tmp_path, capsys):
    assert train("--ssn-learns", scorer=()) == 2
    assert "Leave out --ssn-learns" in capsys.readouterr().err
    assert train(scorer=()) == 0
    assert "SSNReward(CausalSSN)" in (tmp_path / "generator/README.md").read_text()


def test_a_learning_scorer_changes_its_judge_alone(train, tmp_path):
    assert train("--ssn-learns") == 0
    found = changed(*(hf_ssn.CoherenceScorer(path).model for path in (SCORER, tmp_path / "ssn")))
    assert found and all(name.startswith("judge.") for name in found)
    log = json.loads((tmp_path / "training/chat/adversarial/trainer_state.json").read_text())["log_history"][0]
    assert log["ssn/adversarial_loss"] > 0 and log["ssn/drift"] > 0


@pytest.mark.parametrize(("options", "speaker"), [([], "assistant"), (["--speaker", "user"], "user")])
def test_it_speaks_for_the_bot_unless_told_otherwise(train, write_jsonl, monkeypatch, options, speaker):
    replies, collate = [], ChatCollator.__call__
    monkeypatch.setattr(
        ChatCollator, "__call__", lambda self, rows: replies.extend(row.reply for row in rows) or collate(self, rows)
    )
    chats = [
        [{"role": role, "content": f"{role} {n} {k}"} for k in "ab" for role in ("user", "assistant")]
        for n in range(30)
    ]
    assert train(*options, data=write_jsonl([{"messages": chat} for chat in chats])) == 0
    assert {reply.split()[0] for reply in replies} == {speaker}


def test_what_it_cannot_use_is_refused_before_it_trains(train, causal_folder, tmp_path, capsys):
    assert train(backbone=causal_folder) == train("--speaker", "nobody") == train("--lookahead-weight", 1) == 2
    errors = capsys.readouterr().err
    assert all(part in errors for part in ("has no chat template", "is by 'nobody'", "a chat model has no acts"))
    assert not (tmp_path / "training").exists()


@pytest.fixture
def chat_model(chat_folder):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(chat_folder), AutoTokenizer.from_pretrained(chat_folder)
    model.generation_config.eos_token_id = [5, 6]
    hf_ssn.as_generator(model, tokenizer, max_context_tokens=60)
    return model, tokenizer


def test_a_system_message_joins_the_first_turn_and_a_long_turn_keeps_its_header(chat_model):
    def shown(*context):
        return chat_model[1].decode(prompt_ids(chat_model[1], chat_model[0].config, Prompt.parse({"context": context})))

    assert shown({"role": "system", "content": "Be kind."}, CHAT[0]) == "user: Be kind.\nTea?<|end|>assistant: "
    assert re.fullmatch(r"user: [ tea]{20,}please<\|end\|>assistant: ", shown("tea " * 200 + "please"))


def test_the_models_other_stop_tokens_still_end_a_reply(chat_model):
    model, tokenizer = chat_model
    assert model.generation_config.eos_token_id == [tokenizer.eos_token_id, 5, 6]
    assert TreeReader(model).continuations([[1, 2]], [9], lambda logits: torch.tensor([6])) == [[6]]


def test_a_reply_has_the_space_that_the_template_leaves_to_the_model(chat_model):
    tokenizer = chat_model[1]
    assert tokenizer.decode(reply_ids(tokenizer, ["Yes."], 9)[0]) == "Yes.<|end|>"
    tokenizer.chat_template = tokenizer.chat_template.replace("assistant: {%", "assistant:{%")
    assert tokenizer.decode(reply_ids(tokenizer, ["Yes."], 9)[0]) == " Yes.<|end|>"


def test_an_example_with_an_act_gets_a_reply_without_one(chat_model):
    replier = pipeline("dialogue-reply", chat_model[0], tokenizer=chat_model[1], max_new_tokens=2)
    assert replier({"context": CHAT, "reply": "Yes.", "act": "inform"})["act"] is None


def test_reasoning_earns_no_reward(chat_model):
    model, tokenizer = chat_model
    ids = torch.tensor(reply_ids(tokenizer, ["<think>The user wants tea"], 30))
    replies = hf_ssn.Replies([Prompt.parse({"context": CHAT})], ids, ids >= 0, tokenizer, model, None)
    assert hf_ssn.SSNReward(*load_model(SCORER)).score(replies) == 0


def test_a_template_that_insists_on_turns_gets_them(chat_model):
    model, tokenizer = chat_model
    ids = prompt_ids(tokenizer, model.config, Prompt.parse({"context": [CHAT[1], CHAT[0], CHAT[2]]}))
    assert tokenizer.decode(ids) == "user: <|end|>assistant: Yes.<|end|>user: Tea?\nHot?<|end|>assistant: "

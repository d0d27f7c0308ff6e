"""The examples that need no trained model. Those of GRPO, tagging and several GPUs run beside their features' tests."""

import ast
import json
import re
import runpy
import sys
from pathlib import Path

import pytest
import transformers

from hf_ssn.data_scripts.corpora.demo import demo_dialogues

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests/checkpoints/v1"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(ROOT / "examples" / f"{name}.py")
        return capsys.readouterr().out.splitlines()

    return run


@pytest.fixture
def chats(write_jsonl):
    return write_jsonl(demo_dialogues(12))


def test_train_ssn(example, chats, tmp_path):
    assert re.fullmatch(r"[01]\.\d\d  \w.*", example("train_ssn", chats, tmp_path / "out")[-1])


def test_train_acts(example, chats, tmp_path):
    results = map(ast.literal_eval, example("train_acts", chats, tmp_path / "out")[-4:])
    assert [result["act"] for result in results] == ["inform", "question", "directive", "commissive"]


def test_combine_rewards(example, chats, tmp_path):
    assert ast.literal_eval(example("combine_rewards", STORED, chats, tmp_path / "out")[-1])["act"] == "directive"
    assert all((tmp_path / "out" / name / "config.json").exists() for name in ("discriminator", "ssn"))


def test_own_reward(example, chats, tmp_path):
    assert len(ast.literal_eval(example("own_reward", STORED / "generator", chats, tmp_path / "out")[-1])) == 4
    log = json.loads((tmp_path / "out/checkpoint-40/trainer_state.json").read_text())["log_history"]
    assert all(-1 <= entry["reward/brevity"] < 0 for entry in log)


def test_filter_logs(example, chats, tmp_path):
    printed = example("filter_logs", STORED / "ssn", chats, tmp_path / "kept.jsonl")
    assert printed == [f"Kept {len((tmp_path / 'kept.jsonl').read_text().splitlines())} of 12 dialogues."]


@pytest.mark.parametrize("backbone", ["llama"], indirect=True)
def test_rerank(example, backbone, tokenizer, tmp_path):
    backbone.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "chat_template.jinja").write_text("{% for turn in messages %}{{ turn.content }} {% endfor %}")
    transformers.set_seed(0)
    scores = [float(line[:4]) for line in example("rerank", STORED / "coherence", tmp_path)]
    assert len(scores) == 4
    assert scores == sorted(scores, reverse=True)


def test_push_to_hub(example, hub):
    assert example("push_to_hub", STORED / "ssn", "team/scorer") == ["team/scorer holds a model of the class SSNModel."]
    assert hub.private == {"team/scorer"}


def test_score_dataset(example, write_jsonl, ready):
    asked, answer = {"role": "user", "content": "Where is the nearest station?"}, "It is just round the corner."
    records = [{"messages": [asked, {"role": "assistant", "content": text}]} for text in (answer, asked["content"])]
    [line] = example("score_dataset", write_jsonl(records))
    assert "['repetition'] {'role': 'assistant'" in line

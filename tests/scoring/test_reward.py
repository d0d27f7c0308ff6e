import gc
import pickle
import runpy
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import transformers
from transformers.integrations import deepspeed

from hf_ssn import CoherenceReward

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Tea?"}]


def test_strings_and_messages_get_the_same_reward_also_after_pickling(scorer_folder):
    reward = CoherenceReward(scorer_folder)
    values = reward(prompts=["Tea?"] * 2, completions=["Please.", ""], completion_ids=[[1], []], trainer_state=None)
    assert 0 == values[1] < values[0] < 1
    assert len(pickled := pickle.dumps(reward)) < 1000
    replies = [[{"role": "assistant", "content": text}] for text in ("Please.", "")]
    assert pickle.loads(pickled)(prompts=[CHAT] * 2, completions=replies) == values


def test_what_cannot_be_judged_gets_its_group_s_mean_and_a_whole_batch_of_it_is_reported(scorer_folder, caplog):
    call = [{"role": "assistant", "content": "", "tool_calls": [{"function": {"name": "brew"}}]}]
    found = CoherenceReward(scorer_folder)(prompts=[CHAT] * 3 + ["Jam?"], completions=[call, "Yes.", "", call])
    assert (found, found[1] > 0, caplog.text) == ([found[1] / 2, found[1], 0, None], True, "")
    papers = CoherenceReward(Path(__file__).parents[1] / "checkpoints/v1/ssn")
    assert papers(prompts=["Tea?"] * 2, completions=["Yes.", "No."]) == [None, None]
    assert "No completion of this batch that has text could be judged" in caplog.text


def test_a_wrong_path_fails_at_once(tmp_path):
    with pytest.raises(ValueError, match=r"no config\.json"):
        CoherenceReward(tmp_path)


def test_the_example_takes_real_grpo_steps(scorer_folder, corpus_file, tmp_path, monkeypatch):
    pytest.importorskip("trl")
    tokenizer = transformers.AutoTokenizer.from_pretrained(scorer_folder)
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }}</s>{% endfor %}"
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes))
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "chat")
    monkeypatch.setattr(
        sys, "argv", list(map(str, ["grpo", scorer_folder, corpus_file, tmp_path / "out", tmp_path / "chat", 2]))
    )
    trainer = runpy.run_path(Path(__file__).parents[2] / "examples/grpo.py")["trainer"]
    log = trainer.state.log_history[1]
    assert 0 < log["rewards/coherence/mean"] < 1
    assert log["grad_norm"] > 0


def test_two_scorers_log_under_two_names_which_survive_pickling(scorer_folder):
    gc.collect()
    rewards = [
        CoherenceReward(path)
        for path in (scorer_folder, Path(__file__).parents[1] / "checkpoints/v1/ssn", scorer_folder)
    ]
    assert [pickle.loads(pickle.dumps(own)).__name__ for own in rewards] == ["coherence", "coherence_2", "coherence"]
    rewards = [CoherenceReward(rewards[1].path)]
    assert rewards[0].__name__ == "coherence"


def test_the_scorer_loads_whole_under_zero_3(scorer_folder):
    settings = Mock(is_zero3=lambda: True)
    deepspeed.set_hf_deepspeed_config(settings)
    try:
        assert CoherenceReward(scorer_folder)([["Hello."]], ["Hi."])[0] > 0
        assert deepspeed.is_deepspeed_zero3_enabled()
    finally:
        deepspeed.unset_hf_deepspeed_config()


def test_a_group_s_mean_takes_in_the_other_processes_completions(scorer_folder, monkeypatch):
    monkeypatch.setattr("hf_ssn.scoring.reward.is_initialized", lambda: True)
    monkeypatch.setattr("hf_ssn.scoring.reward.gather_object", lambda rows: [*rows, (rows[0][0], 0.75)])
    call = [{"role": "assistant", "tool_calls": [{"function": {"name": "brew"}}]}]
    assert CoherenceReward(scorer_folder)([CHAT], [call], trainer_state=Mock()) == [0.75]


@pytest.mark.parametrize(
    "prompt", ["Tea?\n<think>\n", "Tea?\n<think>\nSo,", [*CHAT, {"role": "assistant", "content": "<think>"}], CHAT]
)
def test_a_completion_that_is_cut_off_in_reasoning_which_its_prompt_opened_gets_0(scorer_folder, prompt):
    reward, completions = CoherenceReward(scorer_folder), ["They offer tea, so I should", "Tea.\n</think>\nYes."]
    cut, whole = reward([prompt] * 2, completions, completion_ids=[[1] * 9, [1] * 7])
    assert cut == 0 < whole
    assert reward([prompt], completions[:1]) == [0]
    assert CoherenceReward(scorer_folder)([CHAT], completions[:1])[0] > 0

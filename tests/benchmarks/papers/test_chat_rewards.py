import shutil

import pytest
import transformers

from benchmarks.papers import chat_rewards
from hf_ssn.cli.main import main


def test_only_replies_of_like_length_are_paired():
    assert chat_rewards.like_length(["Yes.", "It is very hot."], ["No, not at all.", "No."]) == ("Yes.", "No.")
    assert chat_rewards.like_length(["Yes."], ["No, not at all."]) is None


def test_variety_is_of_equally_many_words(monkeypatch):
    monkeypatch.setattr(chat_rewards, "DISTINCT_WORDS", 4)
    assert chat_rewards.distinct_2([["a b", "a b"], ["c d", "a b"]]) == chat_rewards.distinct_2([["a b"], ["c d"]])


@pytest.mark.parametrize("backbone", ["t5"], indirect=True)
def test_every_rival_is_trained_and_judged(
    tiny_ready, backbone, chat_folder, corpus_file, tmp_path, monkeypatch, read_table
):
    monkeypatch.setattr("hf_ssn.evaluation.generators.CAUSAL_REPLIES", 4)
    own = transformers.AutoTokenizer.from_pretrained(chat_folder, pad_token="<|end|>")
    own.chat_template = own.chat_template.replace("raise_exception", "")
    own.save_pretrained(shutil.copytree(chat_folder, tmp_path / "chat"))
    for part in (backbone, own):
        part.save_pretrained(tmp_path / "judge")
    common = ["--data", corpus_file, "--backbone", tmp_path / "chat"]
    short = ["--max-steps", 1, "--num-generations", 2, "--max-utterance-tokens", 8]
    assert main(list(map(str, ["train", "chat", *common, "--output-dir", tmp_path / "frozen", *short]))) == 0
    words = [tmp_path / "frozen", *common, "--output-dir", tmp_path / "out", "--judge", tmp_path / "judge"]
    chat_rewards.main(list(map(str, [*words, "--contexts", 3, "--results", tmp_path / "results.md"])))
    rows = read_table((tmp_path / "results.md").read_text(), "In 3 contexts")
    assert list(rows) == ["People", chat_rewards.START, chat_rewards.CONTROL, chat_rewards.GRPO, "frozen"]
    assert all(int(rows[name]["Trained on"]) >= 8 for name in list(rows)[2:])

"""That the rivals do the product's work. Nothing is timed."""

import pytest
import torch

from benchmarks.speed import likelihood, scorer_rivals
from benchmarks.speed.parts.scorers import PromptedChatModel


@pytest.mark.parametrize("bf16", [False, True])
def test_plain_transformers_gives_the_ready_scores(
    tiny_ready, chat_folder, corpus_file, write_jsonl, capsys, read_table, monkeypatch, bf16
):
    monkeypatch.setattr(scorer_rivals, "has_bfloat16", lambda: bf16)
    ratings = write_jsonl(
        [{"context": ["Tea?"], "reply": "Yes" + ", yes" * n, "rating": n} for n in range(12)], "r.jsonl"
    )
    scorer_rivals.main(
        list(map(str, [corpus_file, "--prompted", chat_folder, "--characters", 1000, "--ratings", ratings]))
    )
    text = capsys.readouterr().out
    row = read_table(text, "Turns a second")["corpus.jsonl"]
    assert float(row["Largest difference"]) < 1e-4
    assert ("Plain in bfloat16" in row) == bf16
    assert [row["Replies"] for row in read_table(text, "Spearman").values()] == ["12"]


def test_the_prompted_judge_ignores_its_padding(chat_folder):
    judge, chats = PromptedChatModel(str(chat_folder)), [["Tea?", "Yes."], ["A large tea, please.", "With milk?"]]
    judge.model.float()
    assert judge(chats) == pytest.approx([judge([chat])[0] for chat in chats], abs=1e-4)


def test_both_trainers_have_the_same_loss_on_the_same_tokens(causal_folder, data, tmp_path):
    dialogues = data["train"].select([0])
    sides = [likelihood.trainer_for(side, str(causal_folder), dialogues, tmp_path, False) for side in ("ours", "trl")]
    (ours, tokens), (theirs, _) = sides
    batch = next(iter(theirs.get_train_dataloader()))
    assert (batch["labels"] != -100).sum() == tokens
    with torch.no_grad():
        assert ours.evaluate(dialogues)["eval_loss"] == pytest.approx(theirs.model(**batch).loss.item(), abs=1e-4)

import io
import shutil
from pathlib import Path

from transformers import pipeline

from hf_ssn.cli.main import main

MODEL = str(Path(__file__).parents[1] / "checkpoints/v1/generator")


def test_utterances_may_stand_on_either_side_of_an_option(capsys):
    for words in (["--act", "question", "Hi.", "- Yes?"], ["Hi.", "--act", "question", "- Yes?"]):
        assert main(["reply", MODEL, *words]) == 0
    expected = pipeline("dialogue-reply", MODEL)({"context": ["Hi.", "- Yes?"], "act": "question"})["reply"]
    assert capsys.readouterr().out == f"{expected}\n" * 2


def test_with_no_utterance_it_chats_until_the_input_ends(monkeypatch, capsys):
    asked = []

    def answer(record, **options):
        asked.append((record["context"], record["act"]))
        return {"reply": f"Reply {len(asked)}."}

    monkeypatch.setattr("hf_ssn.cli.replying.pipeline", lambda *args, **kwargs: answer)
    monkeypatch.setattr("sys.stdin", io.StringIO("Hi.\n\n/act Question\n/act joke\nWell?\n/new\n/act\nAgain.\n"))
    assert main(["reply", MODEL, "--act", "inform"]) == 0
    assert asked == [(["Hi."], "inform"), (["Hi.", "Reply 1.", "Well?"], "Question"), (["Again."], None)]
    printed = capsys.readouterr()
    assert printed.out == "Reply 1.\nReply 2.\nReply 3.\n"
    assert "Unknown act 'joke'" in printed.err


def test_best_of_says_when_no_reranker_can_judge(caplog, monkeypatch):
    # The untrained generator writes mojibake, which any scorer can judge.
    monkeypatch.setattr("hf_ssn.modeling.scorer.languages_of", lambda texts, by_user: [])
    command = ["reply", MODEL, "--best-of", "4", "--rerank-by", str(Path(MODEL).with_name("ssn"))]
    assert (main([*command, "Hi.", "Hello.", "Tea?"]), "No reranker can judge" in caplog.text) == (0, False)
    assert (main([*command, "Hi."]), "No reranker can judge" in caplog.text) == (0, True)


def test_best_of_with_nothing_to_judge_by_names_the_option(tmp_path, capsys):
    assert main(["reply", str(shutil.copytree(MODEL, tmp_path / "generator")), "--best-of", "4"]) == 2
    assert "--rerank-by MODEL" in capsys.readouterr().err

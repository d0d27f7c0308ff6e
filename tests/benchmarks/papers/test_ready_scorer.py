"""The ready scorer is rebuilt and measured, on a tiny encoder and synthetic chats."""

import gzip
import json
import shutil

import pytest
from transformers import AutoTokenizer

import hf_ssn
from benchmarks.papers import ready_scorer
from hf_ssn.data_scripts.corpora.demo import demo_dialogues
from scripts import build_scorer, open_corpora
from scripts.rated_chats import AS_A_WHOLE, BY_TURN


@pytest.fixture
def folder(write, tmp_path, monkeypatch):
    """A rated turn is broken if it is an echo."""
    corpora = {name: open_corpora.CORPORA[name] for name in ("sgd", "multiwoz21")}
    for module in ("scripts.open_corpora", "scripts.ready_card", "benchmarks.papers.ready_scorer"):
        monkeypatch.setattr(f"{module}.CORPORA", corpora)
    monkeypatch.setattr("scripts.lessons.JUDGED_SHARES", {"sgd": 1})
    monkeypatch.setattr("hf_ssn.evaluation.statistics.RESAMPLES", 5)
    monkeypatch.setattr(ready_scorer, "PLANTED_TURNS", 60)

    def lines(records):
        return "".join(json.dumps(record) + "\n" for record in records).encode()

    def messages(texts):
        return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]

    chats = [chat["utterances"] for chat in demo_dialogues(100)]
    for name in corpora:
        write(f"open_chats/{name}.jsonl.gz", gzip.compress(lines({"messages": messages(own)} for own in chats)))
    write("dailydialog/chats.jsonl", lines({"messages": messages(own)} for own in chats))
    rated = [
        {"messages": messages([*own[:3], own[2 + n % 2]]), "rating": n % 2 + n / 99} for n, own in enumerate(chats)
    ]
    for n, record in enumerate(rated):
        record["messages"][-1] |= {"label": float(n % 2), "majority": "XO"[n % 2]}
    for name in (BY_TURN, *AS_A_WHOLE):
        write(f"rated_chats/{name}.jsonl.gz", gzip.compress(lines(rated[:30])))
    write("ratings/mine.jsonl", lines({"context": ["Hi."], "reply": "la " * n, "rating": n} for n in range(1, 6)))
    return tmp_path


def test_a_rebuilt_scorer_loads_and_is_measured(folder, encoder_folder, monkeypatch, capsys, read_table):
    encoder_folder = shutil.copytree(encoder_folder, folder / "bert")
    AutoTokenizer.from_pretrained(encoder_folder, cls_token="<s>", sep_token="</s>").save_pretrained(encoder_folder)
    for module in ("scripts.build_scorer", "hf_ssn.modeling.adapter"):
        monkeypatch.setattr(f"{module}.backbone_folder", lambda name, revision: encoder_folder)
    places = {"--chats": "open_chats", "--rated": "rated_chats", "--work-dir": "work", "--output": "built"}
    build_scorer.main([*(f"{option}={folder / name}" for option, name in places.items()), "--share", "0.02"])
    assert "CC BY-SA 4.0" in (folder / "built/README.md").read_text()
    assert hf_ssn.CoherenceScorer(folder / "built").model.config.provenance["dialogues"] == 24

    monkeypatch.setattr("hf_ssn.scoring.scorer.READY", folder / "built")
    capsys.readouterr()
    ready_scorer.main(["--data", str(folder), "--cosine", str(encoder_folder)])
    rows = read_table(capsys.readouterr().out, "Agreement with people")
    assert rows["mine/spearman"]["Length"].startswith("1.000")
    assert rows["dbdc3\\_dev/worst\\_tenth"]["Ready"].startswith("1.000")

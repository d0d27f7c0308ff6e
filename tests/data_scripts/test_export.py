import json

import pytest
from datasets import Dataset

from hf_ssn.cli.main import main
from hf_ssn.data_scripts import export as exporting
from hf_ssn.data_scripts.export import export
from hf_ssn.data_scripts.loading import by_split, find_builder
from hf_ssn.data_scripts.summary import skipped_by_reason, summary

CHATS = [
    {
        "id": "007",
        "utterances": ["=1+1\u2028</s>", "NA", "你好", "", "e"],
        "meta": {"day": "2024-01-02"},
        "split": "train",
    }
    | {"acts": ["inform", "question", None, "directive", "commissive"], "references": [[], ["x", "y"], [], [], []]},
    {"messages": [], "split": "train"},
    {"utterances": ["=1+1 s", "na, 你好!", "e"], "split": "test"},
]


@pytest.fixture
def dialogues():
    return find_builder(CHATS).build()


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_dialogues_load_back_the_same(dialogues, tmp_path, name):
    export(dialogues, tmp_path / name)
    again = find_builder(tmp_path / name).build()
    assert (again[:], again.features) == (dialogues[:], dialogues.features)


@pytest.fixture
def exported(dialogues, tmp_path):
    def exported(kind):
        for name in ("out.jsonl", "out.parquet"):
            export(dialogues.select([0]), tmp_path / name, kind)
        rows = list(Dataset.from_parquet(str(tmp_path / "out.parquet")))
        assert rows == [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
        return rows

    return exported


def test_examples_have_each_reply_with_its_context(exported):
    rows = exported("examples")
    assert [row["reply"] for row in rows] == CHATS[0]["utterances"][1:]
    assert (rows[1]["context"], rows[1]["speakers"], rows[1]["act"]) == (CHATS[0]["utterances"][:2], list("ABA"), None)


def test_triples_are_balanced_and_hold_their_pairs_text(exported):
    rows = exported("triples")
    assert [row["label"] for row in rows] == [0, 1, 0, 1]
    assert rows[2]["target"][1:] == rows[3]["target"][:0:-1] == [["NA", "你好"], ["", "e"]]


def test_a_failed_export_keeps_the_old_file_and_leaves_no_other(dialogues, write, tmp_path, monkeypatch):
    def failing(_):
        yield {}
        raise OSError("No space left on device")

    monkeypatch.setitem(exporting.KINDS, "dialogues", failing)
    with pytest.raises(OSError, match="No space"):
        export(dialogues, write("out.jsonl", "old"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_summary_counts(dialogues):
    result = summary(by_split(dialogues))
    assert result["train"] == {
        "dialogues": 2,
        "utterances": 5,
        "turns_a_dialogue": {"min": 0, "median": 2, "mean": 2.5, "max": 5},
        "words_an_utterance": {"min": 0, "median": 1, "mean": 1.2, "max": 2},
        "acts": {"inform": 1, "question": 1, "directive": 1, "commissive": 1},
        "without_act": 1,
    }
    assert result["overlap"] == {"validation_in_train": 0, "test_in_train": 1, "test_in_validation": 0}
    assert skipped_by_reason([("a", "why"), ("b", "why")], shown=1) == {"why": {"count": 2, "places": ["a"]}}


def test_the_data_command_names_the_format_and_shows_the_first_turns(write, capsys):
    source = write("call.txt", f"Ann: Bikes?\nBen: {'a' * 101}\n")
    assert main(["data", str(source)]) == 0
    shown = json.loads(capsys.readouterr().out)
    assert shown["format"] == "transcript"
    assert shown["first_dialogues"] == [{"id": "call-1", "turns": ["Ann: Bikes?", f"Ben: {'a' * 100}…"]}]
    assert main(["data", str(source), "--format", "slack"]) == 2

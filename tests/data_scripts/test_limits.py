import gzip
import os

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.io import limits

LINE = '{"utterances": ["Tea?", "Yes."]}\n'


@pytest.fixture
def low(monkeypatch):
    for name in ("MAX_UTTERANCE_CHARACTERS", "MAX_TURNS"):
        monkeypatch.setattr(limits, name, 100)
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 10_000)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 100_000)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINE.replace("Tea?", "a" * 101), "line 1: An utterance is over the limit of 100 characters"),
        ("a.csv", "chat,text\n1," + "a" * 101, "line 2: An utterance is over the limit"),
        ("a.jsonl", LINE.replace('"Tea?", ', '"a", ' * 100), "line 1: A dialogue is over the limit of 100 turns"),
        ("a.csv", "chat,text\n" + "1,a\n" * 500, "line 102: A dialogue is over the limit"),
        ("a.txt", "A: a\nB: b\n" * 250, "line 101: A dialogue is over the limit"),
        ("a.jsonl", LINE + "a" * 20_000, "line 2: over the limit of 10,000 characters"),
        ("a.json", '[\n"' + "a" * 3_000_000, "line 2: over the limit of 10,000 characters"),
        ("a.jsonl.gz", gzip.compress(b"\n" * 3_000_000), "unpacks to more than the limit"),
        ("a.zip", {"a.jsonl": "\n" * 3_000_000}, "unpacks to more than the limit"),
        ("a.xlsx", {"xl/sharedStrings.xml": " " * 3_000_000}, "unpacks to more than the limit"),
        ("a.zip", {"b.zip": {"c.zip": {"d.zip": {"a.jsonl": LINE}}}}, "nested beyond the limit of 3"),
        ("a.jsonl.gz", gzip.compress(LINE.encode())[:-9], "cut short"),
    ],
    ids=range(12),
)
def test_input_past_a_limit_is_refused(low, write, name, content, message):
    with pytest.raises(ValueError, match=rf"{name}.*{message}"):
        load_dialogues(write(name, content))


def test_an_archive_writes_nothing_whatever_its_members_are_called(write, read, tmp_path):
    path = write("inner/a.zip", {"../escape.jsonl": LINE, "__MACOSX/._escape.jsonl": b"\0"})
    assert len(read(path)) == 1
    assert [name for _, _, names in os.walk(tmp_path) for name in names] == ["a.zip"]


@pytest.mark.parametrize(
    ("name", "wrapper"),
    [("a.jsonl", "{}\n"), ("a.jsonl", "{}"), ("a.json", "[{}]"), ("a.json", '{{"data": [{0}, {0}]}}')],
)
def test_the_limit_on_a_record_is_exact(low, write, name, wrapper):
    def load(size):
        return load_dialogues(write(name, wrapper.format(LINE.strip()[:-1].ljust(size - 1) + "}")))

    assert load(10_000)["train"]["utterances"][0] == ["Tea?", "Yes."]
    with pytest.raises(ValueError, match="line 1: over the limit of 10,000 characters"):
        load(10_001)


def test_the_limit_on_a_tree_s_paths_is_exact(monkeypatch, load):
    rows = "id,parent,text\n1,,a\n2,1,b\n3,1,c"
    monkeypatch.setattr(limits, "MAX_BRANCHED_TURNS", 4)
    assert len(load("a.csv", rows)[1]) == 2
    monkeypatch.setattr(limits, "MAX_BRANCHED_TURNS", 3)
    with pytest.raises(ValueError, match="over the limit of 3 turns"):
        load("a.csv", rows)

"""Downloads and uploads, with the real clients and a server on loopback."""

import dataclasses

import pytest

from hf_ssn import load_dialogues
from hf_ssn.booking.data.files import load_booking
from hf_ssn.data_scripts.corpora.downloads import CORPORA, MOVIE_BOOKING
from hf_ssn.data_scripts.loading import provenance


@pytest.fixture(autouse=True)
def homes(hub, monkeypatch, tmp_path):
    """A new address for each test, so that none finds another's download in the cache."""
    home = f"{hub.url}/{tmp_path.name}"
    monkeypatch.setitem(CORPORA, "swda", dataclasses.replace(CORPORA["swda"], home=home))
    monkeypatch.setattr("hf_ssn.booking.data.files.MOVIE_BOOKING", dataclasses.replace(MOVIE_BOOKING, home=home))


def test_a_failed_download_says_what_to_get():
    with pytest.raises(ValueError, match=r"Get swda\.zip from .*--data FOLDER"):
        load_dialogues("swda")
    with pytest.raises(ValueError, match=r"Get train\.zip, validation\.zip, test\.zip from"):
        load_dialogues("dailydialog")


def test_corpora_download_by_name_after_their_licence(hub, read, write, caplog):
    hub.repos["dataset", "roskoN/dailydialog"] = {
        f"{split}.zip": write(
            "part.zip", {f"dialogues_{split}.txt": f"A {split} . __eou__", f"dialogues_act_{split}.txt": "1"}
        ).read_bytes()
        for split in ("train", "validation", "test")
    }
    hub.web["swda.zip"] = write("s.zip", {"a.utt.csv": "conversation_no,act_tag,caller,text\n1,b,A,Mm. /"}).read_bytes()
    booking = (b"(l(dS'city'\r\nS'ely'\r\nsa.", b'[{"inform_slots": {"moviename": "x"}}]', b'{"dia_acts": {}}')
    hub.web |= dict(zip(MOVIE_BOOKING.names, booking, strict=True))
    assert [row["utterances"] for row in read("dailydialog")] == [["A train."], ["A validation."], ["A test."]]
    assert [row["utterances"] for row in read("SwDA")] == [["Mm."]]
    assert load_booking("movie-booking").rows == [{"city": "ely"}]
    assert all(f"licence {name}" in caplog.text for name in ("CC BY-NC-SA 4.0", "CC BY-NC-SA 3.0", "MIT"))
    assert provenance(load_dialogues("dailydialog")["train"])["licence_id"] == "cc-by-nc-sa-4.0"


def test_a_hub_dataset_loads(hub, read):
    hub.repos["dataset", "owner/chats"] = {"train.jsonl": b'{"messages": [{"role": "user", "content": "Hi."}]}\n'}
    assert [row["utterances"] for row in read("owner/chats")] == [["Hi."]]


def test_prepared_dialogues_are_pushed_privately_and_load_by_their_id(data, hub):
    data.push_to_hub("someone/prepared")
    assert hub.private == {"someone/prepared"}
    loaded = load_dialogues("someone/prepared")
    assert {split: part.to_list() for split, part in loaded.items()} == {
        name: part.to_list() for name, part in data.items()
    }
    assert loaded["train"].features == data["train"].features
    assert provenance(loaded["train"])["source"] == "the Hub dataset someone/prepared"

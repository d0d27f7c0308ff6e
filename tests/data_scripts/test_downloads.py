"""Downloads and uploads, with the real clients and a server on loopback."""

import dataclasses
import re

import pytest
from datasets import load_dataset
from hub_server import commit_of

from hf_ssn import load_dialogues
from hf_ssn.booking.data.files import load_booking
from hf_ssn.data_scripts.corpora.downloads import CORPORA, MOVIE_BOOKING
from hf_ssn.data_scripts.loading import provenance
from hf_ssn.modeling.errors import InputError

PUBLIC = (*CORPORA.values(), MOVIE_BOOKING)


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
    assert all("/main/" not in path for path in hub.asked)
    assert [row["utterances"] for row in read("SwDA")] == [["Mm."]]
    assert load_booking("movie-booking").rows == [{"city": "ely"}]
    assert all(f"licence {name}" in caplog.text for name in ("CC BY-NC-SA 4.0", "CC BY-NC-SA 3.0", "MIT"))
    assert provenance(load_dialogues("dailydialog")["train"])["licence_id"] == "cc-by-nc-sa-4.0"


def test_a_hub_dataset_loads(hub, read):
    hub.repos["dataset", "owner/chats"] = {"train.jsonl": b'{"messages": [{"role": "user", "content": "Hi."}]}\n'}
    assert [row["utterances"] for row in read("owner/chats")] == [["Hi."]]


def test_every_corpus_comes_from_a_commit():
    assert all(re.search("/[0-9a-f]{40}(/|$)", corpus.home) for corpus in PUBLIC)


def lines(*texts):
    return "".join(f'{{"utterances": ["{text}"]}}\n' for text in texts).encode()


def test_a_revision_a_configuration_and_a_split_can_be_chosen(hub, read):
    card = b"---\nconfigs:\n- {config_name: en, data_dir: en}\n- {config_name: de, data_dir: de}\n---\n"
    files = {"README.md": card, "en/train.jsonl": lines("Hi."), "de/train.jsonl": lines("Hallo.")}
    hub.repos["dataset", "owner/both"] = files | {"de/test.jsonl": lines("Servus.")}
    hub.tags["owner/both", "v1"] = files | {"en/train.jsonl": lines("Good day.")}
    for source, text in {":en": "Hi.", "@v1:en": "Good day.", ":de#test": "Servus."}.items():
        assert [row["utterances"] for row in read(f"owner/both{source}")] == [[text]]


def test_a_revision_is_never_replaced_by_another_or_by_a_folder(hub, read, tmp_path, monkeypatch):
    hub.repos["dataset", "owner/logs"] = files = {"train.jsonl": lines("Hi.")}
    assert len(read("owner/logs")) == 1
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    assert len(read(f"owner/logs@{commit_of(files)}")) == 1
    for revision in ("v1", "0" * 40):
        with pytest.raises(ValueError, match=r"did not load from the Hub|did not give this revision"):
            read(f"owner/logs@{revision}")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "owner/logs").mkdir(parents=True)
    with pytest.raises(ValueError, match="is a folder here, which has no revisions"):
        read("owner/logs@v1")


def test_a_stream_that_fails_is_an_error_of_the_input(hub):
    hub.repos["dataset", "owner/torn"] = {"train-0.jsonl": lines("A."), "train-1.jsonl": b'{"utterances": [['}
    with pytest.raises(InputError, match="the stream failed"):
        load_dialogues("owner/torn#train[:5]")


def test_the_first_rows_are_streamed_and_the_last_file_is_not_fetched(hub, read):
    hub.repos["dataset", "owner/large"] = {f"train-{n}.jsonl": lines("A.", "B.", f"{n}.") for n in range(9)}
    assert [row["utterances"] for row in read("owner/large#train[:2]")] == [["A."], ["B."]]
    assert not [own for own in hub.asked if own.startswith("GET") and "train-8" in own]
    assert len(read(load_dataset("owner/large", streaming=True))) == 27


def test_a_stream_keeps_the_names_of_its_acts(data, read):
    assert read(data["test"].to_iterable_dataset()) == read(data["test"])
    assert read(data["test"].to_iterable_dataset().with_format("pandas")) == read(data["test"])


def test_a_dataset_that_does_not_load_gives_the_advice_to_log_in():
    with pytest.raises(ValueError, match="hf auth login"):
        load_dialogues("owner/private")


def test_a_folder_with_the_owners_name_keeps_a_slip_off_the_hub(hub, read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    hub.repos["dataset", "mine/chats"] = {"train.jsonl": lines("Hi.")}
    with pytest.raises(ValueError, match=r"no such file or folder.*@main"):
        load_dialogues("mine/chats")
    assert hub.asked == []
    assert len(read("mine/chats@main")) == 1


def test_dialogues_with_an_empty_split_load_again_after_a_push_or_a_save(tmp_path):
    chats = {"train": [{"utterances": ["Hi.", "Hello."]}], "test": [{"utterances": ["Bye.", "See you."]}]}
    (data := load_dialogues(chats)).push_to_hub("someone/small")
    data.save_to_disk(tmp_path)
    for source in ("someone/small", tmp_path):
        assert [own.to_list() for own in load_dialogues(source).values()] == [own.to_list() for own in data.values()]


def test_prepared_dialogues_are_pushed_privately_and_load_by_their_id(data, hub):
    data.push_to_hub("someone/prepared")
    assert hub.private == {"someone/prepared"}
    loaded = load_dialogues("someone/prepared")
    assert {split: part.to_list() for split, part in loaded.items()} == {
        name: part.to_list() for name, part in data.items()
    }
    assert loaded["train"].features == data["train"].features
    assert provenance(loaded["train"])["source"] == "the Hub dataset someone/prepared"

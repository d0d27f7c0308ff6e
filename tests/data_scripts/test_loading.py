"""Sources, splits and the cache."""

import gzip

import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import act_names
from hf_ssn.data_scripts.splits import text_key

CHATS = [{"utterances": [f"Table {number}?", "Yes."]} for number in range(400)]
LINE = '{"utterances": ["Tea?", "Yes."]}\n'


def splits(rows):
    return [row["split"] for row in rows]


def test_a_load_follows_the_content_and_leaves_no_copy_of_it(write_jsonl, write, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", elsewhere)
    monkeypatch.setattr("tempfile.tempdir", str(elsewhere))
    loaded = [find_builder(write_jsonl([{"utterances": [text]}])).build() for text in ("tea", "jam")]
    assert [own.map(lambda row: row)[0]["utterances"] for own in loaded] == [["tea"], ["jam"]]
    with pytest.raises(ValueError, match="line 20001"):
        find_builder(write("bad.jsonl", LINE * 20_000 + "{")).build()
    assert list(elsewhere.iterdir()) == []


def test_the_label_map_survives_a_split_that_lacks_a_class(write_jsonl, tmp_path):
    write_jsonl([{"utterances": ["a", "b"], "acts": ["ask", "tell"]}], "train.jsonl")
    write_jsonl([{"utterances": ["c"], "acts": ["tell"]}], "test.jsonl")
    data = load_dialogues(tmp_path)
    assert [act_names(split) for split in data.values()] == [["ask", "tell"]] * 3
    assert data["test"][0]["acts"] == [1]


def test_splits_are_seeded_and_stable_as_data_grows_and_copies_stay_together(read):
    copies = [{"utterances": [f"table {number} ?", "YES!"]} for number in range(400)]
    first = splits(read(CHATS))
    assert 340 < first.count("train") < 380
    assert set(first) == {"train", "validation", "test"}
    assert splits(read(copies + CHATS)) == first * 2
    assert load_dialogues(CHATS, split_seed=1)["test"]["id"][:] != load_dialogues(CHATS)["test"]["id"][:]


def test_dialogues_of_emoji_alone_are_not_all_copies(read):
    assert len(set(splits(read([[chr(0x1F600 + number)] for number in range(70)])))) > 1


def test_a_folder_s_files_are_splits_only_if_several_are_named_so(write, read, skipped, tmp_path):
    write("logs/chats_train.jsonl", "".join(f'{{"utterances": ["{number}"]}}\n' for number in range(100)))
    write("logs/README.txt", "About these logs.")
    assert len(set(splits(read(tmp_path / "logs")))) == 3
    write("logs/dev.jsonl.gz", gzip.compress(LINE.encode()))
    write("logs/all.csv", "id,text")
    rows = read(tmp_path / "logs")
    assert splits(rows) == ["train"] * 100 + ["validation"]
    assert len({row["id"] for row in rows}) == 101
    assert set(skipped(tmp_path / "logs")) == {"README.txt", "all.csv"}


def test_rows_in_memory_and_on_disk_load_alike(read, tmp_path):
    table = Dataset.from_list(CHATS[:5])
    table.save_to_disk(tmp_path / "saved")
    texts = [chat["utterances"] for chat in CHATS[:5]]
    assert read(CHATS[:5]) == read(texts) == read(table) == read(tmp_path / "saved") == read(DatasetDict(train=table))
    assert read(table.select([3]))[0]["utterances"] == texts[3]
    assert load_dialogues({"train": table, "val": CHATS[:2]}).num_rows == {"train": 5, "validation": 2, "test": 0}


def test_loaded_dialogues_load_again_as_they_are(data):
    again = load_dialogues(data)
    assert all(again[split][:] == data[split][:] and again[split].features == data[split].features for split in data)


def test_class_labels_keep_their_names_and_order():
    table = Dataset.from_dict({"chat": ["a"] * 3, "text": list("xyz"), "act": [1, -1, 0], "split": ["test"] * 3})
    test = load_dialogues(table.cast_column("act", ClassLabel(names=["Tell", "Ask", "Thank"])))["test"]
    assert (act_names(test), test[0]["acts"]) == (["tell", "ask", "thank"], [1, -1, 0])


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "missing", "no such file"),
        ({"a.pdf": "x"}, "a.pdf", "Data files end in .jsonl"),
        ({"a.pdf": "x", "b.png": "x"}, ".", "expected files that end in .jsonl"),
        ({"a.jsonl": ""}, "a.jsonl", "there are no utterances"),
        ({"a.jsonl": LINE, "b.csv": "chat,text\n1,Hi"}, ".", "several formats"),
        ({"a.parquet": "PAR1 and no more"}, "a.parquet", "a.parquet: the Parquet file is damaged"),
    ],
)
def test_a_source_that_cannot_be_read_is_refused(write, tmp_path, files, source, message):
    for name, content in files.items():
        write(name, content)
    with pytest.raises(ValueError, match=message):
        load_dialogues(tmp_path / source)


def test_columns_must_make_sense():
    for source, columns, message in [
        (CHATS, "txt=a", "Unknown column role 'txt'"),
        (CHATS, "Unit", "ROLE=NAME"),
        (CHATS, {"act": "label"}, "no column 'label' for the act"),
        ("demo", "text=a", "no columns to name"),
        ({"text": "a"}, None, "Dataset.from_dict"),
    ]:
        with pytest.raises(ValueError, match=message):
            load_dialogues(source, columns=columns)


def test_vowel_signs_and_emoji_tell_dialogues_apart():
    assert len({text_key(texts) for texts in (["दिल"], ["दाल"], ["hi", "👍"], ["hi", "😡"], ["Hi!", " 👍"])}) == 4

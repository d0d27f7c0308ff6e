import json
import re
import zipfile

import pytest
from datasets import ClassLabel, Dataset, List

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.schema import act_names
from hf_ssn.data_scripts.spacing import respace
from hf_ssn.data_scripts.summary import summary

TEXT = "Is the kettle on ? __eou__ Yes , it ’ s boiling . __eou__\nPass the jam . __eou__ I will . __eou__\n"


def write_zip(folder, split="train", text=TEXT, acts="2 1 \n3 4 \n"):
    path = folder / f"{split}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{split}/dialogues_{split}.txt", text)
        archive.writestr(f"{split}/dialogues_act_{split}.txt", acts)
    return path


def test_the_split_archives_load_into_the_schema(tmp_path):
    write_zip(tmp_path)
    test = write_zip(tmp_path, "test", "\ufeffMind the step ! __eou__\r\n\r\n", "3\r\n")
    data = load_dialogues(tmp_path)
    assert data["train"][0] == {
        "id": "train-1",
        "utterances": ["Is the kettle on?", "Yes, it's boiling."],
        "speakers": ["A", "B"],
        "acts": [1, 0],
        "meta": {},
    }
    assert data.num_rows == {"train": 2, "validation": 0, "test": 1}
    alone = load_dialogues(test)["test"]
    assert (alone[0]["utterances"], alone[0]["acts"]) == (["Mind the step!"], [2])
    assert act_names(alone) == ["inform", "question", "directive", "commissive"]


@pytest.mark.parametrize(
    ("spaced", "normal"),
    [
        ("I ’ Ve got $ 4 . 50 , or 10 % ( roughly ) .", "I've got $4.50, or 10% (roughly)."),
        ('She said " not now " . . . at six o ’ clock', 'She said "not now"... at six o\'clock'),
        ("It's my parents ’ van.Ask them 。", "It's my parents' van. Ask them."),
    ],
)
def test_spacing_is_restored(spaced, normal):
    assert respace(spaced) == normal


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"acts": "2 1\n3\n"}, "dialogues_train.txt, line 2: 2 utterances, but 1 acts"),
        ({"acts": "2 1\n"}, "has 2 dialogues, but dialogues_act_train.txt has 1"),
        ({"acts": "2 1\n3 7\n"}, "dialogues_act_train.txt, line 2: A DailyDialog act is 1, 2, 3 or 4, not '7'"),
        ({"text": TEXT.replace("kettle", "чайник").encode("cp1251")}, "dialogues_train.txt, line 1: .*as UTF-8"),
        ({"acts": ""}, "dialogues_act_train.txt is missing or empty"),
    ],
)
def test_a_bad_archive_is_refused_with_the_place(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        load_dialogues(write_zip(tmp_path, **changes))


def test_a_truncated_archive_is_refused(tmp_path):
    path = write_zip(tmp_path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(ValueError, match=r"train\.zip: the archive is damaged or cut short"):
        load_dialogues(tmp_path)


def test_the_real_corpus_has_its_published_size_and_normal_spacing(real_data):
    data = load_dialogues(real_data / "dailydialog")
    counts = summary(data)
    sizes = [(counts[split]["dialogues"], counts[split]["utterances"]) for split in data]
    assert sizes == [(11118, 87170), (1000, 8069), (1000, 7740)]
    assert (counts["overlap"]["validation_in_train"], counts["overlap"]["test_in_train"]) == (123, 151)
    assert len({meta["topic"] for meta in data["train"]["meta"]}) == 10
    assert {len(texts) for row in data["test"] for texts in row["references"][1:]} == {5}
    assert not [text for row in data["test"] for text in row["utterances"] if re.search(r" [.,?!]|’|' s\b", text)]


def test_the_outer_zip_gives_topics_by_text_and_so_does_its_unpacked_folder(write, read, tmp_path):
    first, second = TEXT.splitlines(keepends=True)
    inner = {"train/dialogues_train.txt": TEXT, "train/dialogues_act_train.txt": "2 1\n3 4\n"}
    whole = {"dialogues_text.txt": second + first, "dialogues_act.txt": "3 4\n2 1\n", "dialogues_topic.txt": "8\n1\n"}
    outer = {**whole, "train.zip": inner, "readme.txt": "About."}
    rows = read(write("outer.zip", {f"ijcnlp_dailydialog/{name}": content for name, content in outer.items()}))
    assert [row["meta"] for row in rows] == [{"topic": "ordinary life"}, {"topic": "work"}]
    for name, content in (outer | inner).items():
        write(f"unpacked/{name}", content)
    assert read(tmp_path / "unpacked") == rows
    assert [row["meta"]["topic"] for row in read(write("whole.zip", whole))] == ["work", "ordinary life"]
    write("unpacked/train/dialogues_train.txt", first)
    with pytest.raises(ValueError, match="Keep one of them"):
        read(tmp_path / "unpacked")


def test_topics_and_references_join_their_dialogues(write, read, skipped, tmp_path):
    write_zip(tmp_path, "test")
    write("topics/dialogues_topic_test.txt", "1\n10\n")
    turns = [
        {"text": "Pass the jam .", "act": "directive", "responses": ["i ca n't .", "here ."]},
        {"text": "I will .", "act": "commissive"},
    ]
    records = [{"fold": "test", "topic": "school_life", "dialogue": part} for part in (turns, turns[:1])]
    alone = write("multireftest.json", "\n".join(map(json.dumps, records)))
    assert [(row["meta"]["topic"], row["references"]) for row in read(tmp_path)] == [
        ("ordinary life", [[], []]),
        ("finance", [[], ["i can't.", "here."]]),
    ]
    assert list(skipped(tmp_path)) == ["multireftest.json, line 2"]
    assert read(alone)[0] == read(tmp_path)[1] | {"id": "1", "meta": {"topic": "school life"}}


@pytest.mark.parametrize("labelled", [True, False])
def test_the_hub_form_has_no_dummy_class(tmp_path, labelled):
    table = Dataset.from_dict({"dialog": [["Is the kettle on ? ", " Yes , it ’ s boiling . "]], "act": [[2, 1]]})
    names = ["inform", "question", "directive", "commissive"]
    table = table.cast_column("act", List(ClassLabel(names=["__dummy__", *names]))) if labelled else table
    for split in ("train", "test"):
        table.to_parquet(tmp_path / f"{split}-00000-of-00001.parquet")
    test = load_dialogues(tmp_path)["test"]
    assert act_names(test) == names
    assert (test[0]["utterances"], test[0]["acts"]) == (["Is the kettle on?", "Yes, it's boiling."], [1, 0])

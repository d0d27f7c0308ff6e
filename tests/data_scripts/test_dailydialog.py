import re
import zipfile

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.dailydialog import respace
from hf_ssn.data_scripts.export import summary
from hf_ssn.data_scripts.schema import act_names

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
        ({"acts": "2 1\n3\n"}, "dialogues_train.txt, line 2: 2 utterances, 1 acts"),
        ({"acts": "2 1\n"}, "has 2 dialogues, but dialogues_act_train.txt has 1"),
        ({"acts": "2 1\n3 7\n"}, "dialogues_act_train.txt, line 2: an act is 1, 2, 3 or 4, not '7'"),
        ({"text": TEXT.encode("cp1252")}, "dialogues_train.txt, line 1: this is not UTF-8"),
        ({"split": "other"}, "expected one of DailyDialog's split archives"),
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
    counts = [
        (split["dialogues"], split["utterances"], split.get("copies_of_training")) for split in summary(data).values()
    ]
    assert counts == [(11118, 87170, None), (1000, 8069, 123), (1000, 7740, 151)]
    assert not [text for row in data["test"] for text in row["utterances"] if re.search(r" [.,?!]|’|' s\b", text)]

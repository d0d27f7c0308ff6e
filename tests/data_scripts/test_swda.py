import json
from collections import Counter

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.corpora.swda import clean
from hf_ssn.data_scripts.corpora.swda_acts import TAGS, collapse
from hf_ssn.data_scripts.schema import act_names

CALL = """conversation_no,act_tag,caller,text
2121,qy^t,A,"{D So, } [ do you, + do you ] keep --"
2121,b,B,# Mm. # /
2121,x,B,<Cough>.
2121,+,A,-- bees <laughter>? /
2121,"ny^e,sd",B,(( Two )) hives. / *[[listen]]
"""
METADATA = """topic_description,conversation_no,talk_day,from_caller_sex,from_caller_education,from_caller_birth_year,\
to_caller_sex,to_caller_education,to_caller_birth_year
BEES,2121,920301,FEMALE,2,1950,MALE,3,1962
"""


def test_a_call_loads_from_the_zip_and_from_its_folder(write, read, skipped, tmp_path):
    files = {"swda/sw00utt/sw_0001_2121.utt.csv": CALL, "swda/swda-metadata.csv": METADATA}
    path = write("swda.zip", files)
    assert read(path) == [
        {
            "id": "2121",
            "utterances": ["So, do you, do you keep bees?", "Mm.", "Two hives."],
            "speakers": ["A", "B", "B"],
            "acts": ["yes-no-question", "backchannel", "affirmative-answer"],
            "meta": {"topic": "bees", "A.sex": "female", "A.education": "2", "A.age": "42"}
            | {"B.sex": "male", "B.education": "3", "B.age": "30"},
            "split": "test",
        }
    ]
    assert skipped(path) == {"sw_0001_2121.utt.csv, line 4": "only noise, markup or broken-off words"}
    for name, content in files.items():
        write(name, content)
    assert read(tmp_path / "swda") == read(tmp_path) == read(path)


@pytest.mark.parametrize(
    ("raw", "act"),
    [
        ("qy^d", "declarative-yes-no-question"),
        ("qy^d^t", "yes-no-question"),
        ("nn^e", "negative-answer"),
        ("^q^t", "quotation"),
        ("sd(^q)@", "statement"),
        ("fx;sd", "opinion"),
        ('"', "other"),
        ("+@", "+"),
    ],
)
def test_tags_collapse(raw, act):
    assert len(TAGS) == 42
    assert collapse(raw) == act


def test_markup_goes_and_words_stay():
    assert clean("<Noise>, {F uh, } [ th-, + the ] well-fed <<dog barks>> one, - /") == "uh, th-, the well-fed one,"
    assert clean("Fine <laughter>. <Noise>. /") == "Fine."


def test_an_unknown_tag_is_refused_with_its_line(write):
    with pytest.raises(ValueError, match=r"a\.utt\.csv, line 3: 'zz' is not"):
        load_dialogues(write("a.utt.csv", CALL.replace(",b,", ",zz,")))


def test_zhao_s_lines_load_with_tidy_meta(write, read):
    person = {"age": 40, "education": " 2", "sex": ' "MALE"'}
    call = {
        "A": person,
        "B": person,
        "topic": '"BEES"',
        "utts": [["B", "any bees", ["yes-no-question", [0]]], ["B", "so", None]],
    }
    [row] = read(write("valid.jsonl", json.dumps(call)))
    assert (row["acts"], row["speakers"], row["split"]) == (["yes-no-question", None], ["B", "B"], "validation")
    assert (row["meta"]["topic"], row["meta"]["B.sex"], row["meta"]["A.education"]) == ("bees", "male", "2")


def test_the_real_corpus_agrees_with_an_independent_processing(real_data):
    data = load_dialogues(real_data / "swda/swda.zip")
    for (split, dialogues), short, size in zip(
        data.items(), ("train", "val", "test"), (192_390, 3272, 4078), strict=True
    ):
        assert set(dialogues["id"]) == set((real_data / f"swda/{short}_split.txt").read_text().split()), split
        assert sum(map(len, dialogues["acts"])) == pytest.approx(size, rel=0.02)
    counts = Counter(act for dialogues in data.values() for acts in dialogues["acts"] for act in acts)
    for line in (real_data / "swda/label_freq.txt").read_text().splitlines()[1:]:
        tag, count = line.split()[-9:-7]
        label = act_names(data["train"]).index(collapse(tag.split("_")[0]))
        if not tag.startswith("fo_"):  # Its release lacks the rows marked `@`, which are a quarter of this act.
            assert counts[label] == pytest.approx(int(count), rel=0.02, abs=3), tag
    assert {len(meta) for meta in data["train"]["meta"]} == {7}
    assert not [text for texts in data["train"]["utterances"] for text in texts if set(text) & set("{}[]<>+#/*")]
    assert load_dialogues(real_data / "swda/cvae").num_rows == {"train": 0, "validation": 60, "test": 62}

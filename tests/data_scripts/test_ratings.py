import json
from collections import Counter

import pytest

from hf_ssn import load_dialogues
from hf_ssn.data_scripts.corpora.ratings import Rated, read_ratings, without_rated

TURNS = ["Is the harbour far from here?", "Ten minutes on foot.", "Thanks."]


@pytest.mark.parametrize(
    ("name", "content", "group"),
    [
        ("r.jsonl", {"context": TURNS[:2], "reply": TURNS[2], "rating": 4}, "r"),
        ("r.csv", f'My ratings\nContext;Reply;Rating;Set\n"{TURNS[0]}\n{TURNS[1]}";Thanks.; 4.0;a\nx;y;;a', "r/a"),
        (
            "r.json",
            {"Dataset": "a", "Context": "|||".join(TURNS[:2]), "Response": TURNS[2], "HumanScores": "[3, 5]"},
            "r/a",
        ),
        (
            "r.json",
            {
                "context": f"User: {TURNS[0]}\nSystem: {TURNS[1]}",
                "response": "User: Thanks.",
                "annotations": {"Overall": [4]},
            },
            "r/turns",
        ),
    ],
)
def test_each_form_gives_the_same_rating(write, name, content, group):
    assert read_ratings(write(name, content if isinstance(content, str) else json.dumps(content))) == [
        Rated(group, TURNS, 4)
    ]


def test_a_set_in_another_letter_case_is_the_same_set(write):
    rated = read_ratings(write("r.csv", "context,reply,rating,set\na,b,1,Sales\nc,d,2,sales"))
    assert [item.group for item in rated] == ["r/Sales", "r/Sales"]


def test_a_row_of_totals_is_left_out(write, caplog):
    read_ratings(write("r.csv", "context,reply,rating\na,b,1\nc,d,2\nTotal,,3"))
    assert "line 4: a row of totals" in caplog.text


def test_without_a_reply_the_whole_dialogue_is_rated(write_jsonl):
    assert read_ratings(write_jsonl([{"context": TURNS, "rating": 2}])) == [Rated("chats", TURNS, 2, whole=True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("context;reply;rating\na;b;3,5", "line 2: A rating must be a number"),
        ("context,reply,stars\na,b,3", "hold the rating"),
    ],
)
def test_bad_ratings_are_refused(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_ratings(write("r.csv", content))


def test_dialogues_that_hold_a_rated_context_are_left_out():
    chats = [["Hi.", "Hello.", "Nice day."], ["Excuse me.", "is the harbour far from here ?", "ten minutes on foot ."]]
    dialogues = load_dialogues({"train": chats, "test": chats})["train"]
    assert without_rated(dialogues, [Rated("r", ["Hi.", "Hello.", *TURNS], 1)])["utterances"][:] == chats[:1]


def test_the_real_files_load_whole(real_data):
    names = ("grade.json", "fed_data.json", "dailydialog_plusplus_dev.jsonl")
    counts = Counter(item.group for name in names for item in read_ratings(real_data / "ratings" / name))
    assert sorted(counts.values()) == [125, 300, 300, 375, 600, 10_280, 10_280]

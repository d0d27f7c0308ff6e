"""The order of a dialogue's turns. Each text here is a letter that tells its right place."""

import pytest

from hf_ssn.data_scripts.loading import find_builder


@pytest.fixture
def order(load):
    def order(header, rows, columns=None):
        lines = (f"1,{row}" if row.count(",") == header.count(",") + 1 else row for row in rows.split("|"))
        dialogues = load("a.csv", "\n".join([f"chat,{header},text", *lines]), columns)[1]
        return " ".join("".join(turn[-1] for turn in dialogue) for dialogue in dialogues)

    return order


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("timestamp", "23:58,a|23:59,b|00:01,c"),
        ("timestamp", "00:01,c|23:59,b|23:58,a"),
        ("timestamp", "07:00,a|07:01,b|21:00,c"),
        ("timestamp", "2024-01-02 09:31,c|2024-01-02 09:30,b|2024-01-02 09:30,a"),
        ("timestamp", "2024-01-02 10:30,c|2024-01-02 9:30,a|2024-01-02 9:31,b"),
        ("timestamp", "1/2/2024 1:05 PM,c|1/2/2024 9:30 AM,a|1/2/2024 12:00 PM,b"),
        ("timestamp", "02/01/2024 9:30,a|01/02/2024 9:30,c|13/01/2024 9:30,b"),
        ("timestamp", "2024-01-02T10:00:00+02:00,a|2024-01-02T09:00:00Z,c|2024-01-02 08:30:00 UTC,b"),
        (
            "created_at",
            "Tue Oct 31 22:10:47 +0000 2017,b|Wed Nov 01 01:00:00 +0000 2017,c|Mon Oct 30 09:00:00 +0000 2017,a",
        ),
        ("timestamp", "1700000000000000002,c|1700000000000000000,a|1700000000000000001,b"),
        ("timestamp", "2024-01-02 09:30,a|,b|2024-01-02 09:31,c"),
        ("date,time", "2024-01-03,08:00,c|2024-01-02,10:00,b|2024-01-02,09:00,a"),
        ("time", "0.9,a|0.2,b|a while,c"),
        ("turn", "1.10,b|1.9,a|1.11,c"),
        ("turn", "1.25,b|1.5,c|1,a"),
        ("turn", "1,a|,b|2,c"),
        ("turn", "3,c|,b|1,a"),
        ("turn,timestamp", "x7,09:02,c|f2,09:00,a|a9,09:01,b"),
        ("turn,timestamp", "2,soon,b|1,,a|3,09:01,c"),
        ("order", "3,c|1,a|2,b"),
        ("order", "30,c|10,a|20,b"),
        ("order", "5531,a|5531,b|1002,c"),
        ("order", "SO-9,a|,b|SO-1,c"),
        ("order,timestamp", "1002,09:02,c|7710,09:00,a|5531,09:01,b"),
    ],
)
def test_rows_are_put_in_order(order, header, rows):
    assert order(header, rows) == "abc"


def test_a_dialogue_within_one_minute_follows_the_file_s_direction(order):
    assert order("timestamp", "1,09:31,b|1,09:30,a|2,09:00,b|2,09:00,a") == "ab ab"
    assert order("timestamp", "1,09:30,a|1,09:30,b|2,09:00,a|2,09:00,b") == "ab ab"


def test_an_exchange_keeps_its_message_before_its_reply_in_a_newest_first_file(load):
    rows = "chat,timestamp,message,response\n1,09:31,e,f\n1,09:30,c,d\n1,09:30,a,b"
    assert [turn[-1] for turn in load("a.csv", rows)[1][0]] == list("abcdef")


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("timestamp", "01/02/2024,a|02/01/2024,b", "line 2: .*the day or the month"),
        ("order", "7710,a|1002,b", "line 2: .*positions, or order numbers"),
        ("turn", "1,a|last,b", "line 3: .*not 'last'"),
    ],
)
def test_an_order_that_is_in_doubt_is_refused_with_advice_that_works(order, header, rows, cause):
    with pytest.raises(ValueError, match=f"{cause}.*--columns order=$"):
        order(header, rows)
    assert order(header, rows, "order=") == "ab"


def test_times_inside_messages_order_them_and_results_still_follow_the_record(save):
    times = {"c": "09:02", "-": "09:00", "a": "09:00", "b": "09:01"}
    messages = [
        {"role": "system" if text == "-" else "user", "content": text, "timestamp": time}
        for text, time in times.items()
    ]
    [dialogue] = find_builder(save("a.jsonl", [{"messages": messages}])).stream()
    assert dialogue["utterances"] == list("abc")
    assert dialogue["trace"].spread(dialogue["utterances"]) == ["c", None, "a", "b"]

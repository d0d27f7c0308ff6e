import csv
import datetime
import io
from collections import Counter

import openpyxl
import pytest
from datasets import Dataset

HEADER = ["conversation_id", "turn", "speaker", "text", "act"]
ROWS = [
    ["007", "10", "agent", 'It says "NA"; so, no.\nSorry.', "inform"],
    ["b", "1", "guest", "null", ""],
    ["007", "2", "guest", "007", "question"],
    ["007", "11", "agent", "NA", "inform"],
]
EXPECTED = [
    ("007", ["007", ROWS[0][3], "NA"], ["guest", "agent", "agent"], ["question", "inform", "inform"]),
    ("b", ["null"], ["guest"], [None]),
]


def as_csv(rows, **options):
    csv.writer(stream := io.StringIO(), **options).writerows(rows)
    return stream.getvalue()


def as_xlsx(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def turns(rows):
    return [(row["id"], row["utterances"], row["speakers"], row["acts"]) for row in rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", as_csv([HEADER, *ROWS])),
        ("a.tsv", as_csv([HEADER, *ROWS], delimiter="\t")),
        ("A.CSV", "\ufeffsep=;\r\n" + as_csv([HEADER, [""] * 5, *ROWS, []], delimiter=";", quoting=csv.QUOTE_ALL)),
        (
            "title.csv",
            as_csv([["Chat", "text export"], [], HEADER, *ROWS[:2], HEADER, *ROWS[2:]]).replace("Chat,", "Log,"),
        ),
        ("case.csv", as_csv([[" Conversation ID", "TURN", "Speaker ", "Text", "Dialogue Act"], *ROWS])),
        ("spaces.csv", as_csv([HEADER, *([f" {cell} " for cell in row] for row in ROWS)])),
        ("padded.csv", as_csv([HEADER, *ROWS]).replace('",', '" , ')),
        ("labels.csv", as_csv([HEADER, *ROWS[:3], ["007", "11", "Agent", "NA", "INFORM"]])),
        ("a.xlsx", as_xlsx(Notes=[["Exported on Monday"]], Log=[["Log"], [], HEADER, *ROWS])),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_a_table_as_people_save_it_gives_the_same_dialogues(write, read, name, content):
    assert turns(read(write(name, content))) == EXPECTED


def test_parquet_gives_the_same_dialogues(read, tmp_path):
    Dataset.from_list([dict(zip(HEADER, row, strict=True)) for row in ROWS]).to_parquet(tmp_path / "a.parquet")
    assert turns(read(tmp_path / "a.parquet")) == EXPECTED


def test_columns_name_the_others_and_several_may_hold_the_act(write, read):
    path = write("a.csv", ",C,W,Said,a1,a2,turn,desk\n0,x,0,Hi,greet,,2,sales\n1,x,1,Yo,,Reply,1,\n")
    given = "dialogue=C, speaker=w,text=Said,act=a1,act=a2,order=,meta=desk"
    assert turns(rows := read(path, given)) == [("x", ["Hi", "Yo"], ["0", "1"], ["greet", "reply"])]
    assert rows[0]["meta"] == {"desk": "sales"}
    assert read(path, {"dialogue": "C", "text": "Said", "act": ["a1", "a2"]})[0]["acts"] == ["reply", "greet"]


def test_a_workbook_s_numbers_and_times_are_read_as_shown(write, read):
    day = datetime.datetime(2024, 1, 2)
    rows = [["chat", "timestamp", "message"], [1, day.replace(hour=11), 42], [1, day.replace(hour=9), True]]
    assert turns(read(write("a.xlsx", as_xlsx(Log=rows)))) == [("1", ["TRUE", "42"], ["A", "B"], [None, None])]


def test_sheets_may_be_splits(write, read):
    rows = read(write("a.xlsx", as_xlsx(Train=[HEADER, *ROWS], Test=[HEADER, *ROWS])))
    assert [row["split"] for row in rows] == ["train", "train", "test", "test"]


def test_all_that_is_skipped_has_a_place_and_a_reason(write, skipped):
    assert skipped(write("a.csv", 'Export\nchat,text,mood\n1,"Hi\nthere",ok\n1, ,ok\nchat,text,mood\n1,Bye\n')) == {
        "a.csv, line 1": "a row above the header",
        "a.csv, column 'mood'": "a column with no role, which --columns can give",
        "a.csv, line 5": "a row with no text",
        "a.csv, line 6": "the header again",
        "a.csv, line 7": "the last cells of a row that is shorter than the header",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "B2,Unit\nx,Hi",
            "line 1: No column is known .* 'B2', 'Unit'.* --columns dialogue=NAME,speaker=NAME,text=NAME",
        ),
        (",who,said\n0,x,Hi", "line 1: No column is known .* 'who', 'said'"),
        ('chat\tturn\ttext\n1\t1\t"Hi\n1\t2\tWhat?\n1\t3\tIt is 12"', "line 2: a quote is not closed"),
        ("chat,text,message\n1,a,b", "line 1: The text may be in any of the columns 'text', 'message'"),
        ("chat,text\n1,Hi\n1,Well, then", "line 3: the row has more cells"),
        ('chat,text\n1,Hi\n1,"Well\n1,Then', "line 3: a quote is not closed"),
        ("chat,text\n1,Hi\n,Bye", "line 3: The row names no dialogue"),
        ("id,text\n1,Hi\n2,Bye", "seems to number the rows"),
        ("chat,timestamp,text\n1,soon,Hi", "line 2: the order must be .*'soon'"),
        ('chat,speaker,text\n1,a,"I need a TV\n1,b,Which?\n2,a,Hello\n2,b,it is 55"', "line 2: a quote is not closed"),
        ('text;chat\n"I need a TV;c1\nit is 55";c2', "line 2: a quote is not closed"),
        ("chat,speaker,text\n1,a,Hi\n1,Bye", "line 3: the row has 2 of the header's 3 cells"),
        ("chat,text,text\n1,a,b", "line 1: More than one column is named 'text'"),
        ("chat,split,text\n1,train,Hi\n1,test,Bye", "line 3: Dialogue '1' is in two splits"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_cause(write, read, content, message):
    with pytest.raises(ValueError, match=rf"a\.csv.*{message}"):
        read(write("a.csv", content))


def test_a_workbook_that_is_cut_short_or_something_else_is_refused(write, read):
    for content, message in [(as_xlsx(Log=ROWS)[:500], "cut short"), ({"a": "b"}, "not a readable xlsx")]:
        with pytest.raises(ValueError, match=rf"a\.xlsx: .*{message}"):
            read(write("a.xlsx", content))


def test_the_real_tables_load_whole(real_data, read):
    columns = {"dialogue": "B2", "speaker": "B4", "text": "Unit"}
    path = real_data / "chats/persuasion_full_dialog.csv"
    with path.open(newline="") as file:
        said = Counter(text for row in csv.DictReader(file) if (text := row["Unit"].strip()))
    rows = read(path, columns)
    assert (len(rows), Counter(text for row in rows for text in row["utterances"])) == (1017, said)
    rows = read(real_data / "chats/persuasion_300_dialog.xlsx", columns | {"act": ["er_label_1", "ee_label_1"]})
    assert len(rows) == 300
    assert rows[0]["acts"][:3] == ["greeting"] * 3


def test_a_workbook_s_merged_ids_escapes_and_errors_are_read_as_shown(tmp_path, load, keep):
    book = openpyxl.Workbook()
    for row in [
        ["chat", "speaker", "text"],
        [1, "guest", "Hi_x000D_\nthere"],
        [None, "bot", "#NAME?"],
        [None, "bot", "Yes"],
        [2, "guest", "Bye"],
    ]:
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.save(tmp_path / "a.xlsx")
    assert load(tmp_path / "a.xlsx")[1] == [["guest: Hi\nthere", "bot: Yes"], ["guest: Bye"]]
    assert load(keep(tmp_path / "a.xlsx", [True, False], "kept.xlsx"))[1] == [["guest: Hi\nthere", "bot: Yes"]]


@pytest.mark.parametrize("text", ["Dear Ann,\nRegards,", "One, two, three\nfour, five, six", "My data:\n1,2,3\n4,5,6"])
def test_a_text_of_several_lines_is_not_taken_for_rows(load, text):
    assert load("a.csv", as_csv([["chat", "speaker", "text"], [1, "guest", text]]))[1] == [[f"guest: {text}"]]

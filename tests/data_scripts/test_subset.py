import json
import zipfile

import openpyxl
import pytest
from datasets import Dataset

from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.subset import check_subset_output, write_subset

RECORDS = [
    f'{{"messages":[{{"role":"system","content":"é"}}, {{"role":"user","content":"{n}"}}], "cost": 1.10}}'
    for n in "abc"
]
ROWS = [
    ["chat", "text", "note"],
    ["a", "=1+1", "007"],
    ["b", "Two\r\nlines", None],
    ["a", "Bye", "x"],
    ["c", "Hi", None],
]


def subset(source, name="kept"):
    output = source.with_stem(name)
    write_subset(find_builder(source, only_splits=True), [True, False, True], output)
    return output


def test_json_records_are_kept_to_the_letter(write):
    assert subset(write("a.jsonl", "\n\n".join(RECORDS))).read_text() == f"{RECORDS[0]}\n{RECORDS[2]}\n"
    assert subset(write("a.json", f"[{', '.join(RECORDS)}]")).read_text() == f"[\n{RECORDS[0]},\n{RECORDS[2]}\n]\n"


def test_csv_rows_are_kept_to_the_byte(write):
    lines = ["\ufeffLog\r\n", "chat;text\r\n", 'a;"=1+1"\r\n', 'b;"Two\r\nlines"\r\n', "a;Bye\r\n", "c;Hi"]
    assert subset(write("a.csv", "".join(lines))).read_bytes() == "".join(lines[:3] + lines[4:]).encode()


def test_a_workbook_s_text_stays_text(tmp_path):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active["B2"].data_type = "s"
    book.save(tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(subset(tmp_path / "a.xlsx")).active
    assert list(map(list, sheet.values)) == ROWS[:2] + ROWS[3:]
    assert sheet["B2"].data_type == "s"


def test_a_workbook_holds_the_kept_rows_alone_and_hides_what_it_hid(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["SECRET title"])
    for row in [*ROWS, [None, None, "SECRET note"]]:
        book.active.append(row)
    book.create_sheet("customers").append(["SECRET", "Ann"])
    book["customers"].sheet_state, book.properties.creator = "veryHidden", "SECRET"
    sheet = book.active
    sheet["B3"], sheet["C4"], sheet["C5"] = "Hello", "SECRET dropped", '=HYPERLINK("https://example.com/"&A5)'
    sheet["B6"].hyperlink, sheet["C6"], sheet["C3"].number_format = "https://example.com/c", "=customers!B1", ";;;"
    sheet.column_dimensions["C"].hidden = sheet.row_dimensions[5].hidden = True
    book.save(tmp_path / "a.xlsx")

    with zipfile.ZipFile(output := subset(tmp_path / "a.xlsx")) as archive:
        assert not any(b"SECRET" in archive.read(name) for name in archive.namelist())
    [sheet] = openpyxl.load_workbook(output)
    assert [row[:2] for row in sheet.values] == [("chat", "text"), ("a", "Hello"), ("a", "Bye"), ("c", "Hi")]
    assert [sheet.row_dimensions[row].hidden for row in (2, 3, 4)] == [False, True, False]
    assert (sheet.column_dimensions["C"].hidden, sheet["C2"].number_format) == (True, ";;;")
    assert (sheet["B4"].hyperlink.target, sheet["B4"].hyperlink.ref) == ("https://example.com/c", "B4")
    assert sheet["C3"].value == '=HYPERLINK("https://example.com/"&A3)'
    assert (sheet["C4"].value, sheet["C4"].data_type) == ("=customers!B1", "s")


def test_only_scored_sheets_are_written_each_as_hidden_as_it_was(tmp_path):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in {"extra": ROWS, "train": ROWS[:4], "test": [ROWS[0], ROWS[4]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([cell and cell.strip("=") for cell in row])
    book["train"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    kept = openpyxl.load_workbook(subset(tmp_path / "a.xlsx"))
    assert {sheet.title: (sheet.sheet_state, [row[0] for row in sheet.values][1:]) for sheet in kept} == {
        "train": ("hidden", ["a", "a"]),
        "test": ("visible", ["c"]),
    }


def test_a_kept_dialogue_keeps_its_rows_that_have_no_text(write):
    lines = ["chat,text,event\n", "b,,opened\n", "a,,opened\n", "a,Hi,\n", "b,Yes,\n", "c,Bye,\n", "d,,opened\n"]
    assert subset(write("a.csv", "".join(lines))).read_text() == "".join(lines[row] for row in (0, 2, 3, 5))


@pytest.mark.parametrize("name", ["kept.jsonl", "kept.json", "kept.parquet", "kept.zip"])
def test_a_folder_s_records_come_out_whole(write, read, tmp_path, name):
    write("logs/a.json", json.dumps(list(map(json.loads, RECORDS[:2])), indent=2))
    write("logs/b.jsonl", RECORDS[2])
    write_subset(find_builder(tmp_path / "logs"), [True, False, True], tmp_path / name)
    records = [record.value for part in find_builder(tmp_path / name).source.parts for record in part.records()]
    assert records == [json.loads(RECORDS[0]), json.loads(RECORDS[2])]


def test_tables_are_joined_unless_their_ids_or_columns_clash(write, tmp_path):
    write("logs/a.csv", "chat,text,note\na,Hi,1\nb,Yes,2\nb,No,3\na,Bye,4")
    write("logs/b.csv", "chat,text,note\nc,Well,5\nc,Then,6\n")
    write_subset(find_builder(tmp_path / "logs"), [True, False, True], tmp_path / "kept.csv")
    assert (tmp_path / "kept.csv").read_text() == "chat,text,note\na,Hi,1\na,Bye,4\nc,Well,5\nc,Then,6\n"
    for text, message in (("chat,text,note\na,Hm,7", "which one file would merge"), ("text,chat\nHm,d", "must end in")):
        write("logs/c.csv", text)
        with pytest.raises(ValueError, match=message):
            check_subset_output(find_builder(tmp_path / "logs"), tmp_path / "kept.csv")
        check_subset_output(find_builder(tmp_path / "logs"), tmp_path / "kept.zip")


def test_parquet_rows_keep_every_column(tmp_path):
    table = Dataset.from_list([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]])
    table.to_parquet(tmp_path / "a.parquet")
    assert Dataset.from_parquet(str(subset(tmp_path / "a.parquet")))[:] == table[[0, 2, 3]]


def test_a_dataset_s_rows_come_out_whole_and_subtitles_as_messages(write, tmp_path):
    records = list(map(json.loads, RECORDS))
    write_subset(find_builder(Dataset.from_list(records)), [False, True, False], tmp_path / "kept.jsonl")
    assert json.loads((tmp_path / "kept.jsonl").read_text()) == records[1]
    film = write("film.srt", "1\n00:00:01,000 --> 00:00:02,000\nIt came from the sea.\n")
    write_subset(find_builder(film), [True], tmp_path / "kept.jsonl", overwrite=True)
    assert json.loads((tmp_path / "kept.jsonl").read_text())["messages"] == [
        {"role": "user", "content": "It came from the sea.", "name": "A"}
    ]


def test_the_output_must_have_the_source_s_format(write, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.csv"):
        check_subset_output(find_builder(write("a.csv", "chat,text")), tmp_path / "kept.jsonl")

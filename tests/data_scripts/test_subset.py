import json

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
    write_subset(find_builder(source), [True, False, True], output)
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


def test_a_sheet_that_is_not_read_is_kept_whole(tmp_path):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in {"extra": ROWS, "train": ROWS[:4], "test": [ROWS[0], ROWS[4]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([cell and cell.strip("=") for cell in row])
    book.save(tmp_path / "a.xlsx")
    kept = openpyxl.load_workbook(subset(tmp_path / "a.xlsx"))
    assert [[row[0] for row in sheet.values][1:] for sheet in kept] == [list("abac"), list("aa"), list("c")]


def test_parquet_rows_keep_every_column(tmp_path):
    table = Dataset.from_list([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]])
    table.to_parquet(tmp_path / "a.parquet")
    assert Dataset.from_parquet(str(subset(tmp_path / "a.parquet")))[:] == table[[0, 2, 3]]


def test_other_sources_are_written_in_the_schema(tmp_path):
    write_subset(find_builder([["a"], ["b"]]), [False, True], tmp_path / "kept.jsonl")
    assert json.loads((tmp_path / "kept.jsonl").read_text())["utterances"] == ["b"]


def test_the_output_must_have_the_source_s_format(write, tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.csv"):
        check_subset_output(find_builder(write("a.csv", "chat,text")), tmp_path / "kept.jsonl")

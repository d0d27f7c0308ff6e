"""`hf-ssn score --output` with no filter."""

import csv
import json
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

HEADER = ["chat", "speaker", "text", "note"]
ROWS = [["a", "user", "=1+1", "007"], ["b", "user", "Two\nlines, here", ""], ["a", "bot", "0.2 generic", ""]]
ROWS += [["b", "system", "Be brief.", ""], ["b", "bot", "0.8", "x"]]
ADDED = [(0.2, "generic", None, None), (0.8, "", None, None), (0.2, "generic", 0.2, "generic")]
ADDED += [(0.8, "", None, None), (0.8, "", 0.8, None)]
NAMES = [f"coherence_{name}" for name in ("score", "faults", "turn_score", "turn_fault", "scorer")]


def lines_of(name):
    return list(map(json.loads, Path(name).read_text().splitlines()))


def test_a_record_keeps_its_own_text_and_its_own_score(score, chat, write):
    own = json.dumps(chat(0.8, "0.2 generic", score="mine"))[:-1] + ', "price": 1.10, "big": 1e400'
    [result, _] = score(write("a.jsonl", f'{own} }}\n["Hi.", "0.7"]\n'), "--output", "out.jsonl")
    assert Path("out.jsonl").read_text().startswith(f'{own}, "coherence_score"')
    first, second = lines_of("out.jsonl")
    assert (first["score"], first["coherence_score"], first["coherence_faults"]) == (
        "mine",
        result["score"],
        ["generic"],
    )
    assert (first["coherence_turn_scores"], first["coherence_weakest_turn"]) == ([None, 0.8, 0.9, 0.2], 3)
    assert (second["messages"], second["coherence_score"]) == (["Hi.", "0.7"], 0.7)


@pytest.mark.parametrize(("mark", "encoding"), [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-16")])
def test_every_row_of_a_table_gets_its_dialogue_s_score_and_its_own(score, mark, encoding):
    with open("a.csv", "w", encoding=encoding, newline="") as file:
        short, long = ROWS[2][:3], [*ROWS[3], "", ""]
        csv.writer(file, delimiter=mark).writerows([["Export"], [], HEADER, *ROWS[:2], short, HEADER, long, ROWS[4]])
    first = score("a.csv", "--output", "out.csv")
    with open("out.csv", encoding=encoding, newline="") as file:
        title, _, header, *rows = csv.reader(file, delimiter=mark)
    assert (title, header, rows.pop(3)) == (["Export"], HEADER + NAMES, HEADER + NAMES)
    assert [row[:-1] for row in rows] == [
        [*row, *(str(v or "") for v in new)] for row, new in zip(ROWS, ADDED, strict=True)
    ]
    assert Path("out.csv").read_bytes()[:3] == Path("a.csv").read_bytes()[:3]
    assert [own["score"] for own in score("out.csv", "--output", "again.csv")] == [own["score"] for own in first]
    assert f"coherence_scorer{mark}coherence2_score" in Path("again.csv").read_text(encoding)


def test_a_workbook_gets_numbers_and_its_text_stays_text(score):
    book = openpyxl.Workbook()
    for row in [HEADER, *ROWS]:
        book.active.append(row)
    book.active["C2"].data_type = "s"
    book.save("a.xlsx")
    score("a.xlsx", "--output", "out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    header, *rows = sheet.values
    assert (list(header), sheet["C2"].value, sheet["C2"].data_type) == (HEADER + NAMES, "=1+1", "s")
    assert [row[4:8] for row in rows] == [tuple(value or None for value in new) for new in ADDED]


def test_parquet_keeps_its_types(score):
    table = pa.table(dict(zip(HEADER, zip(*ROWS, strict=True), strict=True)) | {"n": pa.array(range(5), pa.int8())})
    pq.write_table(table, "a.parquet")
    score("a.parquet", "--output", "out.parquet")
    written = pq.read_table("out.parquet")
    assert written.drop_columns(NAMES) == table
    assert written["coherence_faults"].to_pylist() == [["generic"], [], ["generic"], [], []]


def test_an_exchange_and_a_call_get_their_reply_s_score(score, write_jsonl):
    rows = [{"session": "a", "question": "Well?", "answer": answer} for answer in ("0.8", "0.2 generic")]
    asked = [{"role": "user", "content": "Well?"}, {"role": "assistant", "content": "0.8"}] * 2
    calls = [
        {"request": {"messages": asked[:size]}, "response": {"choices": [{"message": asked[1] | {"content": reply}}]}}
        for size, reply in ((1, "0.8"), (3, "0.2 generic"))
    ]
    for records in (rows, calls):
        score(write_jsonl(records), "--output", "out.jsonl", "--overwrite")
        found = [(row["coherence_turn_score"], row["coherence_turn_fault"]) for row in lines_of("out.jsonl")]
        assert found == [(0.8, None), (0.2, "generic")]
    calls[1]["response"] = {"error": {"code": 429}}
    score(write_jsonl(calls), "--output", "out.jsonl", "--overwrite")
    assert [row["coherence_turn_score"] for row in lines_of("out.jsonl")] == [0.8, None]


def test_a_chat_between_people_scores_the_same_once_it_is_written(score, write):
    [result] = score(write("a.txt", "Ann: Hi.\nBob: 0.9\nAnn: 0.2 garbled\nBob: 0.9\n"), "--output", "out.jsonl")
    assert score("out.jsonl")[0]["score"] == result["score"] < 0.6


def test_a_source_without_records_is_written_as_messages_whose_scores_line_up(score, write):
    score(write("a.txt", "System: Be brief.\nUser: Hi.\nBot: 0.2 generic\n"), "--output", "out.jsonl")
    [row] = lines_of("out.jsonl")
    assert (len(row["messages"]), row["coherence_turn_scores"], row["coherence_weakest_turn"]) == (2, [None, 0.2], 1)


def test_a_folder_s_files_are_all_written(score, chat, write):
    write("logs/a.json", json.dumps({"data": [chat(0.8)]}))
    write("logs/b.json", json.dumps({"data": [chat()]}))
    score("logs", "--output", "out.zip")
    with zipfile.ZipFile("out.zip") as archive:
        found = [json.loads(archive.read(name))["data"][0]["coherence_score"] for name in ("a.json", "b.json")]
    assert found == [0.8, None]


@pytest.mark.parametrize(
    ("bound", "kept"),
    [("--min-score 0.6", "abd"), ("--top-share 0.5", "ad"), ("--top-share 0.51", "abd"), ("--top-share 0", "")],
)
def test_a_filter_writes_the_best_unchanged_and_the_earlier_wins_a_tie(score, chat, write_jsonl, bound, kept):
    records = [chat(0.6, id="a"), chat(0.6, id="b"), chat(id="c"), chat(0.9, id="d"), chat(0.5, id="e")]
    score(write_jsonl(records), *bound.split(), "--output", "out.jsonl")
    assert lines_of("out.jsonl") == [record for record in records if record["id"] in kept]

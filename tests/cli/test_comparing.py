import json
from collections import Counter

import numpy as np
import openpyxl
import pytest
import torch

from hf_ssn.cli.main import main
from hf_ssn.evaluation.comparisons import read_key, write_comparison
from hf_ssn.evaluation.votes import agreement, sign_test, vote_metrics

KEY = {"format_version": 1, "items": {"xa-1": ["old", "new"], "xa-2": ["new", "old"], "xa-3": ["new", "old"]}}


def run(*words):
    return main(list(map(str, words)))


def test_the_sheet_is_blind_and_shuffled_and_its_replies_stay_text(tmp_path):
    contexts = [f"context {n}" for n in range(60)]
    replies = {"first": [f"=1+{n}" for n in range(60)], "second": [f"#N/A\x07{n}" for n in range(60)]}
    write_comparison(contexts, replies, sheet := tmp_path / "sheet.xlsx", key := tmp_path / "key.json")
    header, *rows = openpyxl.load_workbook(sheet).active.iter_rows()
    assert [cell.value for cell in header] == ["item", "context", "A", "B", "best"]
    assert {cell.data_type for row in rows for cell in row[:4]} == {"s"}
    assert [row[1].value for row in rows] != contexts
    systems = read_key(key)
    assert len(Counter(map(tuple, systems.values()))) == 2
    for item, context, *shown in ([cell.value for cell in row[:4]] for row in rows):
        assert shown == [replies[name][contexts.index(context)].replace("\x07", " ") for name in systems[item]]


def test_compare_and_tally_from_end_to_end(make_generator, tokenizer, corpus_file, tmp_path, capsys):
    folders = [tmp_path / name for name in ("first", "second")]
    for seed, folder in enumerate(folders):
        torch.manual_seed(seed)
        for part in (make_generator(max_utterance_tokens=4), tokenizer):
            part.save_pretrained(folder)
    sheet, key = tmp_path / "sheet.xlsx", tmp_path / "key.json"
    command = ["compare", *folders, "--data", corpus_file, "--output", sheet, "--key", key, "--items", 9, "--turns", 3]
    assert run(*command) == 0
    assert run(*command) == 2
    assert "exists" in capsys.readouterr().err

    book, systems = openpyxl.load_workbook(sheet), read_key(key)
    for item, _, reply, _, best in book.active.iter_rows(min_row=2):
        assert len(reply.value.split("\n")) == 3
        best.value = "ab"[systems[item.value].index(str(folders[1]))]
    book.save(sheet)
    assert run("tally", sheet, "--key", key) == 0
    result = json.loads(capsys.readouterr().out)
    assert [rate["rate"] for rate in result["win_rates"].values()] == [0, 1]
    assert result["sign_tests"][0]["p"] == 2 / 2**9
    assert result["agreement"] is None


def test_sheets_are_read_as_spreadsheets_save_them(write, capsys):
    key = write("key.json", json.dumps(KEY))
    first = write(
        "first.csv", '\ufeffMy votes\r\nItem;context;A;B;Best\r\nxa-3;"a\nb";c;d; a \r\n;;;;\r\nXA-1;a;b;c;B\r\n'
    )
    second = write("second.tsv", "item\tbest\tnotes\nxa-1\tA\thard\nxa-2\t\t\nxa-3\tA\t\n")
    assert run("tally", first, second, "--key", key) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["votes"], result["win_rates"]["new"]["rate"], result["agreement"]) == (4, 0.75, 0.5)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("xa-1,A/B", "line 2: the best reply must be one of A, B, with no tie"),
        ("xa-1,C", "must be one of A, B"),
        ("xb-1,A", "the key of another sheet"),
        ("xa-1,A\nxa-1,B", "line 3: item xa-1 is here twice"),
        ("xa-1,", "no row has a letter"),
    ],
)
def test_a_bad_sheet_names_the_place_and_the_cause(write, capsys, rows, message):
    assert run("tally", write("votes.csv", f"item,best\n{rows}\n"), "--key", write("key.json", json.dumps(KEY))) == 2
    assert message in capsys.readouterr().err


def test_the_statistics_match_values_worked_by_hand():
    assert sign_test(9, 1) == 2 * (1 + 10) / 1024
    assert sign_test(3, 3) == sign_test(0, 0) == 1
    # Pairs that agree: 1, 1/3 and 1 of each item's. The votes are 5 to 4, so chance is 41/81.
    found = agreement(np.array([[3, 0], [2, 1], [0, 3], [1, 0]]))
    assert found == pytest.approx({"agreement": 7 / 9, "fleiss_kappa": (63 - 41) / (81 - 41)}, abs=1e-4)
    sheets = [{"1": "a", "2": "a"}, {"1": "a", "2": "b"}]
    assert vote_metrics(sheets, ["a", "b"])["sign_tests"][0]["items_won"] == [1, 0]

"""The figures of a scored log: on a terminal, in CI, and by a column."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hf_ssn.scoring.intervals import Sums

SCORES = st.lists(st.integers(0, 100).map(lambda n: n / 100), min_size=2, max_size=20, unique=True)


def sums(values):
    return Sums(len(values), sum(values), sum(value**2 for value in values))


@given(SCORES, SCORES)
def test_intervals_from_sums_are_those_of_scipy(one, other):
    assert sums(one).mean().interval == pytest.approx(np.clip(stats.ttest_1samp(one, 0).confidence_interval(), 0, 1))
    welch = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert sums(one).above(sums(other)).interval == pytest.approx(np.clip(welch, -1, 1))


def test_a_terminal_gets_a_summary_in_which_text_is_no_command(score, chat, write_jsonl, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert score(write_jsonl([chat(0.8), chat("0.2 generic \x1b[2J\u202e", id="\x1b]0;x\x07"), chat()])) == []
    assert "Scored 2 of 3 dialogues" in score.out
    assert re.search(r"The worst:\n  0.20  generic .*\n +user: Well\?\n +assistant: 0.2 generic", score.out)
    assert score.out.replace("\n", "").isprintable()


@pytest.mark.parametrize(("bound", "status", "rate"), [(0.7, 0, "66.7%"), (0.71, 1, "33.3%")])
def test_fail_under_goes_by_the_mean_and_quotes_nobody(score, chat, write_jsonl, bound, status, rate):
    source = write_jsonl([chat("0.6 secret"), chat(0.7), chat(0.8)])
    assert len(score(source, "--fail-under", bound, "--report", "report.html", status=status)) == 3
    assert (f"Pass rate     {rate}" in score.err, "secret" in score.err) == (True, False)
    assert Path("report.html").exists()


def test_fail_under_fails_when_nothing_could_be_judged(score, write_jsonl):
    score(write_jsonl([{"utterances": ["Hi."]}]), "--fail-under", 0, "--report", "report.html", status=1)
    assert "nothing could be judged" in score.err
    assert "Nothing could be judged" in Path("report.html").read_text()


def test_a_baseline_is_paired_by_id_and_runs_of_one_task_count_once(score, chat, write_jsonl, write):
    before = [chat(0.9, id="a"), chat(0.6, id=2), chat(0.8, id="c"), chat(0.5, id="gone"), chat(id="new")]
    score(write_jsonl(before))
    baseline = write("baseline.jsonl", score.out.encode("utf-16"))  # As PowerShell redirects it.
    now = [chat(0.7, id="c"), chat(0.9, id="a"), chat(0.7, id="a"), chat(0.52, id="2"), chat(1, id="new")]
    score(write_jsonl(now), "--baseline", baseline, status=1)
    low, high = stats.ttest_rel([0.8, 0.52, 0.7], [0.9, 0.6, 0.8]).confidence_interval()
    assert "baseline: worse, on 3 ids" in score.err
    assert f"-0.093 ({low:+.3f} to {high:+.3f}), from 0.767 to 0.673" in score.err
    assert "1 only now, 1 only in the baseline" in score.err


def test_a_task_that_has_lost_its_score_no_longer_passes(score, chat, write_jsonl, write):
    score(write_jsonl([chat(0.9, id=n) for n in range(10)]))
    baseline = write("baseline.jsonl", score.out)
    score(write_jsonl([chat(0.9, id=0), *(chat(id=n) for n in range(1, 10))]), "--baseline", baseline, status=1)
    assert all(text in score.err for text in ("baseline: worse", "Pass rate     -90.0%", "9 have lost their score"))


def test_dialogues_pair_by_their_place_only_if_they_are_as_many(score, chat, write_jsonl, write):
    score(write_jsonl(records := [chat(0.6, task="a"), chat(0.9, task="b")]))
    score("chats.jsonl", "--baseline", baseline := write("baseline.jsonl", score.out))
    assert "no clear change, on 2 ids" in score.err
    score(write_jsonl(records[1:]), "--baseline", baseline, status=2)
    assert ("--columns dialogue=NAME" in score.err, "Against the baseline" in score.err) == (True, False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scorer": "0.0.1+0"}, "line 1: this is by the scorer '0.0.1+0'"),
        ({"score": "0.5"}, "a score runs from 0 to 1"),
        ({"score": None}, "no scores to compare with"),
        ({"id": "other"}, "none of its ids has a score here"),
    ],
)
def test_a_baseline_that_does_not_compare_is_refused(score, chat, write_jsonl, changes, message):
    [result] = score(source := write_jsonl([chat(0.8)]))
    score(source, "--baseline", write_jsonl([result | changes], "baseline.jsonl"), status=2)
    assert message in score.err


def groups(score, source, column):
    score(source, "--by", column)
    title, *rows = score.err.split("\nBy ")[1].split("\n\n")[0].splitlines()
    return title.partition(":")[0], [tuple(re.split(r"  +", row.strip())[:3]) for row in rows]


@pytest.mark.parametrize("column", ["bot.version", "Version"])
def test_groups_are_in_natural_order_and_a_version_is_no_date(score, chat, write_jsonl, column):
    versions = {"1.10.1": 0.6, "1.9.2": 0.8, None: 0.7}
    source = write_jsonl([chat(value, bot={"version": name}) for name, value in versions.items()] * 2)
    assert groups(score, source, column)[1] == [
        ("1.9.2", "2", "0.800"),
        ("1.10.1", "2", "0.600"),
        ("(empty)", "2", "0.700"),
    ]


def test_a_column_that_has_a_role_keeps_it_and_the_judged_rows_give_the_value(score, write):
    rows = ["a,Jo,customer,Hi", "a,Ava,agent,0.6", "b,Jo,customer,Hi", "b,Max,agent,0.8"]
    source = write("a.csv", "\n".join(["chat,author,role,text", *rows]))
    assert groups(score, source, "author")[1] == [("Ava", "1", "0.600"), ("Max", "1", "0.800")]


@pytest.mark.parametrize(
    "times",
    [
        ["2026-03-01T23:30:00-08:00", "2026-03-02 00:10", "2026-03-15"],
        ["01/03/2026 23:30", "02/03/2026 00:10", "15/03/2026"],
        ["3/1/26, 11:30 PM", "3/2/26", "3/15/26"],
        ["1 March 2026", "Mar 2, 2026", "Sun, 15 Mar 2026 10:00:00 GMT"],
        [1772407800, 1772410200000, 1773568800.5],
    ],
)
def test_times_count_by_their_day_or_their_week(score, chat, write_jsonl, times):
    source = write_jsonl([chat(0.8, created_at=time) for time in times])
    assert [row[0] for row in groups(score, source, "created_at")[1]] == ["2026-03-01", "2026-03-02", "2026-03-15"]
    title, rows = groups(score, source, "week")
    assert (title, [row[0] for row in rows]) == ("week of created_at", ["2026-02-23", "2026-03-02", "2026-03-09"])


def test_a_spreadsheet_s_number_of_days_is_a_date(score, chat, write_jsonl):
    source = write_jsonl([chat(0.8, date=46095.5, candidate=46095)])
    assert [groups(score, source, name)[1][0][0] for name in ("date", "candidate")] == ["2026-03-14", "46095"]


@pytest.mark.parametrize("words", ["--by team", "--speaker Jo", "--format lines"])
def test_an_empty_file_is_called_that_whatever_the_options(score, write, words):
    score(write("a.txt", "\n"), *words.split(), status=2)
    assert "there are no utterances" in score.err


def test_a_name_stands_for_one_column(score, chat, write_jsonl):
    records = [
        chat(0.8, version=own, client={"version": "ios", "id": 1}, bot={"id": 2}, tags=["b", "a"]) for own in (1, None)
    ]
    source = write_jsonl(records)
    assert [row[0] for row in groups(score, source, "version")[1]] == ["1", "(empty)"]
    assert groups(score, source, "tags")[1] == [("a, b", "2", "0.800")]
    score(source, "--by", "id", status=2)
    assert "any of the columns 'client.id', 'bot.id'" in score.err


def test_a_messenger_s_own_times_give_the_weeks(score, write):
    lines = [f"{day}/03/2026, 09:1{n} - {who}: 0.8" for day in ("02", "15") for n, who in enumerate(["Jo", "Al"])]
    assert [row[0] for row in groups(score, write("a.txt", "\n".join(lines)), "week")[1]] == [
        "2026-03-02",
        "2026-03-09",
    ]


def test_many_days_become_weeks_and_many_values_are_cut(score, chat, write_jsonl):
    days = np.arange("2026-01-05", "2026-02-16", dtype="datetime64[D]")
    source = write_jsonl([chat(0.8, on=str(day), n=n) for n, day in enumerate(days)])
    assert [row[1] for row in groups(score, source, "on")[1]] == ["7"] * 6
    assert groups(score, source, "n")[1][30:] == [("and 12 more",)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--by team", "no column 'team' to break the scores down by. The columns are: 'date', 'messages.role'"),
        ("--by date", "whether the dates of 'date' have their day or their month first"),
        ("--report chats.jsonl --overwrite", "must end in .html"),
        ("--report mine.html", "--overwrite"),
        ("--fail-under 70", "runs from 0 to 1"),
        ("--baseline chats.jsonl", "a baseline is the lines that"),
    ],
)
def test_what_cannot_work_is_refused_before_any_scoring(score, chat, write, words, message):
    write("mine.html", "mine")
    score(write("chats.jsonl", json.dumps(chat(0.8, date="01/02/2026"))), *words.split(), status=2)
    assert (message in score.err, score.judged) == (True, 0)

"""`hf-ssn score --report`."""

from pathlib import Path

import pytest

MARKUP = '</title></style><img src="/x" onerror="document.title=1"> {{7*7}} &amp; **bold**'


@pytest.mark.parametrize("width", [1200, 360])
def test_in_a_browser(score, chat, write_jsonl, page, width):
    loop = chat(*[0.8] * 9, f"0.1 repetition {MARKUP}", 0.8, 0.8, id=MARKUP, **{MARKUP: MARKUP})
    loop["messages"][19]["name"] = MARKUP[:40]
    good = [chat(0.9 - n / 100, **{MARKUP: "x" * 300}) for n in range(4)]
    score(write_jsonl([*good, loop, chat()], "<b>.jsonl"), "--by", MARKUP, "--report", "report.html")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(Path("report.html").resolve().as_uri())

    assert (page.title(), page.locator("img, script").count()) == ("Coherence of <b>.jsonl", 0)
    assert "quotes users' text" in page.locator(".notice").inner_text()
    assert page.locator(".tiles b").all_inner_texts()[::2] == ["5", "20.0%"]
    assert page.locator("#faults td.number").all_inner_texts() == ["1", "1"]
    worst = page.locator("article").first
    assert "Turns 14 to 22 of 24" in worst.inner_text()
    assert worst.locator(".weakest .text").inner_text() == f"0.1 repetition {MARKUP}"
    assert worst.locator(".weakest .fault").inner_text() == "repetition"
    speakers = page.locator(".breakdown").last.locator("td:first-child").all_inner_texts()
    assert speakers == ["assistant", f"{MARKUP[:40]} (assistant)", "user"]
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_it_stays_small_and_shows_a_rare_fault_beside_a_common_one(score, chat, write_jsonl):
    replies = [f"0.1 generic {'word ' * 500}"] * 12
    records = [chat(*replies, id="x" * 5000, team=f"{n}" * 500) for n in range(150)]
    score(write_jsonl([*records, chat("0.4 garbled rare")]), "--by", "team", "--report", "report.html")
    report = Path("report.html").read_text()
    assert (len(report) < 150_000, report.count("<article>"), "0.4 garbled rare" in report) == (True, 21, True)

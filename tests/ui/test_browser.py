"""The playground as its user meets it."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hf_ssn.modeling.adapter import READY
from hf_ssn.ui.logs import Log

DIAGNOSER = Path(__file__).parents[1] / "checkpoints/v2/diagnoser"
MARKUP = '<img src=x onerror="document.title=1"> ${7*7} {{value}} `x` **bold**'
ASKED, ANSWER = "Where is the nearest station?", "The nearest station is just round the corner, on your left."
ROWS = ["K,W,U", f"fine,user,{ASKED}", f'fine,bot,"{ANSWER}"', f"echo,user,{ASKED}", f"echo,bot,{ASKED}"]
ROWS += ["far,user,¿Dónde está la estación?", "far,bot,Está muy cerca de la plaza."]


def texts(page):
    return page.locator("#turns textarea").evaluate_all("boxes => boxes.map(box => box.value)")


@pytest.mark.parametrize("width", [1200, 360])
def test_from_a_table_with_odd_columns_to_its_kept_rows(page, serve, ready, write, width):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(serve(READY))
    expect(page.locator("#turns .fault")).to_have_text(["repetition"])
    page.locator("#file").set_input_files(write("log.csv", "\n".join(ROWS) + "\n"))
    expect(page.locator("#log-error")).to_be_in_viewport()
    for role, column in (("dialogue", "K"), ("speaker", "W"), ("text", "U")):
        page.locator(f"select[name={role}]").select_option(column)
    page.get_by_role("button", name="Read it so").click()

    expect(ids := page.locator("#rows button")).to_have_text(["echo", "fine", "far"])
    expect(page.locator("#rows tr").last).to_contain_text("Not in English")
    page.locator("[data-sort=score]").click()
    expect(ids).to_have_text(["fine", "echo", "far"])
    page.get_by_label("Search").fill("ESTÁ")
    expect(ids).to_have_text(["far"])
    page.get_by_label("Search").fill("repetition")
    expect(ids).to_have_text(["echo"])

    ids.click()
    expect(page.locator("#title")).to_be_focused()
    expect(page.locator(".verdict").first).to_contain_text("the first turn answers nothing")
    expect(page.locator("#turns .fault")).to_be_in_viewport()
    page.get_by_label("Turn 2", exact=True).fill(ANSWER)
    expect(page.locator("#turns .fault")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the 1 kept").click()
    assert (download.value.suggested_filename, download.value.path().read_text().splitlines()) == (
        "log-kept.csv",
        ROWS[:3],
    )
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_what_was_typed_outlives_files_other_dialogues_and_a_dropped_connection(page, serve, write, write_jsonl):
    page.goto(serve(DIAGNOSER))
    page.get_by_label("Turn 1", exact=True).fill(MARKUP)
    page.locator("#file").set_input_files(
        write_jsonl([{"id": f"{MARKUP}{n}", "utterances": ["Hi.", MARKUP]} for n in "ab"])
    )
    for name in "aba":
        page.get_by_role("button", name=f"{MARKUP}{name}").click()
        expect(page.locator("#title")).to_have_text(f"Dialogue {MARKUP}{name}")
        page.get_by_label("Turn 1", exact=True).press_sequentially(name)
    assert (sorted(texts(page)[0]), texts(page)[1]) == (sorted("Hi.aa"), MARKUP)
    page.get_by_role("button", name="My own dialogue").click()

    page.locator("#file").set_input_files(write("empty.csv", ""))
    expect(page.locator("#log-error")).to_have_text("empty.csv is empty.")
    expect(page.locator("#results")).to_be_hidden()
    page.get_by_role("button", name="Back to chats.jsonl").click()
    expect(page.locator("#rows tr")).to_have_count(2)
    page.context.set_offline(True)
    page.get_by_label("Turn 2", exact=True).fill("Typed offline.")
    expect(page.locator("#connection")).to_be_in_viewport()
    page.context.set_offline(False)
    expect(page.locator("#editor")).not_to_have_class("stale")
    page.reload()
    expect(page.locator("#total")).to_contain_text("Coherence")
    assert (texts(page)[:2], page.title(), page.locator("img").count()) == ([MARKUP, "Typed offline."], "hf-ssn", 0)
    page.get_by_role("button", name=f"{MARKUP}b").click()
    expect(page.get_by_label("Turn 1", exact=True)).to_have_value(re.compile("b"))


def test_focus_follows_a_moved_turn_and_the_scores_change(page, serve):
    page.goto(serve(DIAGNOSER))
    page.get_by_label("Turn 1", exact=True).fill("Typed first.")
    page.get_by_text("Paste a dialogue").click()
    page.get_by_label("A dialogue to paste").fill("Hello.\nA tea, please.\nSmall or large?")
    page.get_by_role("button", name="Score it").click()
    expect(page.locator(".score")).to_have_count(2)
    page.get_by_label("Move up").last.focus()
    for _ in range(3):
        page.keyboard.press("Enter")
    assert texts(page) == ["Small or large?", "Hello.", "A tea, please."]
    expect(page.get_by_label("Move up").first).to_be_focused()
    expect(page.locator(".verdict").first).to_contain_text("no score")
    page.get_by_role("button", name="Undo my edits").click()
    assert texts(page)[0] == "Typed first."


def test_a_large_upload_shows_progress_stops_and_goes_on(page, serve, write_jsonl, monkeypatch):
    unless_stopped, has_waited = Log._unless_stopped, []

    def waiting_once(log, dialogue):
        if log.store.size == 3 and not has_waited:
            has_waited.append(log._stopping.wait(60))
        return unless_stopped(log, dialogue)

    monkeypatch.setattr("hf_ssn.scoring.job.BATCH_CHARACTERS", 1)
    monkeypatch.setattr(Log, "_unless_stopped", waiting_once)
    page.goto(serve(DIAGNOSER))
    expect(page.locator("#turns .score").first).to_be_visible()  # The page now listens for a file.
    page.locator("#file").set_input_files(write_jsonl([{"utterances": ["Hi.", f"Room {n}."]} for n in range(60)]))
    expect(page.locator("#state")).to_have_text("Scoring: 3 of 60 dialogues")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#state")).to_have_text("Stopped at 3 of 60 dialogues")
    page.locator("#min-score").fill("0")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the 3 kept").click()
    assert len(download.value.path().read_text().splitlines()) == 3
    page.get_by_role("button", name="Go on").click()
    expect(page.locator("#shown")).to_have_text("1 to 50 of 60")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#rows tr")).to_have_count(10)


def test_the_chat_and_the_curves(page, serve, run):
    page.goto(serve(run))
    page.get_by_label("Message", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".said.own")).to_have_text(MARKUP)
    expect(offers := page.locator(".offers button")).to_have_count(4)
    assert offers.first.locator("span[title^=reward]").count() > 0
    offers.nth(2).click()
    expect(offers.nth(2)).to_have_attribute("aria-pressed", "true")
    page.locator("#act").select_option("question")
    page.get_by_label("Message", exact=True).fill("And then?")
    page.keyboard.press("Enter")
    expect(page.locator(".said small")).to_contain_text(["directive", "question"])

    page.get_by_role("tab", name="Training").click()
    expect(page.locator("#curve-title")).to_have_text("loss by step, in acts, likelihood")
    expect(page.locator("#curve circle")).to_have_count(2)
    page.get_by_label("Metric").select_option("booking: success")
    expect(page.locator("#curve .unit")).to_have_text(["epoch", "success"])

"""The playground, on the stored tiny models."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from hf_ssn.cli.main import main
from hf_ssn.modeling.prompts import Prompt
from hf_ssn.ui.chat import rewarded_tokens
from hf_ssn.ui.contents import find_curves, find_models
from hf_ssn.ui.page import build, serve
from hf_ssn.ui.scores import scored, uploaded

STORED = Path(__file__).parents[1] / "checkpoints/v1"
MARKUP = '<img src=x onerror="document.title=1"> ${7*7} {{value}} `x` **bold**'
TURNS = ["Hello.", MARKUP, "A tea, please.", "Small or large?", "Large.", "With milk?"]
LOG = [{"step": 1, "epoch": 0.5, "loss": 2.0, "samples": []}, {"step": 2, "loss": 1.0}, {"step": 2, "train_runtime": 1}]


@pytest.fixture
def run(tmp_path, write):
    for name in ("generator", "discriminator", "ssn"):
        shutil.copytree(STORED / name, tmp_path / "run" / name)
    write("run/training/acts/likelihood/trainer_state.json", json.dumps({"log_history": LOG}))
    return tmp_path / "run"


def test_it_shows_whatever_the_folder_holds(run, write, tmp_path, capsys):
    def tabs(folder):
        return [part.label for part in build(folder).blocks.values() if type(part).__name__ == "Tab"]

    assert tabs(run) == ["Chat", "Coherence", "Training"]
    assert (tabs(run / "ssn"), tabs(STORED / "attention")) == (["Coherence"], ["Chat"])
    assert find_curves(run) == {"acts, likelihood: loss": [(1, 2.0), (2, 1.0)]}
    assert find_curves(write("agent/curve.csv", "epoch,success\n10,0.5\n").parent) == {"booking: success": [(10, 0.5)]}
    assert main(["ui", str(tmp_path)]) == 2
    assert "no generator, SSN or training log" in capsys.readouterr().err


def test_the_ready_scorer_names_faults_and_says_what_it_cannot_read(ready):
    assert "<mark>repetition</mark>" in scored(ready, "Where is the nearest station?\nWhere is the nearest station?")
    assert "English" in scored(ready, "¿Dónde está la estación?\nEstá muy cerca de la plaza.")


@pytest.mark.parametrize("reply", ["", "Tea,  please 🙂", "word " * 80])
def test_the_tinted_tokens_spell_the_reply(run, reply):
    tokens = rewarded_tokens(find_models(run), Prompt.parse({"context": ["Hi."], "act": "inform"}), reply)
    assert "".join(text for text, _ in tokens) == reply
    assert all(0 < reward < 3 for _, reward in tokens)


def test_uploads_and_limits(run, write, write_jsonl):
    assert uploaded(write("a.txt", "\ufeffHi.\r\n\r\nYes?\r\n"), 1) == "Hi.\nYes?"
    assert uploaded(write("b.txt", "1/2/24, 9:10 - A: Hi.\n1/2/24, 9:11 - B: Yes?"), 1) == "Hi.\nYes?"
    assert (
        uploaded(write("c.txt", "Hi, there.\nYes, what?\nA tea, please."), 1)
        == "Hi, there.\nYes, what?\nA tea, please."
    )
    corpus = write_jsonl([{"utterances": ["One."]}, {"utterances": ["Two\nlines.", "Yes."]}])
    assert uploaded(corpus, 2) == "Two lines.\nYes."
    with pytest.raises(ValueError, match="no dialogue 3"):
        uploaded(corpus, 3)
    ssn = find_models(run).scorer
    assert "4 turns or more" in scored(ssn, "")
    assert "up to 200 turns" in scored(ssn, "Hi.\n" * 201)


def test_uploads_go_to_a_private_folder_that_goes_when_the_command_is_stopped(run, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    command, environment = [sys.executable, "-m", "hf_ssn", "ui", run / "ssn"], os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = process.stdout.readline().strip()
            [stored] = httpx.post(f"{address}gradio_api/upload", files={"files": ("a.txt", b"Hi.")}).json()
            [folder] = temporary.glob("hf-ssn-*")
            assert (Path(stored).is_relative_to(folder), folder.stat().st_mode & 0o777) == (True, 0o700)
        finally:
            process.terminate()
    assert not folder.exists()


def test_a_missing_extra_names_its_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "gradio", None)
    assert main(["ui", "."]) == 2
    assert 'pip install ".[ui]"' in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_in_a_browser(run, write):
    from playwright.sync_api import expect, sync_playwright

    url, outside = serve(served := build(run), None), []
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(
            lambda address: not address.startswith(url),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.goto(url)
        page.get_by_label("Message").fill(MARKUP)
        page.keyboard.press("Enter")
        expect(page.locator(".said.own")).to_have_text(MARKUP)
        expect(offers := page.locator(".choices button")).to_have_count(4)
        assert offers.first.locator("span[title^=reward]").count() > 0
        offers.nth(2).click()
        expect(offers.nth(2)).to_have_attribute("aria-pressed", "true")
        page.get_by_label("question").check()
        page.get_by_label("Message").fill("And then?")
        page.keyboard.press("Enter")
        expect(page.locator(".said small")).to_contain_text(["directive", "question"])

        page.get_by_role("tab", name="Coherence").click()
        page.locator("input[type=file]").set_input_files(write("talk.txt", "\n".join(TURNS)))
        expect(texts := page.locator(".turn > :last-child")).to_have_text(TURNS)
        before = page.locator("#scores h3").inner_text(), page.locator(".turn > :nth-child(3)").all_inner_texts()
        page.get_by_label("Move up").last.click()
        expect(texts).to_have_text([*TURNS[:4], TURNS[5], TURNS[4]])
        assert before != (
            page.locator("#scores h3").inner_text(),
            page.locator(".turn > :nth-child(3)").all_inner_texts(),
        )

        page.get_by_role("tab", name="Training").click()
        expect(page.locator("#curve").locator("canvas, svg.marks")).to_be_visible()
        assert (page.title(), outside) == ("hf-ssn", [])
    served.close()
    assert url.startswith("http://127.0.0.1:")

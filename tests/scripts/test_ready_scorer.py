"""The build of the ready scorer, on a tiny backbone."""

import json
from random import Random

import numpy as np
import pytest
from peft import PeftModel
from scipy.special import expit

import hf_ssn
from hf_ssn.modeling.scorer import Scorer
from scripts.ready_scorer import __main__ as build
from scripts.ready_scorer import curriculum, packing, training
from scripts.ready_scorer.calibration import Line, platt_scaling

REPLIES = {"Small or large?": 4, "Good morning.": 1}


def lesson(number):
    reply, grade = list(REPLIES.items())[number % 2]
    return [
        {"role": "user", "content": f"{number} teas, please."},
        {"role": "assistant", "content": reply, "grade": grade if number % 5 else 5 - grade},
        {"role": "user", "content": "Large.", "pushback": number % 3 == 0},
    ]


def test_the_build_gives_a_peft_adapter_that_the_scorer_loads(causal_folder, tmp_path, monkeypatch):
    for module in (training, packing):
        monkeypatch.setattr(module, "BACKBONE", str(causal_folder))
        monkeypatch.setattr(module, "LAYERS", 1)
    monkeypatch.setattr(training, "ROW_TOKENS", 30)
    monkeypatch.setattr("hf_ssn.modeling.adapter.backbone_folder", lambda name, revision: causal_folder)
    for name in ("order_stage", "lesson_round"):
        monkeypatch.setattr(build, name, lambda *_: [[lesson(number)] for number in range(20)])
    monkeypatch.setattr(build, "real", lambda *_: [{"corpus": "tau_retail", "messages": lesson(n)} for n in range(30)])
    build.main(["--data", "none", "--work-dir", str(tmp_path)])

    scorer, chat = hf_ssn.CoherenceScorer(tmp_path / "scorer", device="cpu"), lesson(1)
    by_peft = PeftModel.from_pretrained(training.untrained(), tmp_path / "scorer").get_base_model().eval()
    assert any(own.any() for name, own in by_peft.named_parameters() if "lora_B" in name)
    expected = Scorer(by_peft, scorer.tokenizer).diagnose(chat)["turns"]
    assert scorer.diagnose(chat)["turns"] == [pytest.approx(turn, abs=1e-3) for turn in expected]
    assert json.loads((tmp_path / "scorer/adapter_config.json").read_text())["revision"] == training.REVISION


def test_platt_scaling_finds_the_line_that_made_the_labels():
    rng = np.random.default_rng(0)
    chances = expit(rng.normal(0, 2, 20_000))
    assert platt_scaling(chances, rng.random(len(chances)) < Line(0.7, 1.5)(chances)) == pytest.approx(
        (0.7, 1.5), abs=0.06
    )


def test_a_round_reads_on_from_where_the_last_one_stopped(monkeypatch):
    chats = [{"corpus": "written", "id": f"long{number}", "messages": lesson(number)} for number in range(10)]
    monkeypatch.setattr(curriculum, "lessons", lambda folder: {"written": chats})
    monkeypatch.setattr(curriculum, "order_stage", lambda *_: [])
    monkeypatch.setattr(curriculum, "SHARES", {"long": (0.6, 0.4)})
    first, second = ({own[0][0]["content"] for own in curriculum.lesson_round(None, n, Random(0))} for n in range(2))
    assert (len(first), len(second), len(first | second)) == (6, 4, 10)

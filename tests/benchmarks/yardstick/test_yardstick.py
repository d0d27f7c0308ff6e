"""The yardstick's figures, on chats whose right figures can be worked out."""

import pytest
import torch

from benchmarks.yardstick import curve, scorers
from benchmarks.yardstick.baselines import baselines
from benchmarks.yardstick.figures import measure
from benchmarks.yardstick.trial_model import TrialScorer


def chat(*replies, pushback=False):
    """Each reply is its text and its labels."""
    user = {"role": "user", "content": "Well, so?" if pushback else "Next, please.", "pushback": pushback}
    messages = [own for text, labels in replies for own in (user, {"role": "assistant", "content": text, **labels})]
    return {"kind": "real", "corpus": "own", "id": repr(replies), "messages": messages}


SOUND, ARGUABLE, BROKEN = {"grade": 4}, {"grade": 2, "fault": "generic"}, {"grade": 1, "fault": "repetition"}
SETS = {
    "shop": [
        chat(("0.9", SOUND), ("0.2", BROKEN), pushback=True),
        chat(("0.8", SOUND), ("0.4", SOUND)),
        chat(("0.3", ARGUABLE), ("0.7", SOUND)),
        chat(("none", BROKEN)),
    ],
    "contrasts_sound": [chat(("0.9", SOUND)), chat(("0.4", SOUND))],
    "contrasts_broken": [chat(("0.1", BROKEN)), chat(("0.4", BROKEN))],
    "unusual": [chat(("0.9", SOUND), ("0.1", SOUND)), chat(("0.9", SOUND))],
    "dbdc3_dev": [chat(("0.1", {"rating": 0.2}), ("0.6", {"rating": 0.3}), ("0.5", {"rating": 0.9}))],
}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("hf_ssn.evaluation.statistics.RESAMPLES", 20)


def as_written(chats):
    """A scorer that gives each reply the score that it spells, and takes every user's turn for pushback."""
    results = []
    for messages in chats:
        assert all(own.keys() == {"role", "content"} for own in messages)
        scores = [float(own["content"]) if own["content"][0] == "0" else None for own in messages]
        turns = [
            {"score": own, "fault": "repetition" if own and own < 0.5 else None, "pushback": True} for own in scores
        ]
        results.append({"score": min(filter(None, scores), default=None), "turns": turns})
    return results


def test_each_figure_is_what_it_says(monkeypatch):
    monkeypatch.setattr("benchmarks.yardstick.figures.FEWEST_FLAGS", 3)
    found = {name: own.value for figures in measure(SETS, as_written).values() for name, own in figures.items()}
    assert found == pytest.approx(
        {
            **dict.fromkeys(["turns, AUC", "turns, AUC: shop", "chats, AUC", "chats, AUC: shop"], 1 / 2),
            "flags that are right or arguable": 2 / 3,
            "clear faults that are flagged": 1 / 2,
            "sound turns that are flagged": 1 / 4,
            "flags with the right name": 1 / 3,
            "flags named repetition: right or arguable": 2 / 3,
            "flags named repetition: with the right name": 1 / 3,
            **dict.fromkeys(["chats that score 0.5 or more", "chats that score 0.7 or more"], 1 / 4),
            "pushback, F1": 2 * 2 / (2 + 7),
            "contrasts: the sound reply wins": 3 / 4,
            "contrasts: AUC on faults of meaning": 7 / 8,
            "contrasts: broken replies that get a fault": 1,
            "contrasts: sound replies that get a fault": 1 / 2,
            "unusual chats that get a fault": 1 / 2,
            "DBDC3, Spearman": 1 / 2,
        }
    )


def test_a_scorer_s_gain_over_itself_has_no_spread():
    first, second = (measure(SETS, as_written)["Real agents"] for _ in range(2))
    assert all(own.interval() == [0, 0] for own in scorers.gain(first, second).values())


def test_each_baseline_finds_the_fault_that_it_can_see():
    looping = chat(("Restart the router.", SOUND), ("Sorry, restart the router.", BROKEN), pushback=True)
    taught = [looping, chat(("Your bill is paid.", SOUND))] * 3
    for name, diagnose in baselines(taught, taught).items():
        [result] = diagnose([looping["messages"]])
        assert [turn["fault"] for turn in result["turns"][1::2]] == [None, ""], name


def test_the_trial_model_reads_other_replies_as_it_would_each_alone_and_learns(causal_folder, monkeypatch):
    monkeypatch.setattr("benchmarks.yardstick.trial_model.has_bfloat16", lambda: False)
    model = TrialScorer(str(causal_folder), layers=2)
    torch.nn.init.normal_(model.heads.weight, std=0.3)
    lesson = chat(("A tea.", SOUND | {"others": [{"content": "Go away.", **BROKEN}]}))
    alone = [model.probabilities(chat((text, {}))["messages"])[1, 0] for text in ("A tea.", "Go away.")]
    before = model.loss(model.example([lesson])).item()
    expected = torch.nn.functional.binary_cross_entropy(torch.tensor(alone), torch.tensor([1, 0.25]), reduction="sum")
    assert before == pytest.approx(expected.item(), abs=1e-4)

    monkeypatch.setattr(curve, "TOKENS_PER_STEP", 1)
    points = curve.curve(model, [iter([[lesson]] * 30)], SETS, [100, 10_000])
    assert (points[0]["Chats"] < points[1]["Chats"] == points[1]["Broken"] == 30) and model.loss(
        model.example([lesson])
    ) < before

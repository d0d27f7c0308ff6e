"""`hf-ssn train coherence`, from the ready scorer."""

import pytest
import torch

import hf_ssn
from hf_ssn.cli.main import main
from hf_ssn.data_scripts.corpora.demo import demo_dialogues
from hf_ssn.recipes import launch
from hf_ssn.recipes.adaptation import ADAPTATION
from hf_ssn.recipes.coherence import COHERENCE


@pytest.fixture
def train(ready, write_jsonl, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_ssn.cli.training.report", lambda *arguments: {})

    def train(chats, *options):
        source = write_jsonl({"utterances": chat["utterances"]} for chat in chats)
        return main(["train", "coherence", "--data", str(source), "--output-dir", str(tmp_path / "run"), *options])

    return train


@pytest.mark.parametrize(("options", "kept"), [([], True), (["--learning-rate", "0.01"], False)])
@pytest.mark.slow
def test_the_adaptation_is_kept_only_if_held_out_dialogues_gain(train, ready, tmp_path, options, kept):
    assert train(demo_dialogues(50), *options) == 0
    model = hf_ssn.CoherenceScorer(tmp_path / "run/ssn", device="cpu").model
    outcome = model.config.provenance["adaptation"]
    assert outcome["kept"] == (outcome["after"] > outcome["before"]) == kept
    assert all(map(torch.equal, model.parameters(), ready.model.parameters())) != kept
    assert "CC BY-SA" in (tmp_path / "run/ssn/README.md").read_text()


def test_too_few_dialogues_and_another_language_are_refused(train, tmp_path, capsys):
    assert train(demo_dialogues(49)) == 2
    assert "49 dialogues have a reply, and it takes 50" in capsys.readouterr().err
    assert train({"utterances": [f"Где мой заказ {n}?", "Назовите ваш номер."]} for n in range(80)) == 2
    assert "multilingual --encoder" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def recipe_for(data, folder, overwrite=False, **changes):
    return launch.prepare("coherence", lambda: data, folder, None, changes, overwrite)[0]


@pytest.mark.parametrize("name", ["encoder", "max_utterance_tokens", "damaged_share"])
def test_a_setting_of_a_new_scorer_trains_one(data, tmp_path, name):
    assert recipe_for(data, tmp_path, max_steps="1").recipe is ADAPTATION
    assert recipe_for(data, tmp_path, **{name: "1"}).recipe is COHERENCE


def test_a_stopped_run_goes_on_in_the_form_in_which_it_began(data, tmp_path):
    recipe_for(data, tmp_path / "adapted").open(["ssn"])
    assert recipe_for(data, tmp_path / "adapted").recipe is ADAPTATION

    (run := recipe_for(data, tmp_path / "new", encoder="any")).settings["start"].clear()
    run.identity["settings"]["start"].clear()  # As format 1 began a run that named no encoder.
    run.open(["ssn"])
    assert recipe_for(data, tmp_path / "new").recipe is COHERENCE
    run.finish(["ssn"])
    assert recipe_for(data, tmp_path / "new", overwrite=True).recipe is ADAPTATION

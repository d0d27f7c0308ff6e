"""A reward of one's own, several seeds, and the comparison of runs."""

import json
import shutil
import sys
from contextlib import chdir

import pytest

import hf_ssn
from hf_ssn.booking.agent import Agent
from hf_ssn.cli.main import main
from hf_ssn.evaluation.statistics import over_seeds

REWARDS = """
import hf_ssn

def brevity(replies, **kwargs):
    return [-len(reply) for reply in replies]

class Flat(hf_ssn.ConstantReward):
    pass

class Tokens(hf_ssn.Reward):
    def per_token(self, replies):
        return replies.ids

number = 3
"""
RECIPE = """
recipe: open-domain
seeds: [1, 2]
tokenizer: {vocab_size: 400}
max_utterance_tokens: 8
per_device_train_batch_size: 16
likelihood: {max_steps: 2}
reward: {custom: "own_rewards:brevity", rollouts: 0, cycles: 15}
adversarial: {likelihood_share: 0, learning_rate: 0.03}
"""


def run(*words):
    return main(list(map(str, words)))


@pytest.fixture(scope="module")
def runs(corpus_file, tmp_path_factory):
    folder, path = tmp_path_factory.mktemp("experiment"), list(sys.path)
    (folder / "own_rewards.py").write_text(REWARDS)
    (folder / "mine.yaml").write_text(RECIPE)
    with chdir(folder):
        assert run("train", "mine.yaml", "--data", corpus_file, "--output-dir", "mine") == 0
    shutil.copytree(folder / "mine/seed-1/training/open-domain/likelihood/model", folder / "<start>")
    yield folder
    sys.path[:] = path


def test_each_seed_has_a_run_whose_card_names_the_seed_and_the_reward(runs):
    weights = {(runs / f"mine/seed-{seed}/generator/model.safetensors").read_bytes() for seed in (1, 2)}
    assert len(weights) == 2
    card = (runs / "mine/seed-2/generator/README.md").read_text()
    assert "with the seed 2, against the reward `ValueReward(FunctionReward(brevity))`" in card


def test_finished_seeds_are_left_as_they_are(runs, corpus_file, capsys, monkeypatch):
    monkeypatch.setattr(hf_ssn.DialogueGANTrainer, "train", None)
    assert run("train", runs / "mine.yaml", "--data", corpus_file, "--output-dir", runs / "mine", "--seeds", 2) == 0
    assert json.loads(capsys.readouterr().out)["seed-2"]["validation"]["replies"] > 0


def test_runs_get_one_table_a_plot_and_replies(runs, corpus_file, scorer_folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "own_rewards", None)  # A run's reward is not imported to measure it.
    options = ["--data", corpus_file, "--scorer", scorer_folder, "--contexts", 30, "--report", tmp_path / "a.html"]
    assert run("evaluate", runs / "<start>", *options, runs / "mine") == 0
    start, mine = json.loads(capsys.readouterr().out).values()
    assert (start["seeds"], mine["seeds"]) == ([1], [1, 2])
    assert mine["coherence_gain"] == pytest.approx(mine["coherence"] - start["coherence"], abs=1e-3)
    assert mine["intervals"]["perplexity"][0] < mine["perplexity"] < mine["intervals"]["perplexity"][1]
    page = (tmp_path / "a.html").read_text()
    assert "&lt;start&gt;" in page and "<start>" not in page
    assert page.count('class="sample"') == 12
    assert "<circle" in page
    assert run("evaluate", runs / "<start>", runs / "mine", *options) == 2
    assert "pass --overwrite" in capsys.readouterr().err


def test_a_run_beside_itself_gains_nothing(runs, data, scorer_folder):
    twice = dict.fromkeys("ab", runs / "mine/seed-1")
    comparison = hf_ssn.compare_runs(twice, data, scorer=scorer_folder, contexts=10)
    assert (comparison.runs["b"]["coherence_gain"], comparison.runs["b"]["preferred"]) == (0, 0.5)
    assert str(comparison).splitlines()[3].startswith("| b | 1 | ValueReward(FunctionReward(brevity)) |")


def test_scorers_are_compared_with_scorers_alone(runs, data, scorer_folder):
    assert hf_ssn.compare_runs([scorer_folder], data).measures
    with pytest.raises(ValueError, match="a generator and a scorer"):
        hf_ssn.compare_runs([runs / "mine", scorer_folder], data)
    with pytest.raises(ValueError, match="holds no trained model"):
        hf_ssn.compare_runs([runs / "mine/seed-1/training"], data)


def test_booking_runs_take_seeds_and_need_no_data(tmp_path, capsys):
    command = ["booking", "--agent", "dqn", "--epochs", 2, "--eval-dialogues", 9, "--output-dir", tmp_path]
    assert run(*command, "--seeds", 3) == 0
    first = json.loads(capsys.readouterr().out)
    assert run(*command, "--seeds", 3, 4) == 0
    both = json.loads(capsys.readouterr().out)
    assert both["seed-3"] == first["seed-3"]
    assert run("evaluate", tmp_path) == 0
    (row,) = json.loads(capsys.readouterr().out).values()
    assert row["turns"] == pytest.approx((both["seed-3"]["turns"] + both["seed-4"]["turns"]) / 2, abs=1e-3)


def test_overwriting_seeds_resumes_and_one_that_is_left_over_is_not_averaged_in(tmp_path, capsys, monkeypatch):
    command = ["booking", "--agent", "dqn", "--eval-dialogues", 2, "--output-dir", tmp_path, "--overwrite", "--seeds"]
    assert run(*command, 0, 1, 2, "--epochs", 1) == 0
    started, warm_start = [], Agent.warm_start

    def stopping(agent):
        started.append(agent.settings.seed)
        if len(started) == 2:
            raise KeyboardInterrupt
        warm_start(agent)

    monkeypatch.setattr(Agent, "warm_start", stopping)
    assert [run(*command, 0, 1, "--epochs", 2) for _ in range(3)] == [130, 0, 0]
    assert started == [0, 1, 1, 0, 1]
    assert run("evaluate", tmp_path) == 2
    assert "not seeds of one run" in capsys.readouterr().err


def test_the_scorer_reads_more_context_than_a_generator_with_a_short_window(runs, data, ssn, tokenizer, tmp_path):
    for part in (ssn, tokenizer):
        part.save_pretrained(tmp_path)
    comparison = hf_ssn.compare_runs([runs / "<start>"], data, scorer=tmp_path, contexts=30)
    assert max(len(sample["context"]) for sample in comparison.samples) > 2
    assert 0.1 < comparison.runs[str(runs / "<start>")]["coherence"] < 0.9


def test_an_interval_joins_the_dialogues_spread_with_the_seeds():
    seeds = [{"x": x, "intervals": {"x": [x - 3, x + 3]}, "count": 5} for x in (1.0, 2.0, 3.0)]
    reach = (3**2 + 4.3027**2 / 3) ** 0.5
    assert over_seeds(seeds) == {"x": 2, "intervals": {"x": pytest.approx([2 - reach, 2 + reach], abs=1e-3)}}
    assert over_seeds(seeds[:1]) == {"x": 1, "intervals": {"x": [-2, 4]}}
    against = seeds[1] | {"by_other_seed": {"x": [1, 2, 3]}}
    assert over_seeds([against])["intervals"]["x"] == pytest.approx([2 - reach, 2 + reach], abs=1e-3)


def test_a_custom_reward_is_added_to_that_of_acts(runs, corpus_file, tmp_path):
    options = ["--backbone", "gru", "--max-steps", 1, "--max-utterance-tokens", 8, "--stock-weight", 0]
    options += ["--custom", "own_rewards:Flat", "--custom-weight", 0.5]
    assert run("train", "acts", "--data", corpus_file, "--output-dir", tmp_path, *options) == 0
    assert "`LocalReward(TokenDiscriminator) + 0.5 * Flat`" in (tmp_path / "generator/README.md").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--custom", "own_rewards.py:brevity"], "must be MODULE:NAME"),
        (["--custom", "own_rewards"], "must be MODULE:NAME"),
        (["--custom", "own_rewards:nothing"], "Cannot import the reward"),
        (["--custom", "own_rewards:number"], "must be a function or a Reward"),
        (["--custom", "own_rewards:brevity", "--method", "mle"], "no use for custom"),
        (["--custom", "own_rewards:Tokens"], "needs a `score` method"),
        (["--custom", "hf_ssn:FunctionReward"], "cannot be made with no arguments"),
        (["--custom-weight", 2], "no custom reward is named"),
        (["--seeds", 1, 1], "seeds must differ"),
        (["--seeds", 1, "--seed", 2], "not both"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(runs, corpus_file, tmp_path, capsys, options, message):
    assert run("train", "open-domain", "--data", corpus_file, "--output-dir", tmp_path, *options) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())

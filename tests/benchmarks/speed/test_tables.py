"""What the speed benchmarks count, and how they lay out given times. Nothing is timed."""

from itertools import count

from benchmarks.speed import growth, reporting, rollouts, scoring
from benchmarks.speed.parts import timing


def test_scoring_counts_every_turn_of_the_test_split(
    scorer_folder, corpus_file, data, tmp_path, monkeypatch, read_table
):
    monkeypatch.setattr(timing, "now", count(step=2).__next__)
    scoring.main([str(scorer_folder), "--data", str(corpus_file), "--results", str(tmp_path / "results.md")])
    turns = sum(map(len, data["test"]["utterances"]))
    rows = read_table((tmp_path / "results.md").read_text(), "The test split")
    assert rows[str(turns)]["Turns a second"] == str(round(turns / 2))


def test_reporting_fills_the_log_to_its_size(scorer_folder, write_jsonl):
    source = write_jsonl([{"utterances": ["Hi.", "Yes?"]}, {"utterances": ["Hi.", "Yes?", "A tea."]}])
    assert reporting.costs(str(scorer_folder), str(source), 5)[:2] == ["5", "12"]


def test_a_cycle_is_a_step_of_the_generator_and_one_of_its_reward(read_table):
    seconds = {"rollouts_generator_step": 8, "value_generator_step": 2, "constant_generator_step": 1}
    text = rollouts.markdown(seconds | {"rollouts_reward_step": 1, "value_reward_step": 4}, 32)
    assert [row["Ratio"] for row in read_table(text, "Seconds for 32").values()] == ["4.0", "1.5", "8.0"]


def test_growth_sets_each_cost_beside_that_of_the_larger_input():
    times = {
        "score_250": 1,
        "score_2000": 2,
        "order_250": 3,
        "order_2000": 4,
        "likelihood_250": 5,
        "likelihood_2000": 6,
    }
    text = growth.markdown({"1x": {"ssn": {"peak_gb": 0.5}}, "10x": {"ssn": {"peak_gb": 0.75}}, "ms_a_turn": times})
    assert "| `ssn` | `peak_gb` | 0.5 | 0.75 |" in text
    assert "| Learning order | 3.00 | 4.00 |" in text

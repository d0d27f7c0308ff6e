import pytest
import torch

from benchmarks.papers import act_tables
from benchmarks.papers.parts.acts import metrics, similarity, systems
from benchmarks.papers.parts.acts.cnn_judge import CNNJudge
from benchmarks.papers.parts.acts.swapped_token import _word_places
from benchmarks.papers.parts.corpus import training_and_held_out
from hf_ssn.evaluation.generators import perplexity
from hf_ssn.evaluation.judge import labelled_utterances
from hf_ssn.evaluation.tables import escaped
from hf_ssn.modeling.loading import load_model
from hf_ssn.modeling.prompts import Prompt


def test_references_are_replies_to_the_nearest_contexts_of_the_topic(monkeypatch):
    monkeypatch.setattr(similarity, "REFERENCES", 2)
    rows = [("a cup of tea", "cafe"), ("a ticket", "cafe"), ("a cup of tea", "train"), ("tea for two", "cafe")]
    known = [Prompt([text], [False], None, {"topic": topic}) for text, topic in rows]
    asked = [Prompt(["cup of tea"], [False], None, {"topic": topic}) for topic in ("cafe", "train", "unseen")]
    assert similarity.retrieve(asked, known, list("abcd")) == [["a", "d"], ["c"], ["a", "c"]]


def test_an_exact_match_scores_one_by_the_standard_and_more_when_smoothed():
    text = "we shall meet at the lake at noon"
    scores = similarity.bleu_scores([text, ""], {"own": [[text], [""]]})
    assert scores["standard, own"] == pytest.approx([1] * 4)
    assert similarity.smoothed_bleu([text], [[text]])[-1] == pytest.approx(1.117, abs=1e-3)


def test_the_cnn_judge_learns_and_does_not_depend_on_its_batch(data):
    judge = CNNJudge(*(labelled := labelled_utterances(data["train"])))
    judge.fit(*labelled, epochs=3)
    texts, acts = labelled_utterances(data["test"])
    assert sum(map(str.__eq__, judge(texts), acts)) > 0.8 * len(acts)
    torch.testing.assert_close(judge.features(["Yes."])[0], judge.features(["Yes.", "No, " * 99])[0])


def test_only_whole_words_are_swapped(tokenizer):
    ids = tokenizer("What is the xylophone for?")["input_ids"]
    assert [tokenizer.decode(ids[place]) for place in _word_places(tokenizer, ids)] == ["is", "the", "for"]


def test_a_reply_stays_text_in_the_report():
    assert escaped("<b>a</b> |\n*b*") == r"\<b\>a\</b\> \| \*b\*"


def test_one_command_writes_every_table_and_resumes(
    data, corpus_file, scorer_folder, tmp_path, monkeypatch, read_table
):
    monkeypatch.setattr("hf_ssn.evaluation.control.REQUESTS", 24)
    monkeypatch.setattr(similarity, "FLOOR_CONTEXTS", 2)
    monkeypatch.setattr(metrics, "JUDGE_EPOCHS", 1)
    monkeypatch.setattr(act_tables, "SIZES", ["demo"])
    kept = (systems.CONTROL, systems.SEQGAN, systems.LOCAL)
    monkeypatch.setattr(systems, "SYSTEMS", {name: systems.SYSTEMS[name] for name in kept})
    words = ["--data", corpus_file, "--output-dir", tmp_path, "--steps", 1, "--scorer", scorer_folder]
    words = [*map(str, words), "--results", str(tmp_path / "results.md")]
    act_tables.main(words)
    text = (tmp_path / "report.md").read_text()
    rows = read_table(text, "Table VI:")
    assert rows.keys() == {*kept, systems.PEOPLE, systems.BASELINE, systems.RECIPE, systems.FLOOR}
    baseline = load_model(tmp_path / "start/training/acts/likelihood/model")
    expected = perplexity(*baseline, training_and_held_out(data, "test")[1]).value
    assert float(rows[systems.BASELINE]["Perplexity"].split()[0]) == pytest.approx(expected, abs=0.051)
    people, floor = (float(rows[name]["Balanced judge"].split()[0]) for name in (systems.PEOPLE, systems.FLOOR))
    assert people > 0.8 > floor
    assert {path.name for path in tmp_path.glob("*.png")} == {"features.png", "trade-off.png"}
    tables, _ = text.split("\n### Tables III and IV")
    assert (tmp_path / "results.md").read_text().endswith(tables)

    monkeypatch.setattr("hf_ssn.recipes.launch.train", None)
    act_tables.main(words)
    assert (tmp_path / "report.md").read_text() == text

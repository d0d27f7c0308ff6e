"""The `tagger` recipe and what uses its result, on a tiny encoder."""

import json

import pytest
from transformers import pipeline

from hf_ssn.cli.main import main
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.schema import act_names, named_acts


@pytest.fixture(scope="module")
def tagger(corpus_file, encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagging")
    options = [
        "--encoder",
        encoder_folder,
        "--learning-rate",
        "3e-3",
        "--num-train-epochs",
        8,
        "--eval-strategy",
        "epoch",
    ]
    assert main(list(map(str, ["train", "tagger", "--data", corpus_file, "--output-dir", folder, *options]))) == 0
    return folder / "tagger"


def test_the_tagger_learns(tagger, corpus_file, capsys):
    assert main(["evaluate", str(tagger), "--data", str(corpus_file)]) == 0
    assert json.loads(capsys.readouterr().out)["act_accuracy"] > 0.85


def test_tag_fills_in_missing_acts_as_the_pipeline_does_and_says_so(tagger, data, write_jsonl, capsys):
    texts = data["test"][0]["utterances"]
    source = write_jsonl([{"utterances": texts}, {"utterances": texts[:2], "acts": ["mine", None]}])
    assert main(["tag", str(tagger), str(source)]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    results = pipeline("dialogue-act", str(tagger))(
        [{"context": texts[:turn], "reply": text} for turn, text in enumerate(texts)]
    )
    assert (first["acts"], first["acts_from"]) == ([result["act"] for result in results], "model-labelled")
    assert (second["acts"], second["acts_from"]) == (["mine", first["acts"][1]], "partly model-labelled")
    assert [result["act"] for result in results] == named_acts(data["test"][0]["acts"], act_names(data["test"]))


def test_tags_point_to_the_user_s_record_and_load_again(tagger, write, write_jsonl, capsys):
    turns = {"system": "Be brief.", "user": "Are you open today?", "assistant": ""}
    source = write_jsonl([{"messages": [{"role": role, "content": text} for role, text in turns.items()]}])
    assert main(["tag", str(tagger), str(source)]) == 0
    result = json.loads(line := capsys.readouterr().out)
    assert (result["acts"], result["turn_acts"]) == (["question", None], [None, "question", None])
    assert result["place"].endswith("line 1")
    [again] = find_builder(write("tagged.jsonl", line)).stream()
    assert (again["utterances"], again["acts"]) == (result["utterances"], result["acts"])


def test_the_pipeline_gives_every_act_s_probability_and_ranks_candidates(tagger):
    tag, record = pipeline("dialogue-act", str(tagger)), {"context": ["Hello."], "act": "question"}
    candidates = ["It is on Monday.", " ", "What would you like?", "Please sit down."]
    each = tag([record | {"reply": text} for text in candidates])
    assert [sum(own["scores"].values()) for own in each] == pytest.approx([1] * 4)
    assert all(
        own["scores"]["question"] == own["score"] and next(iter(own["scores"])) == own["likeliest"] for own in each
    )
    ranked = tag(record | {"candidates": candidates})
    order = [*sorted([0, 2, 3], key=lambda index: -each[index]["score"]), 1]
    assert [(own["index"], own["reply"]) for own in ranked] == [(index, candidates[index]) for index in order]
    assert tag(record | {"candidates": []}) == []
    with pytest.raises(ValueError, match='needs the "act"'):
        tag({"context": [], "candidates": candidates})
